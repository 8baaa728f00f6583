"""Columns that few people or few rows fill."""

import numpy as np
import pandas as pd
import pytest
from schemas import round_trip


def days(counts):
    return pd.to_timedelta(counts, unit="D")


def dates(rows, rng):
    return pd.Series(pd.Timestamp("2024-01-01") + days(rng.integers(0, 365, rows)))


@pytest.mark.parametrize("people", [5, 6])
def test_a_few_people_in_separate_ranges_keep_their_columns(people):
    rng = np.random.default_rng(0)
    who, billed = rng.integers(0, people, 1_200), dates(1_200, rng)
    real = pd.DataFrame(
        {
            "account_id": [f"A{each:05d}" for each in who],
            "balance": rng.normal(1_000 * (who + 1), 50).round(2),
            "billed": billed,
            "paid": billed + days(10 * who + rng.integers(1, 6, 1_200)),
        }
    )
    rows = round_trip(real, audit={"key": "account_id"})[1]
    assert rows["balance"].between(2_000, 5_000).all()
    assert (rows["paid"] >= rows["billed"]).all()


def test_a_rare_step_may_follow_one_that_is_sometimes_blank():
    rng, count = np.random.default_rng(1), 20_000
    ordered = dates(count, rng)
    shipped = ordered + days(rng.integers(1, 5, count))
    returned = shipped + days(rng.integers(3, 30, count))
    real = pd.DataFrame(
        {
            "ordered": ordered,
            "shipped": shipped.mask(rng.random(count) < 0.1),
            "returned": returned.where(rng.random(count) < 0.002),
        }
    )
    rows = round_trip(real)[1]
    assert rows["returned"].notna().equals(real["returned"].notna())
    assert not (rows["returned"] < rows["shipped"]).any()
