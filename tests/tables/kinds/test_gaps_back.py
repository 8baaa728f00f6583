"""An earlier time that spreads widely is measured back from the later, which keeps its shape."""

import numpy as np
import pandas as pd
import pytest
from schemas import round_trip, scrambled_trip

from duosynth import Synthesizer

ROWS, START = 4000, pd.Timestamp("2025-01-06")
FRAUD = np.arange(ROWS) < 200


def payments(days, usual_age):
    rng = np.random.default_rng(0)
    paid = START + pd.to_timedelta(days * 86_400 + rng.integers(1, 86_400, ROWS), "s")
    opened = paid.floor("D") - pd.to_timedelta(rng.exponential(usual_age, ROWS).astype(int), "D")
    return pd.DataFrame({"opened": opened, "paid": paid})


def one_month():
    return payments(np.arange(ROWS) % 30, 700)


def test_a_months_payments_do_not_heap_on_its_first_day():
    schema, drawn = scrambled_trip(one_month())
    assert [str(rule) for rule in schema.rules] == ["opened < paid"]
    assert (drawn["opened"] < drawn["paid"]).all()
    assert drawn["paid"].dt.date.value_counts(normalize=True).max() < 0.07


def test_a_perfect_engine_gives_both_back():
    real = one_month()
    assert (round_trip(real)[1] == real).mean().min() > 0.99


def test_the_earlier_keeps_its_own_hours_weekdays_and_blanks():
    real, rng = one_month(), np.random.default_rng(1)
    hours = pd.to_timedelta(rng.integers(9 * 3600, 17 * 3600, ROWS), "s")
    real["opened"] = (real["opened"] - pd.offsets.BDay(1) + hours).mask(real.index % 10 == 0)
    opened = Synthesizer(seed=0).fit(real).sample().query("~(opened >= paid)")["opened"]
    assert len(opened) == ROWS and opened.isna().mean() == pytest.approx(0.1, abs=0.02)
    assert opened.dropna().dt.hour.between(9, 16).mean() > 0.98
    assert (opened.dropna().dt.day_of_week < 5).mean() > 0.98


def test_some_rows_out_of_order_change_nothing_but_the_promise():
    real = one_month()
    real.loc[::50, "opened"] = real["paid"].dt.floor("D") + pd.Timedelta("2D")
    schema, drawn = scrambled_trip(real, rules={"add": ["opened ~ paid"]})
    assert [(str(rule), rule.target) for rule in schema.rules] == [("opened ~ paid", "opened")]
    assert drawn["paid"].dt.date.value_counts(normalize=True).max() < 0.07


@pytest.mark.parametrize("wave", ["paid", "opened"])
def test_a_wave_of_frauds_stays_in_its_week_at_either_end(wave):
    days = np.where(FRAUD, 100 + np.arange(ROWS) % 7, np.arange(ROWS) % 365)
    real = payments(days, 60)
    if wave == "opened":
        real = pd.DataFrame(
            {"opened": real["paid"], "paid": real["paid"] + (real["paid"] - real["opened"])}
        )
    drawn = Synthesizer(target="y", seed=0).fit(real.assign(y=FRAUD)).sample()
    assert (drawn.loc[drawn["y"], wave] - START).dt.days.between(98, 111).mean() > 0.9


@pytest.mark.parametrize("heap", ["campaign", "migration", "first of the month"])
def test_an_earlier_time_with_a_heap_of_its_own_is_not_blurred(heap):
    real, every_third = payments(np.arange(ROWS) % 180, 700), np.arange(ROWS) % 3 == 0
    rows, dates = {
        "campaign": (FRAUD & every_third, START - pd.to_timedelta(real.index % 7 + 200, "D")),
        "migration": (np.arange(ROWS) % 10 == 0, START - pd.Timedelta("900D")),
        "first of the month": (every_third, real["opened"] - pd.offsets.MonthBegin(1)),
    }[heap]
    real["opened"] = real["opened"].mask(rows, dates)
    assert [rule.target for rule in round_trip(real, FRAUD)[0].rules] == ["paid"]
