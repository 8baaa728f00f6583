"""Where `trees` puts a number within its cell."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import Synthesizer
from duosynth.core.archive import State
from duosynth.engines.trees.cells import Cells, Shared
from duosynth.tables.matrix import Field


def sample_of(**columns):
    return Synthesizer(seed=0).fit(pd.DataFrame(columns)).sample(10_000)


def cells_of(values, step=None, owners=None):
    owners = np.arange(len(values)) if owners is None else owners
    field = Field(name="x", step=step)
    return Cells.learn(values, np.ones(len(values)), owners, field, Shared.learn(values, owners))


def partly_rounded(values, share, decimals):
    chosen = np.random.default_rng(1).random(len(values)) < share
    return np.where(chosen, values.round(decimals), values)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("decimals", "rounded_to"), [(0, -2), (0, -1), (2, 0), (2, -2)])
def test_round_amounts_too_rare_to_keep_stay_as_common(decimals, rounded_to, sign):
    exact = sign * np.random.default_rng(0).uniform(1000, 10_000, 2000).round(decimals)
    paid = partly_rounded(exact, 0.3, rounded_to)
    drawn = sample_of(paid=paid)["paid"]
    for places in (rounded_to - 1, rounded_to, rounded_to + 1):
        expected = np.mean(paid == paid.round(places))
        assert (drawn == drawn.round(places)).mean() == pytest.approx(expected, abs=0.025)


def test_only_amounts_of_the_size_that_people_round_are_rounded():
    rng = np.random.default_rng(0)
    small, large = rng.integers(1000, 9000, 1500), rng.integers(1000, 9000, 1500) * 100
    drawn = sample_of(paid=np.r_[small, large])["paid"]
    assert (drawn[drawn < 10_000] % 100 == 0).mean() < 0.02
    assert (drawn[drawn > 100_000] % 100 == 0).mean() > 0.98


def test_a_few_round_amounts_teach_nothing():
    paid = np.r_[np.random.default_rng(0).integers(1000, 10_000, 40) * 10 + 3, [20_000, 50_000] * 8]
    assert not cells_of(paid.astype(float), step=1).round_shares.any()


def test_a_few_far_shops_do_not_move_many_away_from_home():
    rng = np.random.default_rng(0)
    home, reach = rng.uniform(30, 48, 12_000), np.where(rng.random(12_000) < 0.002, 6, 0.3)
    rows = sample_of(home=home, shop=home + reach * rng.uniform(-1, 1, 12_000))
    assert ((rows["shop"] - rows["home"]).abs() > 0.6).mean() < 0.006


def test_a_copy_that_few_rows_make_keeps_its_share():
    rng = np.random.default_rng(0)
    balance, amount = rng.lognormal([[7], [4]], 1, (2, 12_000)).round(2)
    emptied = rng.random(12_000) < 0.006
    rows = sample_of(balance=balance, amount=np.where(emptied, balance, amount))
    assert rows.eval("amount == balance").mean() == pytest.approx(emptied.mean(), rel=0.4)


def test_an_exact_multiple_stays_exact_among_strays_and_round_amounts():
    price = partly_rounded(np.random.default_rng(0).integers(1000, 90_000, 3000), 0.5, -2)
    total = np.where(np.arange(3000) % 3, 3 * price, price[::-1])
    rows = sample_of(price=price, total=total)
    assert (rows["total"] == 3 * rows["price"]).mean() == pytest.approx(2 / 3, abs=0.05)


@given(seed=st.integers(0, 999), rows=st.integers(5, 3000), step=st.sampled_from([0.01, 1, 5]))
def test_a_drawn_amount_stays_in_its_cell(seed, rows, step):
    rng = np.random.default_rng(seed)
    steps = partly_rounded(np.round(rng.standard_t(2, rows) * 3000), 0.5, -3)
    cells = cells_of(steps * step, step)
    codes = np.arange(cells.missing, dtype=np.uint8).repeat(20)
    drawn = cells.draw(codes, step, rng)
    assert (drawn > cells.low[codes] - step / 4).all()
    assert (drawn < cells.high[codes] + step / 4).all()


def test_amounts_bunch_within_a_cell_as_real_ones_do():
    rng = np.random.default_rng(0)
    paid = rng.integers(60, size=20_000) + rng.exponential(0.1, 20_000)
    drawn = sample_of(paid=paid)["paid"]
    assert (drawn % 1 < 0.4).mean() > 0.85  # 0.98 of the real ones


def test_one_persons_many_rows_do_not_shape_a_cell():
    rng = np.random.default_rng(0)
    values = np.r_[rng.uniform(0, 1000, 3000), rng.normal(777, 1e-4, 60)]
    cells = cells_of(values, owners=np.arange(3060).clip(max=3000))
    wide = cells.high - cells.low > 1
    assert np.abs(cells.shapes[wide, 1:-1] - 777).min() > 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_multiple_that_people_round_is_mostly_round(seed):
    rng = np.random.default_rng(seed)
    price = rng.integers(150_000, 900_000, 3000)
    loan = (0.8 * price * rng.normal(1, 0.01, 3000)).round(-4) + (
        np.arange(3000) % 10 == 0
    ) * price % 997
    assert (sample_of(price=price, loan=loan.astype(int))["loan"] % 10_000 == 0).mean() > 0.75


@pytest.mark.parametrize(
    ("name", "value"), [("shapes", 1e308), ("round_shares", -5), ("round_shares", 0.9)]
)
def test_damaged_cells_are_refused(name, value):
    paid = partly_rounded(np.random.default_rng(0).integers(1000, 90_000, 3000), 0.5, -2)
    arrays = cells_of(paid.astype(float), step=1).arrays()
    Cells.checked(State(arrays=arrays))
    with pytest.raises(ValueError, match=r"shape|shares"):
        Cells.checked(State(arrays=arrays | {name: np.full_like(arrays[name], value)}))


def test_format_1_cells_keep_their_share_of_two_digit_numbers():
    one_cell = {"low": [999.5], "high": [9999.5], "score": [0], "spikes": [], "spike_ends": []}
    arrays = {name: np.array(v, float) for name, v in (one_cell | {"round_share": [0.3]}).items()}
    cells = Cells.checked(State(arrays=arrays))
    drawn = cells.draw(np.zeros(20_000, np.uint8), 1, np.random.default_rng(0))
    assert np.mean(drawn % 100 == 0) == pytest.approx(0.307, abs=0.015)
    assert drawn.mean() == pytest.approx(5500, abs=60)


@pytest.mark.parametrize("others_hold", [np.nan, 0])
def test_amounts_that_one_person_alone_has_are_not_stored(others_hold):
    theirs = np.random.default_rng(0).lognormal(6, 0.5, 25)
    values = np.append(theirs, [others_hold] * 200)
    owners, field = np.append([0] * 25, 1 + np.arange(200)), Field(name="x", nullable=True)
    cells = Cells.learn(values, np.ones(225), owners, field, Shared.learn(values, owners))
    assert not cells.high.any()
