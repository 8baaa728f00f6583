"""Times that a table keeps as whole numbers: Unix times, 202501, 20250131 and 20250131093000."""

from typing import Literal

import numpy as np

from duosynth.tables.matrix import Floats, Mask

TimeUnit = Literal["s", "ms", "us", "ns", "yyyymm", "yyyymmdd", "yyyymmddhhmmss"]

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
TICKS: dict[TimeUnit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LAST_SECOND = 2.6e11  # just after 9999-12-31
_DAY_DIGIT: dict[TimeUnit, int] = {"yyyymmdd": 1, "yyyymmddhhmmss": 10**6}
_DATE_SCALES: dict[TimeUnit, float] = {"yyyymm": 0.01, **_DAY_DIGIT}
_OUR_AGE = (3e8, 2.5e9)  # 1979 to 2049
_FEWEST_DATES = 10


def are_unix_times(rising: Floats) -> bool:
    first, last = _OUR_AGE
    return any(first < rising[0] / ticks and rising[-1] / ticks < last for ticks in TICKS.values())


def calendar_unit(rising: Floats) -> TimeUnit | None:
    """The unit in which every number spells a date. The last may be a far one, for "never"."""
    for unit, day in _DATE_SCALES.items() if len(rising) >= _FEWEST_DATES else ():
        near = rising[0] / day > 19e6 and rising[-2] / day < 21e6 and rising[-1] / day < 1e8
        if near and np.array_equal(from_seconds(to_seconds(rising, unit), unit), rising):
            return unit
    return None


def unit_of(rising: Floats) -> TimeUnit:
    """Dates if they can be, or else the coarsest unit under which they end by the year 9999."""
    fitting = (unit for unit, ticks in TICKS.items() if rising[-1] / ticks < LAST_SECOND)
    return calendar_unit(rising) or next(fitting, "ns")


def fits_unit(numbers: Floats, unit: TimeUnit) -> Mask:
    """For each number alone, whether it spells a date from 1900, or counts to one, by 9999."""
    if unit in TICKS:
        return np.abs(numbers) / TICKS[unit] < LAST_SECOND
    day = _DATE_SCALES[unit]
    dated = np.where((numbers > 19e6 * day) & (numbers < 1e8 * day), numbers, np.nan)
    return from_seconds(to_seconds(dated, unit), unit) == numbers


def to_seconds(numbers: Floats, unit: TimeUnit) -> Floats:
    if unit in TICKS:
        return numbers / TICKS[unit]
    if unit == "yyyymm":
        return to_seconds(numbers * 100 + 1, "yyyymmdd")
    known = np.abs(numbers) < 1e14  # longer numbers spell no date
    date, clock = np.divmod(np.where(known, numbers, 0).astype(np.int64), _DAY_DIGIT[unit])
    months = ((date // 10_000 - 1970) * 12 + date // 100 % 100 - 1).view("M8[M]")
    days = months.astype("M8[D]").view(np.int64) + date % 100 - 1
    time = clock // 10_000 * 3600 + clock // 100 % 100 * 60 + clock % 100
    return np.where(known, days * DAY + time, np.nan)


def from_seconds(seconds: Floats, unit: TimeUnit) -> Floats:
    if unit in TICKS:
        return np.rint(seconds * TICKS[unit])
    if unit == "yyyymm":
        return from_seconds(seconds, "yyyymmdd") // 100
    days, time = np.divmod(np.nan_to_num(seconds).astype(np.int64), DAY)
    months = days.view("M8[D]").astype("M8[M]")
    year, month = np.divmod(months.view(np.int64), 12)
    day = days - months.astype("M8[D]").view(np.int64)
    date = (year + 1970) * 10_000 + (month + 1) * 100 + day + 1
    clock = time // 3600 * 10_000 + time // 60 % 60 * 100 + time % 60
    return np.where(np.isnan(seconds), np.nan, date * _DAY_DIGIT[unit] + clock % _DAY_DIGIT[unit])


def month_number(seconds: Floats) -> Floats:
    """Counted from January 1970, which a missing time gets too."""
    whole = np.floor(np.nan_to_num(seconds)).astype(np.int64)
    return whole.view("M8[s]").astype("M8[M]").view(np.int64).astype(float)


def month_start(months: Floats) -> Floats:
    starts = np.nan_to_num(months).astype(np.int64).view("M8[M]").astype("M8[s]").view(np.int64)
    return np.where(np.isnan(months), np.nan, starts)
