"""A date beside a time: a payment is settled that day, or some business days later."""

import numpy as np
import pandas as pd
import pytest
from schemas import scrambled_trip

from duosynth import DuosynthError, Synthesizer

RNG = np.random.default_rng(0)
PAID = pd.Timestamp("2025-01-01") + pd.to_timedelta(RNG.integers(0, 3e7, 3000), unit="s")


def settled(business_days):
    days = np.busday_offset(PAID.to_numpy("M8[D]"), business_days, roll="forward")
    return pd.DataFrame({"paid": PAID, "settled": days.astype("M8[s]")})


def days_taken(rows):
    return (rows["settled"] - rows["paid"].dt.normalize()).dt.days


TABLES = {
    "after a cut-off": settled((PAID.hour >= 17).astype(int)),
    "within three days": settled(RNG.integers(0, 4, len(PAID))),
    "on Fridays": pd.DataFrame(
        {
            "paid": PAID,
            "settled": pd.offsets.Week(weekday=4) + (PAID.normalize() - pd.Timedelta("1D")),
        }
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_settlement_takes_as_many_days_as_it_really_does(name):
    real = TABLES[name]
    rows = Synthesizer(seed=0).fit(real).sample(3000, seed=0)
    assert days_taken(rows).min() == 0
    assert days_taken(rows).mean() == pytest.approx(days_taken(real).mean(), abs=0.1)


@pytest.mark.parametrize("name", TABLES)
def test_no_engine_can_settle_before_the_day_or_at_a_weekend(name):
    rows = scrambled_trip(TABLES[name])[1]
    assert days_taken(rows).min() == 0
    assert (rows["settled"].dt.day_of_week > 4).mean() < 0.01  # only past the last open day


def test_a_log_in_whole_minutes_is_not_drawn_early():
    logged = (PAID + pd.to_timedelta(RNG.integers(0, 100, len(PAID)), unit="s")).floor("min")
    rows = scrambled_trip(pd.DataFrame({"paid": PAID, "logged": logged}))[1]
    assert (rows["logged"] >= rows["paid"].dt.floor("min")).all()


def test_a_declared_last_day_of_settlement_holds():
    declared = {"settled": {"max": "2025-09-30"}}
    rows = scrambled_trip(TABLES["within three days"], columns=declared)[1]
    assert rows["settled"].max() <= pd.Timestamp("2025-09-30")
    assert days_taken(rows).min() == 0


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_a_plain_date_follows_a_time_with_a_zone(zone):
    real = TABLES["within three days"]
    real = real.assign(paid=real["paid"].dt.tz_localize(zone, False, "shift_forward"))
    rows = Synthesizer(seed=0).fit(real).sample(3000, seed=0)
    assert rows.dtypes.equals(real.dtypes)
    assert days_taken(rows.assign(paid=rows["paid"].dt.tz_localize(None))).between(0, 6).all()


def test_a_purchase_in_utc_never_precedes_a_plain_date_of_opening():
    opened = PAID.normalize() - pd.to_timedelta(np.arange(len(PAID)) % 200, unit="D")
    real = pd.DataFrame({"opened": opened, "paid": PAID.tz_localize("UTC")})
    rows = scrambled_trip(real)[1]
    assert (rows["opened"] <= rows["paid"].dt.tz_localize(None)).all()


def test_times_in_two_zones_stay_close_but_take_no_order():
    utc = PAID.tz_localize("UTC")
    real = pd.DataFrame({"utc": utc, "local": utc.tz_convert("America/New_York")})
    rows = Synthesizer(seed=0).fit(real).sample(3000, seed=0)
    assert (rows["utc"] == rows["local"]).mean() > 0.9
    with pytest.raises(DuosynthError, match="two zones"):
        Synthesizer(recipe={"rules": {"add": ["utc <= local"]}}).fit(real)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_chain_of_times_keeps_its_order_beside_the_last_ones_own_day(zone):
    rng = np.random.default_rng(0)
    steps = pd.DataFrame(rng.exponential(5 * 86_400, (len(PAID), 2)).cumsum(axis=1).round())
    sent, came = (
        (pd.Series(PAID) + pd.to_timedelta(steps[n], "s")).mask(rng.random(len(PAID)) < 0.3)
        for n in steps
    )
    real = pd.DataFrame({"paid": PAID.normalize(), "sent": sent.dt.floor("D"), "came": came})
    real = real.assign(came_on=came.dt.normalize(), came=came.dt.tz_localize(zone))
    rows = Synthesizer(seed=0).fit(real).sample()
    came = rows["came"].dt.tz_localize(None)
    assert not ((came < rows["sent"]) | (came < rows["paid"]) | (rows["sent"] < rows["paid"])).any()
