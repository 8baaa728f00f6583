"""Dates and times of day that a mainframe keeps as digits."""

import numpy as np
import pandas as pd
import pytest
from schemas import kinds, learned, round_trip, scrambled_trip

from duosynth import Synthesizer, read_table, release

ROWS = 1500


def moments(seed=0):
    seconds = np.random.default_rng(seed).integers(0, 700 * 86_400, ROWS)
    return pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(seconds, "s"))


def digits(times, spelling):
    return times.dt.strftime(spelling).astype("int64")


def valid(cells, spelling, width):
    text = cells.dropna().astype("int64").astype("str").str.zfill(width)
    return pd.to_datetime(text, format=spelling, errors="coerce").dt.strftime(spelling) == text


@pytest.mark.parametrize("dtype", ["int64", "int32", "float64", "Int64", "str", "object"])
@pytest.mark.parametrize(("spelling", "width"), [("%H%M%S", 6), ("%H%M", 4)])
def test_times_of_day_stay_possible_and_keep_their_type(spelling, width, dtype):
    text = moments().dt.strftime(spelling)
    cells = (text if dtype in ("str", "object") else text.astype("int64")).astype(dtype)
    real = pd.DataFrame({"AUTH_TM": cells if dtype.startswith("int") else cells.mask(text > "23")})
    drawn = scrambled_trip(real)[1]["AUTH_TM"]
    assert drawn.dtype == real["AUTH_TM"].dtype
    assert valid(drawn, spelling, width).all()
    same = round_trip(real)[1]["AUTH_TM"]
    assert (same == real["AUTH_TM"]).sum() > 0.98 * real["AUTH_TM"].count()
    assert same.isna().equals(real["AUTH_TM"].isna())


def test_a_release_keeps_the_night_hours_of_frauds_in_a_file_with_leading_zeros(tmp_path):
    times = moments()
    real = pd.DataFrame({"TRANTIME": times.dt.strftime("%H%M%S"), "y": (times.dt.hour < 3) * 1})
    real.to_csv(tmp_path / "t.csv", index=False)
    done = release(
        tmp_path / "t.csv", target="y", out=tmp_path / "o", seed=0, classifiers="lightgbm"
    )
    drawn = read_table(done.synthetic)
    assert drawn["TRANTIME"].str.fullmatch(r"\d{6}").all()
    assert ((drawn["TRANTIME"] < "030000") == drawn["y"]).mean() > 0.98


@pytest.mark.parametrize("least", [80000, "080000"])
def test_bounds_and_conditions_are_written_in_the_columns_digits(least):
    real = pd.DataFrame({"auth_time": digits(moments(), "%H%M%S")})
    recipe = {"columns": {"auth_time": {"min": least, "max": 173000}}}
    model = Synthesizer(seed=0, recipe=recipe).fit(real)
    assert model.sample()["auth_time"].agg(["min", "max"]).tolist() == [80000, 173000]
    assert model.sample(50, where="auth_time<93000")["auth_time"].max() < 93000
    assert set(model.sample(50, where="auth_time=123456")["auth_time"]) == {123456}


def test_other_numbers_under_such_a_name_stay_as_they_were():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(
        {
            "response_time": rng.integers(0, 200_000, ROWS),
            "wait_time": rng.integers(0, 60, ROWS),
            "branch": digits(moments(), "%H%M"),
        }
    )
    assert all(column.storage.time_unit is None for column in learned(real).columns)
    keyed = pd.DataFrame({"tm": digits(moments(), "%H%M")})
    assert kinds(learned(keyed, columns={"tm": {"kind": "key"}})) == {"tm": "key"}


def test_days_of_a_year_stay_possible_and_in_order():
    authorised = moments()
    posted = authorised + pd.to_timedelta(np.resize([1, 2], ROWS), "D")
    real = pd.DataFrame({"AUTH_DT": digits(authorised, "%Y%j"), "POST_JUL": digits(posted, "%Y%j")})
    drawn = scrambled_trip(real)[1]
    assert valid(drawn["AUTH_DT"], "%Y%j", 7).all()
    dates = drawn.astype("str").apply(pd.to_datetime, format="%Y%j")
    assert set((dates["POST_JUL"] - dates["AUTH_DT"]).dt.days) == {1, 2}


