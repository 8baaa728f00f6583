"""Values that never go together in real rows do not in drawn ones."""

import numpy as np
import pandas as pd
import pytest

from duosynth import DuosynthError, Synthesizer
from duosynth.core.archive import read_archive, write_archive

BLOCK = [f"v{at}" for at in range(10)]
NO_RULES = {"rules": {"discover": False}}


def claims(rows=4000, seed=0):
    """A block of columns is missing as a whole, and no claim has a cost but no count."""
    rng = np.random.default_rng(seed)
    block = rng.poisson(3, (rows, len(BLOCK))) + np.where(rng.random((rows, 1)) < 0.4, np.nan, 0)
    count = rng.poisson(0.8, rows)
    return pd.DataFrame(block, columns=BLOCK).assign(
        count=count,
        cost=(count * rng.lognormal(6, 1, rows)).round(1),
        cover=rng.choice(["basic", "plus", "full"], rows),
        glass=rng.random(rows) < 0.5,
        fraud=rng.random(rows) < 0.04,
    )


def fit(real):
    return Synthesizer(target="fraud", seed=0, recipe=NO_RULES).fit(real)


def basic_glass(rows):
    return rows["glass"] & (rows["cover"] == "basic")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("bans") / "model.duosynth"
    fit(claims()).save(path)
    return path


@pytest.mark.parametrize("rate", [0, 1])
def test_blocks_stay_whole_and_zeros_agree(saved, rate):
    rows = Synthesizer.load(saved).sample(3000, rate=rate, seed=0)
    gaps = rows[BLOCK].isna()
    assert (gaps.any(axis=1) != gaps.all(axis=1)).mean() < 0.003
    assert ((rows["count"] == 0) != (rows["cost"] == 0)).mean() < 0.003
    assert gaps.all(axis=1).mean() == pytest.approx(0.4, abs=0.08)


def test_a_pair_that_marks_the_rare_class_stays_in_it_alone():
    real = claims()
    real.loc[basic_glass(real) & ~real["fraud"], "glass"] = False
    rows = fit(real).sample(8000, rate=0.5, seed=0)
    shares = basic_glass(rows).groupby(rows["fraud"]).mean()
    assert shares[False] == 0
    # Lent rows have half the weight.
    assert shares[True] > 0.4 * basic_glass(real[real["fraud"]]).mean()


@pytest.mark.parametrize(("countries", "astray"), [(8, 0.4), (4, 0.15), (20, 0.4)])
def test_frauds_may_pay_in_any_currency_but_their_countrys(countries, astray):
    rng = np.random.default_rng(0)
    (home, other), fraud = rng.integers(countries, size=(2, 12_000)), rng.random(12_000) < 0.02
    paid = np.where(fraud & (rng.random(12_000) < astray), other, home)
    real = pd.DataFrame({"country": home, "currency": paid}).astype(str).radd(["in ", "of "])
    rows = fit(real.assign(fraud=fraud)).sample(8000, rate=0.5, seed=0)
    shares = (rows["country"].str[3:] != rows["currency"].str[3:]).groupby(rows["fraud"]).mean()
    assert shares[False] == 0
    assert shares[True] > 0.4 * (home != paid)[fraud].mean()


def test_a_rare_value_that_needs_another_keeps_its_share():
    real = claims()
    real["towed"] = (real["cover"] == "full") & (np.random.default_rng(1).random(len(real)) < 0.3)
    rows = Synthesizer(target="fraud", seed=0, settings={"rounds": 0}).fit(real).sample(seed=0)
    assert set(rows.loc[rows["towed"], "cover"]) == {"full"}
    for name, value in (("towed", True), ("cover", "full")):
        assert (rows[name] == value).mean() == pytest.approx((real[name] == value).mean(), abs=0.02)


def test_rare_values_are_evidence_together():
    rng = np.random.default_rng(0)
    gaps = np.where(rng.random((300, 1)) < 0.4, np.nan, 0)
    real = pd.DataFrame(rng.integers(0, 8, (300, 4)) + gaps, columns=BLOCK[:4])
    rows = Synthesizer(seed=0, recipe=NO_RULES).fit(real).sample(3000, seed=0).isna()
    assert (rows.any(axis=1) != rows.all(axis=1)).mean() < 0.003


def test_one_persons_odd_pair_does_not_lift_a_ban():
    real = claims()
    odd = real.index[basic_glass(real) & ~real["fraud"]][0]
    real.loc[basic_glass(real) & (real.index != odd), "glass"] = False
    assert not basic_glass(fit(real).sample(20_000, seed=0)).any()


def test_a_ban_on_an_unknown_column_is_refused(saved, tmp_path):
    state = read_archive(saved)
    links = state.parts["engine"].parts["0"].parts["chain"].parts.values()
    arrays = next(link.arrays for link in links if "banning" in link.arrays)
    arrays["banning"] = arrays["banning"] + 99
    write_archive(state, tmp_path / "broken.duosynth")
    with pytest.raises(DuosynthError, match="a ban has no parent"):
        Synthesizer.load(tmp_path / "broken.duosynth")


def test_a_ban_is_found_though_every_customer_starts_alike():
    rng = np.random.default_rng(0)
    real = claims().assign(customer_id=[f"C{at % 800:05}" for at in range(4000)])
    real["cover"] = np.where(real.index < 800, "full", real["cover"])
    real["glass"] = (rng.random(len(real)) < 0.5) & (real["cover"] != "basic")
    assert not basic_glass(fit(real).sample(20_000)).any()
