"""Parts of a whole still add up to it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from schemas import learned, round_trip, scrambled_trip

from duosynth import DuosynthError, DuosynthWarning, Synthesizer

PARTS = ["online", "shop", "atm"]


def shares(parts=3, rows=2000, seed=0):
    """A third of the cells after the first are zero."""
    rng = np.random.default_rng(seed)
    spent = rng.gamma(2, size=(rows, parts))
    spent[:, 1:] *= rng.random((rows, parts - 1)) > 1 / 3
    names = PARTS if parts == 3 else [f"part {n}" for n in range(parts)]
    return pd.DataFrame(spent / spent.sum(axis=1, keepdims=True), columns=names)


def whole_numbers(frame, whole, step=1):
    ends = (frame.cumsum(axis=1) * whole / step).round() * step
    return (ends - ends.shift(axis=1).fillna(0)).astype(int)


@settings(max_examples=15)
@given(st.integers(3, 12), st.sampled_from(["plain", "single", 1, 5]), st.integers(0, 999))
def test_exact_shares_add_up_whatever_the_engine_draws(parts, form, seed):
    real = shares(parts, seed=seed)
    if form != "plain":
        real = real.astype(np.float32) if form == "single" else whole_numbers(real, 100, form)
    made = scrambled_trip(real)[1]
    assert made.dtypes.equals(real.dtypes) and made.min(axis=None) >= 0
    assert np.allclose(made.sum(axis=1), real.iloc[0].sum(), rtol=2e-6)
    assert isinstance(form, str) or (made % form == 0).all(axis=None)


def test_shares_on_different_grids_keep_to_them():
    real = whole_numbers(shares(), 100)
    real["online"] = real["online"] // 10 * 10
    real["atm"] = 100 - real["online"] - real["shop"]
    made = scrambled_trip(real)[1]
    assert (made.sum(axis=1) == 100).all() and (made["online"] % 10 == 0).all()


def test_shares_that_were_rounded_apart_are_off_about_as_often(tmp_path):
    real = shares(rows=6000).round(2)
    Synthesizer(seed=0).fit(real).save(tmp_path / "m")
    made = Synthesizer.load(tmp_path / "m").sample(seed=0)
    off, real_off = ((rows.sum(axis=1) - 1).abs().round(2) for rows in (made, real))
    assert off.max() == 0.01
    assert (off > 0).mean() == pytest.approx((real_off > 0).mean(), abs=0.05)
    assert np.allclose((made == 0).mean(), (real == 0).mean(), atol=0.03)
    assert np.allclose(made.mean(), real.mean(), atol=0.02)


def test_idle_and_unknown_rows_stay_so():
    real = shares().round(3)
    real[:300], real[300:500] = 0, np.nan
    schema, made = round_trip(real)
    assert list(map(str, schema.rules)) == ["online + shop + atm = 1"]
    pd.testing.assert_frame_equal(made[:500], real[:500])


def test_neighbours_are_left_out():
    rng = np.random.default_rng(1)
    real = shares().round(2).assign(score=rng.random(2000).round(2))
    real.insert(0, "fee rate", rng.uniform(0.001, 0.004, 2000).round(4))
    assert "online + shop + atm = 1" in map(str, learned(real).rules)


def test_numbers_that_are_near_a_whole_by_chance_make_no_rule():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.uniform(0, 0.2, (2000, 2)).round(2), columns=["a", "b"])
    real["uptime"] = rng.choice([99, 100, 98], 2000, p=[0.02, 0.97, 0.01])
    real.loc[real["uptime"] < 100, "a"] += 1.6 - (real["uptime"] - 98)
    assert not [rule for rule in learned(real).rules if rule.rule == "shares"]


def test_shares_still_follow_from_their_amounts():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.uniform(50, 150, (2000, 3)).round(2), columns=PARTS)
    real["total"] = real.sum(axis=1).round(2)
    real = real.join(real[PARTS].div(real["total"], axis=0).round(4).add_suffix(" share"))
    made = Synthesizer(seed=0).fit(real).sample(seed=0)
    assert ((made["shop"] / made["total"] - made["shop share"]).abs() < 1e-4).mean() > 0.95


def test_a_share_can_be_asked_for():
    model = Synthesizer(seed=0).fit(shares().round(6))
    for name, share in ("shop", 0.112345), ("online", 0.812345):
        rows = model.sample(50, where=f"{name}={share}", seed=0)
        assert (rows[name] == share).all() and np.allclose(rows.sum(axis=1), 1, atol=2e-6)


def test_two_shares_can_be_asked_for():
    real = whole_numbers(shares(), 10_000) / 100
    rows = Synthesizer(seed=0).fit(real).sample(5, where=["online=46.66", "shop=33.33"], seed=0)
    assert rows.drop_duplicates().to_numpy().tolist() == [[46.66, 33.33, 20.01]]


def test_round_shares_stay_round_and_within_their_bounds():
    rng = np.random.default_rng(0)
    rounded = rng.random((3000, 1)) < 0.7
    parts = rng.integers([0, 20], [21, 61], (3000, 2))
    real = pd.DataFrame(np.where(rounded, parts.round(-1), parts), columns=["cash", "bonds"])
    real["equity"] = 100 - real.sum(axis=1)
    made = Synthesizer(seed=0, recipe={"rules": {"drop": ["cash <= bonds", "cash <= equity"]}})
    made = made.fit(real).sample(seed=0)
    assert (made.sum(axis=1) == 100).all()
    assert made["cash"].max() <= 20 and made["bonds"].between(20, 60).all()
    assert np.allclose((made % 10 == 0).mean(), (real % 10 == 0).mean(), atol=0.06)


def test_blanks_that_stand_for_zeros_add_up_too():
    real = whole_numbers(shares(), 100).replace(0, np.nan)
    made = scrambled_trip(real)[1]
    assert (made.sum(axis=1) == 100).all()
    assert made["shop"].isna().mean() == pytest.approx(real["shop"].isna().mean(), abs=0.03)


def test_an_order_among_them_is_not_given_up():
    real = pd.DataFrame(-np.sort(-shares().round(3), axis=1), columns=PARTS)
    assert scrambled_trip(real)[1].eval("online >= shop >= atm").all()


def test_a_dropped_rule_does_not_come_back_with_a_tiny_neighbour():
    real = shares().round(2).assign(fee=np.random.default_rng(1).uniform(0, 0.003, 2000).round(5))
    rules = learned(real, rules={"drop": ["online + shop + atm = 1"]}).rules
    assert "shares" not in {rule.rule for rule in rules}


def test_shares_can_be_dropped_or_added():
    real = whole_numbers(shares(), 24)
    assert "shares" not in {rule.rule for rule in learned(real).rules}
    added = {"add": ["atm + online + shop = 24"]}
    assert (scrambled_trip(real, rules=added)[1].sum(axis=1) == 24).all()
    with pytest.warns(DuosynthWarning, match="Some real rows break"):
        learned(real, rules={"add": ["online + shop = 24"]})
    dropped = learned(shares(), rules={"drop": ["online + shop + atm = 1"]})
    assert "shares" not in {rule.rule for rule in dropped.rules}


@pytest.mark.parametrize("rule", ["online + shop + atm <= 100", "online + shop + atm = 10"])
def test_shares_that_cannot_be_kept_are_refused(rule):
    with pytest.raises(DuosynthError, match="varied numbers from 0 to"):
        learned(whole_numbers(shares(), 100), rules={"add": [rule]})
