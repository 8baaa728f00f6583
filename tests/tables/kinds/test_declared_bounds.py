"""What the recipe says of a column's values holds, whatever rules are found around it."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, round_trip, scrambled_trip

from duosynth import DuosynthError, DuosynthWarning, Synthesizer

ROWS = 800


def accounts(headroom):
    rng = np.random.default_rng(0)
    balance = rng.uniform(0, 1000, ROWS).round(1)
    return pd.DataFrame(
        {"balance": balance, "peak": (balance + rng.uniform(0, headroom, ROWS)).round(1)}
    )


def invoices():
    rng = np.random.default_rng(0)
    net, tax = rng.uniform(10, 500, ROWS).round(2), rng.uniform(1, 50, ROWS).round(2)
    return pd.DataFrame({"net": net, "tax": tax, "total": (net + tax).round(2)})


@pytest.mark.parametrize("headroom", [20, 400])
@pytest.mark.parametrize("add", [[], ["balance <= peak"]])
@pytest.mark.parametrize("columns", [{"peak": {"max": 600}}, {"balance": {"min": 300}}])
def test_an_order_moves_the_column_that_has_room(headroom, add, columns):
    _, rows = scrambled_trip(accounts(headroom), columns=columns, rules={"add": add})
    assert (rows["balance"] <= rows["peak"]).all()
    assert rows["peak"].max() <= 600 if "peak" in columns else rows["balance"].min() >= 300


def test_an_order_and_bounds_on_both_its_columns_all_hold():
    _, rows = scrambled_trip(accounts(400), columns={"peak": {"max": 600}, "balance": {"min": 300}})
    assert rows.eval("300 <= balance <= peak <= 600").all()


def test_a_chain_of_dates_keeps_its_gaps_under_a_bound_on_the_last():
    rng = np.random.default_rng(0)
    days = np.cumsum([rng.integers(0, 365, ROWS), *rng.integers(1, 10, (2, ROWS))], axis=0)
    real = pd.DataFrame(np.datetime64("2024-01-01") + days.T, columns=["placed", "sent", "got"])
    _, rows = scrambled_trip(real, columns={"got": {"max": "2024-12-20"}})
    assert rows["got"].max() <= pd.Timestamp("2024-12-20")
    assert rows.diff(axis=1).iloc[:, 1:].stack().dt.days.between(1, 9).all()


def test_a_term_with_room_under_its_bound_still_keeps_a_total_from_going_negative():
    real = invoices().assign(net=lambda frame: frame["net"] - 10)
    real["total"] = (real["net"] + real["tax"]).round(2)
    recipe = {"columns": {"total": {"max": 500}}, "rules": {"add": ["net = total - tax"]}}
    _, rows = scrambled_trip(real, **recipe)
    assert rows["net"].min() >= 0 and rows["total"].max() <= 500


def test_a_generous_bound_changes_no_rule():
    generous = {"min": 0, "max": 5000}
    bounded = learned(accounts(20), columns={"peak": generous, "balance": generous})
    assert bounded.rules == learned(accounts(20)).rules != ()


def test_no_term_is_raised_past_its_bound_to_keep_a_total_from_going_negative():
    real = accounts(400).assign(room=lambda frame: (frame["peak"] - frame["balance"]).round(1))
    recipe = {"columns": {"peak": {"max": 600}}, "rules": {"add": ["room = peak - balance"]}}
    assert scrambled_trip(real, **recipe)[1]["peak"].max() <= 600


def test_no_rule_leaves_a_gap_in_a_column_that_may_have_none():
    real = invoices()
    real.loc[::5, ["tax", "total"]] = np.nan
    real["plan"] = np.resize(list("wxyz"), ROWS)
    real["fee"] = real["plan"].map({"w": 0.5, "x": 1.5, "y": 2.5})
    _, rows = round_trip(real, columns={name: {"missing": False} for name in ("total", "fee")})
    assert rows[["total", "fee"]].notna().all(axis=None)


def test_a_full_column_is_still_computed_if_it_is_declared_full():
    schema = learned(invoices(), columns={"total": {"missing": False}})
    assert [rule.target for rule in schema.rules] == ["total"]


def test_a_rounded_total_is_said_to_hold_only_within_its_rounding():
    real = invoices().assign(total=lambda frame: frame["total"].round().astype(int))
    with pytest.warns(DuosynthWarning) as notices:
        _, rows = scrambled_trip(real, rules={"add": ["total = net + tax"]})
    assert ["its rounding" in str(notice.message) for notice in notices] == [True]
    assert (rows["total"] - rows["net"] - rows["tax"]).abs().max() <= 0.5 + 1e-9


def months(freq):
    dates = pd.date_range("2020-01-01", periods=50, freq=freq)
    return pd.DataFrame({"month": np.resize(dates, 3000)})


@pytest.mark.parametrize("engine", ["trees", "dp"])
@pytest.mark.parametrize(
    ("freq", "first", "last"),
    [("MS", "2021-04-01", "2022-06-01"), ("ME", "2021-03-31", "2022-05-31")],
)
def test_months_stay_within_bounds_that_fall_in_mid_month(engine, freq, first, last):
    bounds = {"min": "2021-03-15", "max": "2022-06-15", "resolution": "month"}
    model = Synthesizer(engine=engine, seed=0, recipe={"columns": {"month": bounds}})
    drawn = model.fit(months(freq)).sample()["month"]
    assert drawn.dropna().between("2021-03-15", "2022-06-15").all()
    if engine == "trees":
        assert (drawn.min(), drawn.max()) == (pd.Timestamp(first), pd.Timestamp(last))


def test_bounds_with_no_month_between_them_are_refused():
    with pytest.raises(DuosynthError, match="between min and max"):
        learned(months("MS"), columns={"month": {"min": "2021-03-10", "max": "2021-03-20"}})
