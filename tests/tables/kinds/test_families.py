"""Among very many zips, a class's leaning to some states is kept."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, round_trip, scrambled_trip

from duosynth import Synthesizer

ROWS, RNG = 10_000, np.random.default_rng(0)
ZIPS = RNG.integers(0, 600, ROWS)
STATES = RNG.integers(0, 30, 600)[ZIPS]
FRAUD = RNG.random(ROWS) < np.where(STATES < 3, 0.2, 0.005)
REAL = pd.DataFrame({"zip": 10_000 + 7 * ZIPS, "state": [f"s{state:02}" for state in STATES]})


@pytest.mark.parametrize("blanks", [0, 0.03])
def test_frauds_stay_in_their_states_and_each_zip_in_its_own(blanks):
    real = REAL.assign(zip=REAL["zip"].astype("Int64").mask(RNG.random(ROWS) < blanks), fraud=FRAUD)
    rows = Synthesizer(target="fraud", seed=0).fit(real).sample(ROWS, seed=0)
    wanted, got = ((each.query("fraud")["state"] < "s03").mean() for each in (real, rows))
    assert got == pytest.approx(wanted, abs=0.1)
    usual = REAL.groupby("zip")["state"].first()
    assert (rows["zip"].map(usual) == rows["state"])[rows["zip"].notna()].mean() > 0.9
    assert rows["zip"].nunique() > 590
    assert rows["zip"].isna().mean() == pytest.approx(blanks, abs=0.01)


def test_a_zip_that_agrees_with_its_state_is_left_alone():
    assert round_trip(REAL)[1].equals(REAL)


def test_zips_keep_their_shares_whatever_the_engine_draws():
    counts = scrambled_trip(REAL)[1]["zip"].value_counts()
    assert len(counts) > 590
    assert counts.max() < 4 * ROWS / 600


def test_a_shipping_zip_still_matches_its_billing_zip():
    other = REAL.sample(frac=1, random_state=0).reset_index(drop=True)
    shipped = REAL.where(pd.Series(RNG.random(ROWS) < 0.8), other, axis=0).add_prefix("ship_")
    rows = Synthesizer(seed=0).fit(REAL.join(shipped)).sample(ROWS, seed=0)
    assert rows.eval("zip == ship_zip").mean() == pytest.approx(0.8, abs=0.03)
    assert rows.groupby("ship_zip")["ship_state"].nunique().max() == 1


def test_frauds_keep_their_share_of_matching_zips_under_kde_shift():
    other = REAL.sample(frac=1, random_state=0).reset_index(drop=True)
    same = np.random.default_rng(1).random(ROWS) < np.where(FRAUD, 0.45, 0.9)
    shipped = REAL.where(pd.Series(same), other, axis=0).add_prefix("ship_")
    model = Synthesizer("kde-shift", target="fraud", seed=0).fit(
        REAL.join(shipped).assign(fraud=FRAUD)
    )
    rows = model.sample(2000, rate=1, seed=0)
    assert rows.eval("zip == ship_zip").mean() == pytest.approx(same[FRAUD].mean(), abs=0.09)


def test_a_zip_keeps_its_state_though_a_few_real_rows_stray():
    states = REAL["state"].mask(RNG.random(ROWS) < 0.01, "s00")
    rows = Synthesizer(seed=0).fit(REAL.assign(state=states)).sample(ROWS, seed=0)
    usual = REAL.groupby("zip")["state"].first()
    assert (rows["zip"].map(usual) == rows["state"]).mean() > 0.9


def test_a_column_that_zips_do_not_tell_makes_no_families():
    real = REAL.assign(state=RNG.permutation(list(REAL["state"])), rare=RNG.random(ROWS) < 0.02)
    assert not learned(real).column("zip").families
