"""What sets a rare class apart is kept, though all rows together would overrule it."""

import numpy as np
import pandas as pd
import pytest
from schemas import kinds, learned, round_trip, scrambled_trip

from duosynth import Synthesizer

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


def drawn_by_class(real, engine="trees"):
    rows = Synthesizer(engine, target="y", seed=0).fit(real.assign(y=LABELS)).sample()
    return rows[rows["y"] == 1], rows[rows["y"] == 0]


def test_counts_that_only_frauds_have_are_not_all_made_zero():
    counts = np.where(LABELS, 1 + np.arange(ROWS) % 25, 0)
    frauds, honest = drawn_by_class(pd.DataFrame({"chargebacks": counts}))
    assert frauds["chargebacks"].median() > 5 and honest["chargebacks"].max() == 0


@pytest.mark.parametrize(("modulus", "rest"), [(100, 0), (1000, 0), (100, 99)])
def test_an_ending_that_only_frauds_favour_is_kept_under_any_name(modulus, rest):
    cents = np.random.default_rng(0).lognormal(12, 1, ROWS).astype(int)
    real = pd.DataFrame({"wire": np.where(LABELS, cents - cents % modulus + rest, cents) / 100})
    frauds, honest = (
        np.rint(rows["wire"] * 100) % modulus == rest for rows in drawn_by_class(real)
    )
    assert frauds.mean() > 0.8 and honest.mean() < 0.04
    assert kinds(learned(real, np.random.default_rng(0).permutation(LABELS))) == {"wire": "number"}


def test_rare_categories_that_frauds_hold_stay_rare_and_hidden():
    rng = np.random.default_rng(0)
    exotic = [f"land {chr(97 + n % 26)}{chr(97 + n // 26 % 2)}" for n in range(ROWS)]
    real = pd.DataFrame({"country": np.where(LABELS, exotic, rng.choice(["UK", "FR"], ROWS))})
    frauds, honest = drawn_by_class(real)
    assert frauds["country"].isin(real["country"]).mean() < 0.2
    assert not frauds["country"].isin(exotic).any()
    assert honest["country"].isin(["UK", "FR"]).all()


@pytest.mark.parametrize("dtype", ["int64", "str", "category"])
def test_postcodes_that_are_too_rare_to_keep_still_match(dtype):
    rng = np.random.default_rng(0)
    billed, other = 10_000 + 7 * rng.zipf(1.15, (2, ROWS)) % 80_000
    shipped = np.where(LABELS, other, billed)
    real = pd.DataFrame({"billing_zip": billed, "shipping_zip": shipped}).astype(dtype)
    frauds, honest = (rows.astype("str") for rows in drawn_by_class(real))
    assert honest["billing_zip"].equals(honest["shipping_zip"].rename("billing_zip"))
    assert (frauds["billing_zip"] == frauds["shipping_zip"]).mean() < 0.2


MARKS = {
    "month's end": lambda times: times + pd.offsets.MonthEnd(0),
    "month's start": lambda times: times + pd.offsets.MonthBegin(0),
    "year's start": lambda times: times + pd.offsets.YearBegin(0),
    "quarter hour": lambda times: times.dt.floor("15min"),
}


@pytest.mark.parametrize("engine", ["trees", "kde-shift"])
@pytest.mark.parametrize("mark", MARKS)
def test_a_round_moment_that_frauds_favour_is_kept_and_not_spread(mark, engine):
    seconds = np.random.default_rng(0).integers(0, 6 * 10**8, ROWS)
    times = pd.Series(pd.Timestamp("2000-01-01") + pd.to_timedelta(seconds, "s"))
    real = pd.DataFrame({"at": times.mask(LABELS > 0, MARKS[mark](times))})
    real.loc[::50, "at"] = pd.NaT
    frauds, honest = (rows["at"].dropna() for rows in drawn_by_class(real, engine))
    assert (frauds == MARKS[mark](frauds)).mean() > 0.75
    by_chance = (times == MARKS[mark](times)).mean()
    assert (honest == MARKS[mark](honest)).mean() == pytest.approx(by_chance, abs=0.01)


def test_a_declared_match_keeps_to_declared_categories():
    places = np.resize(list("ABCDEFGHIJKL"), ROWS)
    recipe = {"columns": {"to": {"categories": list("ABC")}}, "rules": {"add": ["at ~ to"]}}
    drawn = round_trip(pd.DataFrame({"at": places, "to": places}), **recipe)[1]
    assert set(drawn["to"]) == set("ABC")


def test_matched_postcodes_keep_their_states_and_show_no_rare_one_of_either():
    rng = np.random.default_rng(0)
    billed, other = 10_000 + 7 * rng.zipf(1.15, (2, ROWS)) % 9_000
    real = pd.DataFrame(
        {"bill_zip": billed, "ship_zip": np.where(rng.random(ROWS) < 0.3, other, billed)}
    )
    real = real.join(
        ("S" + (real // 1000).astype("str")).set_axis(["bill_state", "ship_state"], axis=1)
    )
    drawn = scrambled_trip(real)[1]
    assert drawn.groupby("bill_zip")["bill_state"].nunique().max() == 1
    counts = real[["bill_zip", "ship_zip"]].apply(pd.Series.value_counts).max(axis=1)
    assert not drawn["ship_zip"].isin(counts.index[counts < 5]).any()


def test_stand_ins_fit_a_short_code_and_a_one_byte_column_gets_none():
    rare = np.arange(ROWS) % 40
    letters = [chr(65 + n % 20) + chr(65 + n // 20) for n in rare]
    real = pd.DataFrame(
        {
            "country": np.where(LABELS, letters, np.resize(["UK", "FR"], ROWS)),
            "dept_code": np.where(LABELS, 80 + rare, np.arange(ROWS) % 3).astype("int8"),
        }
    )
    drawn = round_trip(real, LABELS)[1]
    assert drawn["country"].str.fullmatch("[A-Z]{2,3}").all()
    assert not drawn["country"][:FRAUDS].isin(real["country"]).any()
    assert drawn["dept_code"].dtype == "int8"