@pytest.mark.parametrize("name", ["customer_id", "candidate_id", "update_id"])
def test_a_short_run_of_serial_numbers_is_no_run_of_days(name):
    assert kinds(learned(pd.DataFrame({name: 2_024_001 + np.arange(ROWS) % 300}))) == {name: "key"}


@pytest.mark.parametrize(("name", "spelling"), [("start_time", "%H%M%S"), ("open_dt", "%Y%j")])
def test_a_rule_may_still_order_them_against_a_plain_number(name, spelling):
    first = digits(moments(), spelling)
    real = pd.DataFrame({name: first, "until": first + 70})
    rows = scrambled_trip(real, rules={"add": [f"{name} < until"]})[1]
    assert (rows[name] < rows["until"]).all()


@pytest.mark.parametrize(
    ("spelling", "never"),
    [("%Y%m%d", 0), ("%Y%m%d", -1), ("%Y%m%d", 99999999), ("%Y%j", 0), ("%Y%j", 9999999)],
)
def test_a_placeholder_among_dates_stays_and_the_dates_stay_possible(spelling, never):
    closed = digits(moments(), spelling).mask(np.arange(ROWS) % 5 < 3, never)
    drawn = scrambled_trip(pd.DataFrame({"CLOSE_DT": closed}))[1]["CLOSE_DT"]
    assert (drawn == never).mean() == pytest.approx(0.6, abs=0.01)
    assert valid(drawn[drawn != never], spelling, 7).all()
    assert drawn[drawn != never].min() > closed[closed != never].min() - 10


def seconds(days, busy_by_day):
    """For each row, a second of its day."""
    rng = np.random.default_rng(0)
    within = rng.beta(*(3, 2) if busy_by_day else (1, 1), len(days))
    return ((np.floor(days) + within) * 86_400).astype(int)


DAYS = np.random.default_rng(1).random(4000)


def test_seconds_since_a_secret_start_keep_their_quiet_nights():
    times = np.sort(seconds(1 + 180 * DAYS, True))
    real = pd.DataFrame({"TransactionID": 5_000_000 + np.arange(4000), "TransactionDT": times})
    model = Synthesizer(seed=0).fit(real)
    made = model.sample(seed=0)
    nights = [(rows["TransactionDT"] % 86_400 < 6 * 3600).mean() for rows in (real, made)]
    assert nights[1] == pytest.approx(nights[0], abs=0.015) and made.dtypes.equals(real.dtypes)
    assert model.sample(50, where="TransactionDT>8000000")["TransactionDT"].min() > 8_000_000


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("time", seconds(180 * DAYS, False)),
        ("time", seconds(2 * DAYS, True)),
        ("time", seconds(180 * DAYS, True) // 86_400 * 86_400),
        ("lead_time", seconds(-30 * np.log(DAYS), True)),
        ("population", seconds(180 * DAYS, True)),
    ],
)
def test_other_counts_of_seconds_stay_numbers(name, values):
    assert kinds(learned(pd.DataFrame({name: values}))) == {name: "number"}


@pytest.mark.parametrize("start", [0, 1_700_006_400])
def test_one_second_of_a_count_can_be_asked_for(start):
    times = start + seconds(1 + 180 * DAYS, True)
    model = Synthesizer(seed=0).fit(pd.DataFrame({"time": times, "hour": times // 3600 % 24}))
    wanted = start + 90 * 86_400 + 14 * 3600 + 1
    rows = model.sample(50, where=f"time={wanted}", seed=0)
    assert rows.to_numpy().tolist() == [[wanted, 14]] * 50


@pytest.mark.parametrize("longest", [3599, 200 * 86_400])
def test_seconds_stay_a_number_beside_another_on_the_same_clock(longest):
    created = seconds(180 * DAYS, True)
    waits = np.random.default_rng(2).integers(1, longest, len(created))
    real = pd.DataFrame({"created_time": created, "closed": created + waits})
    assert scrambled_trip(real)[1].eval("created_time < closed").all()
