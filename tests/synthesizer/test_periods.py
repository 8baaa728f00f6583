import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table

from duosynth import DuosynthError, DuosynthWarning, Synthesizer
from duosynth.synthesizer.periods import learn_periods

DAYS = pd.Timestamp("2024-11-01") + pd.to_timedelta(np.arange(900) ** 2 // 6750, "D")
TIMES = {
    "number": (DAYS.month % 12 + 1, lambda cells: cells),
    "name": (DAYS.strftime("%b"), lambda cells: cells),
    "timestamp": (DAYS.tz_localize("Asia/Tokyo"), lambda cells: cells.dt.month),
    "text": (DAYS.strftime("%d %b %Y"), lambda cells: cells.str[3:]),
}


MOMENTS = pd.Series(pd.Timestamp("2024-11-01") + pd.to_timedelta(np.arange(900) ** 2 * 19, "s"))
SECONDS = (MOMENTS - pd.Timestamp(0)) // pd.Timedelta("1s")
DIGITS = MOMENTS.dt.strftime("%Y%m%d").astype(int)


def timed(cells):
    return mixed_table(900)[["amount", "is_fraud"]].assign(when=cells)


@pytest.mark.parametrize("form", TIMES)
def test_every_period_keeps_its_rows_and_its_frauds(form, tmp_path):
    cells, month = TIMES[form]
    real = timed(cells)
    Synthesizer(target="is_fraud", time="when", seed=0).fit(real).save(tmp_path / "m")
    rows = Synthesizer.load(tmp_path / "m").sample(2 * len(real), seed=1)
    expected = 2 * pd.crosstab(month(real["when"]), real["is_fraud"])
    pd.testing.assert_frame_equal(pd.crosstab(month(rows["when"]), rows["is_fraud"]), expected)


def test_a_condition_on_the_period_keeps_its_prevalence():
    real = timed(TIMES["number"][0])
    december = real[real["when"] == 1]
    model = Synthesizer(target="is_fraud", time="when", seed=0).fit(real)
    assert (
        model.sample(len(december), where="when=1")["is_fraud"].sum() == december["is_fraud"].sum()
    )


def test_missing_times_are_a_period_of_their_own():
    real = timed(pd.Series(DAYS).mask(np.arange(900) % 9 == 0))
    rows = Synthesizer(target="is_fraud", time="when", seed=0).fit(real).sample()
    assert rows["when"].isna().sum() == 100


@pytest.mark.parametrize(
    "names",
    [
        ["Nov 24", "Dec 24", "Jan 25"],
        ["2024-Q4", "2025-Q1"],
        ["Q4 2024", "Q1 2025"],
        ["w2", "w10"],
        ["March", "April"],
    ],
)
def test_named_periods_are_in_order_of_time(names):
    assert list(learn_periods(pd.Series(names[::-1] * 5, name="when")).names) == names


def test_periods_hold_no_value_of_a_few_rows():
    assert learn_periods(pd.Series([1] * 9 + [2] * 9 + [77], name="when")).names == ("1", "2")
    clock = pd.Series(np.random.default_rng(0).random(500), name="when")
    assert not clock.isin(learn_periods(clock).cuts).any()


def test_one_period_is_refused():
    with pytest.raises(DuosynthError, match="2 to 120 are needed"):
        Synthesizer(target="is_fraud", time="when").fit(timed(3))


def test_true_and_false_are_two_periods():
    late = pd.Series([True] * 9 + [False] * 7, name="late")
    assert set(learn_periods(late).names) == {"False", "True"}


def test_a_declared_resolution_keeps_the_last_day():
    seconds = np.random.default_rng(0).integers(5 * 86_400, size=1000)
    real = pd.DataFrame({"at": pd.Timestamp("2024") + pd.to_timedelta(seconds, "s")})
    recipe = {"columns": {"at": {"resolution": "day"}}}
    with pytest.warns(DuosynthWarning, match="beyond the bounds"):
        rows = Synthesizer(time="at", recipe=recipe, seed=0).fit(real).sample()
    assert (rows["at"] == "2024-01-05").sum() == (seconds >= 4 * 86_400).sum()


@pytest.mark.parametrize(
    ("cells", "period", "span"),
    [
        (SECONDS, None, lambda cells: pd.to_datetime(cells, unit="s").dt.month),
        (SECONDS * 1000, "week", lambda cells: pd.to_datetime(cells, unit="ms").dt.to_period("W")),
        (SECONDS - SECONDS[0], "week", lambda cells: (cells // 86_400 + 3) // 7),
        (DIGITS, "month", lambda cells: cells // 100),
        (DIGITS.mask(DIGITS.index % 9 == 0, 0), "month", lambda cells: cells // 100),
        (DIGITS.mask(DIGITS.index % 9 == 0, 99999999), "month", lambda cells: cells // 100),
    ],
)
def test_times_held_as_numbers_keep_calendar_periods(cells, period, span, tmp_path):
    real = timed(cells)
    recipe = {"prepare": {"period": period}, "columns": {"when": {"kind": "timestamp"}}}
    Synthesizer(target="is_fraud", time="when", seed=0, recipe=recipe).fit(real).save(
        tmp_path / "m"
    )
    rows = Synthesizer.load(tmp_path / "m").sample(seed=1)
    made, wanted = (pd.crosstab(span(each["when"]), each["is_fraud"]) for each in (rows, real))
    pd.testing.assert_frame_equal(made, wanted)


@pytest.mark.parametrize(
    ("cells", "time", "period"),
    [
        (TIMES["number"][0], "when", "week"),
        (TIMES["name"][0], "when", "week"),
        (DIGITS.clip(upper=20241231), "when", "year"),
        (DIGITS, None, "week"),
    ],
)
def test_a_period_that_cannot_apply_gets_a_notice(cells, time, period):
    model = Synthesizer(time=time, seed=0, recipe={"prepare": {"period": period}})
    with pytest.warns(DuosynthWarning, match="gnored prepare.period"):
        model.fit(timed(cells))
