"""Columns of years and months are times, and come back as they were spelled."""

import warnings

import numpy as np
import pandas as pd
import pytest
from people import QUICK
from schemas import kinds, learned, scrambled_trip

from duosynth import DuosynthWarning, Synthesizer, evaluate

SPELLINGS = {
    "2020-01": lambda t: t.dt.strftime("%Y-%m"),
    "2020M01": lambda t: t.dt.strftime("%YM%m"),
    "01/2020": lambda t: t.dt.strftime("%m/%Y"),
    "1/2020": lambda t: t.dt.strftime("%m/%Y").str.lstrip("0"),
    "Jan-2020": lambda t: t.dt.strftime("%b-%Y"),
    "Jan-20": lambda t: t.dt.strftime("%b-%y"),
    "JAN2020": lambda t: t.dt.strftime("%b%Y").str.upper(),
    "January 2020": lambda t: t.dt.strftime("%B %Y"),
    "202001": lambda t: t.dt.year * 100 + t.dt.month,
}
CALENDAR = pd.Series(pd.date_range("2014", "2029", freq="MS"))


def loans(days=2500):
    rng = np.random.default_rng(0)
    issued = pd.Timestamp("2015") + pd.to_timedelta(rng.integers(days, size=2000), "D")
    paid = issued + pd.to_timedelta(rng.integers(40, 1800, 2000), "D")
    return pd.DataFrame({"issued": issued, "paid": paid})


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_months_keep_their_spelling_and_their_order(spell):
    real = loans().apply(spell)
    schema, made = scrambled_trip(real)
    places = made.apply(pd.Index(spell(CALENDAR)).get_indexer)
    assert made.dtypes.equals(real.dtypes)
    assert not schema.owner
    assert places.min().min() >= 0
    assert (places["issued"] < places["paid"]).all()


@pytest.mark.parametrize("days", [300, 2500])
@pytest.mark.parametrize("name", ["Jan-2020", "202001"])
def test_a_dates_month_stays_its_month(name, days):
    real = loans(days).assign(month=lambda t: SPELLINGS[name](t["issued"]))
    made = scrambled_trip(real)[1]
    assert (made["month"] == SPELLINGS[name](made["issued"])).all()


@pytest.mark.parametrize(
    "cells",
    [
        loans(300)["issued"].dt.strftime("%Y-%m"),
        loans(300)["issued"].dt.strftime("%b-%d"),
        loans(600)["issued"].dt.strftime("%Y-%W"),
    ],
    ids=["few months", "days", "weeks"],
)
def test_what_only_looks_like_many_months_is_a_category(cells):
    assert kinds(learned(cells.to_frame())) == {"issued": "category"}


def test_a_few_months_can_be_declared_times_and_many_a_category():
    few, many = (loans(days)[["issued"]].apply(SPELLINGS["01/2020"]) for days in (300, 2500))
    assert kinds(learned(few, columns={"issued": {"kind": "timestamp"}}))["issued"] == "timestamp"
    assert kinds(learned(many, prepare={"label_encode": ["issued"]}))["issued"] == "category"


@pytest.mark.parametrize("name", ["2020-01", "Jan-2020", "202001"])
def test_months_serve_as_periods_and_in_conditions(name):
    real = loans().apply(SPELLINGS[name])
    model = Synthesizer("kde-shift", time="issued", seed=0).fit(real)
    surplus = (
        model.sample()["issued"].value_counts().sub(real["issued"].value_counts(), fill_value=0)
    )
    assert surplus.ne(0).sum() <= 2  # the last month is too thin to be a bound
    assert set(model.sample(20, where=f"issued={name}")["issued"].astype(str)) == {name}
    since = "202001" if name.isdigit() else "2020-01"
    late = model.sample(200, where=f"issued>={since}")["issued"]
    assert late.isin(SPELLINGS[name](CALENDAR[CALENDAR >= "2020"])).all()


@pytest.mark.parametrize("spell", [lambda t: t, lambda t: t.dt.to_period("M")])
def test_another_tools_dates_are_audited_against_months(spell):
    dates = loans()[:600].apply(lambda t: t.dt.to_period("M").dt.start_time)
    real = dates.apply(SPELLINGS["Jan-2020"]).assign(x=np.arange(600) / 7)
    copy = dates.apply(spell).assign(x=real["x"])
    assert evaluate(copy[:400], real[:400], real[400:], recipe=QUICK).verdict == "fail"


@pytest.mark.parametrize(("name", "first"), [("month", 202401), ("post_date", 20240301)])
def test_a_few_dates_in_digits_are_not_doubted_as_account_numbers(name, first):
    cells = first + np.arange(800) % 8
    with warnings.catch_warnings(action="error", category=DuosynthWarning):
        learned(pd.DataFrame({name: cells}))
    with pytest.warns(DuosynthWarning, match="account or customer numbers"):
        learned(pd.DataFrame({"party": cells}))
