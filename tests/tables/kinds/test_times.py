"""Ages, tenures and terms agree with the dates that they come from."""

import numpy as np
import pandas as pd
import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given, settings
from hypothesis import strategies as st
from schemas import learned, scrambled_trip

from duosynth import Synthesizer

TODAY = pd.Timestamp("2025-03-17")


def days(counts):
    return pd.to_timedelta(counts, unit="D")


def months_between(start, end):
    spans = map(relativedelta, end, start)
    return np.array([12 * span.years + span.months for span in spans])


def birthdays_passed(born, end):
    to_come = end.dt.strftime("%m%d") < born.dt.strftime("%m%d")
    return end.dt.year - born.dt.year - to_come


COUNTS = {
    "age": lambda t: birthdays_passed(t["born"], t["seen"]),
    "age today": lambda t: birthdays_passed(t["born"], pd.Series(TODAY, t.index)),
    "age this year": lambda t: 2025 - t["born"].dt.year,
    "years apart": lambda t: t["seen"].dt.year - t["born"].dt.year,
    "years of 365 days": lambda t: (t["seen"] - t["born"]).dt.days // 365,
    "years to a tenth": lambda t: ((t["seen"] - t["born"]) / days(365.25)).round(1),
    "whole months": lambda t: months_between(t["born"], t["seen"]),
    "days ago": lambda t: (TODAY - t["seen"]).dt.days,
    "dates apart": lambda t: (t["seen"].dt.normalize() - t["opened"].dt.normalize()).dt.days,
    "days to a hundredth": lambda t: ((t["seen"] - t["opened"]) / days(1)).round(2),
    "exact hours": lambda t: (t["seen"] - t["opened"]) / pd.Timedelta(hours=1),
}


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    seen = TODAY - pd.to_timedelta(rng.integers(1, 6 * 10**7, rows), unit="s")
    opened = seen - pd.to_timedelta(rng.integers(1, 10**8, rows), unit="s")
    born = TODAY - days(rng.integers(25 * 365, 80 * 365, rows))
    return pd.DataFrame({"born": born, "opened": opened, "seen": seen})


@pytest.mark.parametrize("count", COUNTS)
@settings(max_examples=2)
@given(seed=st.integers(0, 999))
def test_a_count_of_time_agrees_with_its_dates_whatever_the_engine_draws(count, seed):
    real = customers(3000, seed).assign(span=COUNTS[count])
    schema, made = scrambled_trip(real)
    assert made.dtypes.equals(real.dtypes)
    # A tie may be rounded either way.
    assert np.isclose(made["span"], COUNTS[count](made), rtol=1e-9).mean() > 0.999
    (rule,) = (rule for rule in schema.rules if rule.target == "span")
    assert learned(real, rules={"discover": False, "add": [str(rule)]}).rules == (rule,)


def test_an_age_that_is_only_about_right_is_not_made_exact():
    real = customers(3000, 0).assign(span=COUNTS["age"])
    real["span"] += real.index % 50 == 0
    assert "span" not in [rule.target for rule in learned(real).rules if rule.always]


def policies(terms, day_before):
    rng = np.random.default_rng(0)
    start = pd.Series(TODAY - days(rng.integers(0, 1500, 3000)))
    months = rng.choice(terms, 3000)
    return pd.DataFrame(
        {
            "start": start,
            "claim": start + days((rng.random(3000) * months * 29).astype(int)),
            "end": term_ends(start, months, day_before),
            "months": months,
            "fraud": rng.random(3000) < 0.1,
        }
    )


def term_ends(start, months, day_before):
    ends = [day + relativedelta(months=int(n)) for day, n in zip(start, months, strict=True)]
    return pd.Series(ends) - days(int(day_before))


@pytest.mark.parametrize("day_before", [False, True])
@pytest.mark.parametrize("terms", [[12], [6, 12], [3, 6, 12, 24]])
def test_a_policy_keeps_its_term_beside_a_claim_date(terms, day_before):
    made = Synthesizer(target="fraud", seed=0).fit(policies(terms, day_before)).sample()
    kept = made["end"] == term_ends(made["start"], made["months"], day_before)
    assert kept.mean() > 0.96 and made["months"].isin(terms).mean() > 0.96
    assert made.eval("start <= claim <= end").all()


def test_gaps_of_any_length_do_not_gather_on_anniversaries():
    rng = np.random.default_rng(0)
    start = pd.Series(TODAY - days(rng.integers(0, 1500, 3000)))
    made = scrambled_trip(
        pd.DataFrame({"a": start, "b": start + days(rng.integers(0, 400, 3000))})
    )[1]
    assert (made["a"].dt.day == made["b"].dt.day).mean() < 0.06


def test_no_term_ends_after_the_recipes_last_date():
    real = policies([6, 12], False)[["start", "end"]]
    made = scrambled_trip(real, columns={"end": {"max": "2025-06-30"}})[1]
    assert made["end"].max() <= pd.Timestamp("2025-06-30")


def test_applicants_stay_adults_and_young_frauds_young():
    rng = np.random.default_rng(0)
    fraud = rng.random(4000) < 0.08
    seen = pd.Series(TODAY - days(rng.integers(0, 5000, 4000)))
    years = 18.01 + np.where(fraud, rng.uniform(0, 3.5, 4000), rng.exponential(14, 4000))
    real = pd.DataFrame({"born": seen - days((years * 365.25).round()), "seen": seen})
    real = real.assign(age=COUNTS["age"], fraud=fraud, year=real["born"].dt.year)
    real["car"] = real["year"] + rng.integers(1, 30, 4000)
    made = Synthesizer(target="fraud", seed=0).fit(real).sample()
    assert made["age"].equals(COUNTS["age"](made)) and (made["age"] < 18).mean() < 0.001
    assert made["year"].equals(made["born"].dt.year)
    young = [(rows["age"] < 21)[rows["fraud"]].mean() for rows in (real, made)]
    assert young[1] == pytest.approx(young[0], abs=0.05)


@pytest.mark.parametrize("unit", ["s", "D"])
def test_the_last_rows_time_is_stored_only_if_the_recipe_asks(unit):
    seen = customers(3000, 0)["seen"].dt.floor(unit)
    seen[0] = TODAY + pd.Timedelta("100 days 14:23:51").floor(unit)
    real = pd.DataFrame({"seen": seen, "ago": (seen.max() - seen) // pd.Timedelta(1, unit)})
    assert not learned(real).rules
    assert learned(real, rules={"add": ["seen -> ago"]}).rules


def test_a_second_age_from_one_birth_date_is_computed_only_if_declared():
    real = customers(3000, 0).assign(now=COUNTS["age"])
    real["then"] = birthdays_passed(real["born"], real["opened"])
    ages = ["born, seen -> now", "born, opened -> then"]
    assert sum(str(rule) in ages for rule in learned(real).rules) == 1
    assert sum(str(rule) in ages for rule in learned(real, rules={"add": ages}).rules) == 2


def test_one_missing_date_leaves_no_gap_in_the_ages():
    real = customers(3000, 0).assign(span=COUNTS["age"])
    real.loc[0, "born"] = pd.NaT
    assert scrambled_trip(real)[1].dtypes.equals(real.dtypes)
