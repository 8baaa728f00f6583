"""A list of values is kept closed only if every class keeps to it."""

import numpy as np
import pandas as pd
import pytest
from schemas import round_trip, scrambled_trip

ROWS, FRAUDS = 6000, 80
LABELS = (np.arange(ROWS) < FRAUDS).astype(int)


def top_ups():
    rng = np.random.default_rng(0)
    listed = rng.choice([5, 10, 15, 20, 25, 30, 50, 100], ROWS)
    return np.where(LABELS, rng.uniform(400, 2000, ROWS).round(2), listed)


@pytest.mark.parametrize("keyed", [False, True])
def test_frauds_off_a_price_list_keep_their_amounts(keyed):
    real = pd.DataFrame({"amount": top_ups()})
    if keyed:
        real["customer_id"] = np.arange(ROWS) % 1500
    assert round_trip(real, LABELS)[1]["amount"][:FRAUDS].min() > 400


def test_as_many_strays_in_no_one_class_leave_the_list_closed():
    drawn = scrambled_trip(pd.DataFrame({"amount": top_ups()}))[1]
    assert drawn["amount"].max() == 100


def test_frauds_off_the_paydays_keep_their_dates():
    rng = np.random.default_rng(0)
    days = np.where(LABELS, rng.integers(0, 280, ROWS), 28 * rng.integers(0, 11, ROWS))
    real = pd.DataFrame({"paid": pd.Timestamp("2024-01-05") + pd.to_timedelta(days, "D")})
    drawn = round_trip(real, LABELS)[1]["paid"][:FRAUDS]
    assert (drawn.dt.to_period("W") == real["paid"][:FRAUDS].dt.to_period("W")).mean() > 0.9


def test_frauds_off_the_usual_terms_keep_their_gaps():
    rng = np.random.default_rng(0)
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 3 * 10**7, ROWS), "s")
    gaps = np.where(LABELS, rng.integers(1, 600, ROWS), 86_400 * rng.choice([7, 14, 30], ROWS))
    real = pd.DataFrame({"opened": opened, "due": opened + pd.to_timedelta(gaps, "s")})
    drawn = round_trip(real, LABELS)[1][:FRAUDS]
    assert (drawn["due"] - drawn["opened"]).median() < pd.Timedelta("1h")
