"""Times that a table keeps as whole numbers: Unix times, 202501, 20250131, 2025031 and 93000."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from duosynth.tables.matrix import Floats, Mask

TimeUnit = Literal[
    "s", "ms", "us", "ns", "yyyymm", "yyyymmdd", "yyyymmddhhmmss", "yyyyddd", "hhmm", "hhmmss"
]

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
TICKS: dict[TimeUnit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LAST_SECOND = 2.6e11  # just after 9999-12-31
_DAY_DIGIT: dict[TimeUnit, int] = {"yyyymmdd": 1, "yyyymmddhhmmss": 10**6}
_DATE_SCALES: dict[TimeUnit, float] = {"yyyymm": 0.01, **_DAY_DIGIT}
_OUR_AGE = (3e8, 2.5e9)  # 1979 to 2049
CLOCK_UNITS: dict[TimeUnit, int] = {"hhmm": 100, "hhmmss": 1}
"""Times of day, and what each is multiplied by to show its seconds."""
_FEWEST_DATES, _FEWEST_TIMES, _FEWEST_DAYS = 10, 60, 7
_OTHER_CYCLES = (0.81 * DAY, 1.29 * DAY)  # they show what the numbers' shape gives by itself
_FAINTEST_CYCLE, _LOPSIDED = 0.05, 0.15
_NO_DATE = (-1, 0, 999_999, 9_999_999, 99_999_999, 99_999_999_999_999)


def are_unix_times(rising: Floats) -> bool:
    first, last = _OUR_AGE
    return any(first < rising[0] / ticks and rising[-1] / ticks < last for ticks in TICKS.values())


def have_a_daily_cycle(rising: Floats) -> bool:
    """Whether these could be seconds on a log's clock, which is busier at some times of day.

    Elapsed times can have such a cycle too, but most of them are short.
    """
    low, middle, high = np.quantile(rising, [0.05, 0.5, 0.95])
    if high - low < _FEWEST_DAYS * DAY or abs((middle - low) / (high - low) - 0.5) > _LOPSIDED:
        return False
    daily, *others = (abs(np.exp(2j * np.pi * rising / c).mean()) for c in (DAY, *_OTHER_CYCLES))
    clear = daily > max(_FAINTEST_CYCLE, 4 / np.sqrt(len(rising)), 3 * max(others))
    return bool(clear and len(np.unique(rising % DAY)) >= _FEWEST_TIMES)


def calendar_unit(rising: Floats) -> TimeUnit | None:
    """The unit in which every number spells a date. The first or the last may stand for none."""
    dates = _without_placeholders(rising)
    for unit, day in _DATE_SCALES.items() if len(dates) >= _FEWEST_DATES else ():
        if rising[-2] / day < 21e6 and fits_unit(dates, unit).all():
            return unit
    return None


def are_ordinal_dates(rising: Floats) -> bool:
    """A year and a day of it, as mainframes keep them. So may a short run of serial numbers be."""
    dates = _without_placeholders(rising)
    near = len(dates) >= _FEWEST_DATES and dates[0] > 19e5 and rising[-2] < 21e5 and dates[-1] < 1e7
    return bool(near and _spelled_again(dates, "yyyyddd").all())


def clock_unit(rising: Floats) -> TimeUnit | None:
    """The unit in which every number spells a time of day, some of them after six o'clock."""
    for unit, scale in CLOCK_UNITS.items() if len(rising) >= _FEWEST_TIMES else ():
        within = rising[0] >= 0 and 60_000 < rising[-1] * scale <= 240_000
        if within and _spelled_again(rising, unit).all():
            return unit
    return None


def unit_of(rising: Floats) -> TimeUnit:
    """Dates if they can be, or else the coarsest unit under which they end by the year 9999."""
    fitting = (unit for unit, ticks in TICKS.items() if rising[-1] / ticks < LAST_SECOND)
    return calendar_unit(rising) or (
        "yyyyddd" if are_ordinal_dates(rising) else next(fitting, "ns")
    )


def fits_unit(numbers: Floats, unit: TimeUnit) -> Mask:
    """For each number alone, whether it spells a date from 1900, or counts to one, by 9999."""
    if unit in TICKS:
        return np.abs(numbers) / TICKS[unit] < LAST_SECOND
    day = _DATE_SCALES[unit]
    dated = np.where((numbers > 19e6 * day) & (numbers < 1e8 * day), numbers, np.nan)
    return _spelled_again(dated, unit)


def evident_unit(rising: Floats) -> TimeUnit | None:
    """The unit in which the numbers alone show themselves to be dates or times of day."""
    if len(rising) and (
        calendar_unit(rising) or are_ordinal_dates(rising) or are_unix_times(rising)
    ):
        return unit_of(rising)
    return clock_unit(rising)


def counts_from_a_secret_start(last_second: float, unit: TimeUnit | None) -> bool:
    """Read as Unix times, these would end too early to be real dates."""
    return unit in TICKS and last_second < _OUR_AGE[0]


def seconds_spelled(numbers: Floats, unit: TimeUnit) -> Floats:
    """As `to_seconds`, but NaN for a placeholder that spells no time, such as 99999999."""
    known = np.where(np.isfinite(numbers), numbers, np.nan)
    valid = fits_unit(known, unit) if unit in TICKS else _spelled_again(known, unit)
    return np.where(valid, to_seconds(known, unit), np.nan)


def first_from(seconds: Floats, unit: TimeUnit) -> Floats:
    """A limit that the numbers of these times and of later ones reach, and earlier ones do not."""
    numbers = from_seconds(seconds, unit)
    return numbers + (to_seconds(numbers, unit) < seconds)


def _spelled_again(numbers: Floats, unit: TimeUnit) -> Mask:
    """A 13th month or a 61st minute comes back as another number."""
    return from_seconds(to_seconds(numbers, unit), unit) == numbers


def _without_placeholders(rising: Floats) -> Floats:
    outer = np.isin(np.arange(len(rising)), (0, len(rising) - 1))
    return rising[~(outer & np.isin(rising, _NO_DATE))]


def to_seconds(numbers: Floats, unit: TimeUnit) -> Floats:
    if unit in TICKS:
        return numbers / TICKS[unit]
    if unit == "yyyymm":
        return to_seconds(numbers * 100 + 1, "yyyymmdd")
    if unit == "yyyyddd":
        return to_seconds(numbers // 1000 * 100 + 1, "yyyymm") + (numbers % 1000 - 1) * DAY
    if unit in CLOCK_UNITS:
        return _clock_seconds(numbers * CLOCK_UNITS[unit])
    known = np.abs(numbers) < 1e14  # longer numbers spell no date
    date, clock = np.divmod(np.where(known, numbers, 0).astype(np.int64), _DAY_DIGIT[unit])
    months = ((date // 10_000 - 1970) * 12 + date // 100 % 100 - 1).view("M8[M]")
    days = months.astype("M8[D]").view(np.int64) + date % 100 - 1
    return np.where(known, days * DAY + _clock_seconds(clock), np.nan)


def from_seconds(seconds: Floats, unit: TimeUnit) -> Floats:
    if unit in TICKS:
        return np.rint(seconds * TICKS[unit])
    if unit == "yyyymm":
        return from_seconds(seconds, "yyyymmdd") // 100
    if unit == "yyyyddd":
        year = from_seconds(seconds, "yyyymm") // 100
        return year * 1000 + (seconds - to_seconds(year * 1000, unit)) // DAY
    if unit in CLOCK_UNITS:
        return _clock_digits(np.rint(seconds)) // CLOCK_UNITS[unit]
    days, time = np.divmod(np.nan_to_num(seconds).astype(np.int64), DAY)
    months = days.view("M8[D]").astype("M8[M]")
    year, month = np.divmod(months.view(np.int64), 12)
    day = days - months.astype("M8[D]").view(np.int64)
    date = (year + 1970) * 10_000 + (month + 1) * 100 + day + 1
    clock = _clock_digits(time)
    return np.where(np.isnan(seconds), np.nan, date * _DAY_DIGIT[unit] + clock % _DAY_DIGIT[unit])


def _clock_seconds(digits: NDArray[Any]) -> NDArray[Any]:
    return digits // 10_000 * HOUR + digits // 100 % 100 * 60 + digits % 100


def _clock_digits(seconds: NDArray[Any]) -> NDArray[Any]:
    return seconds // HOUR * 10_000 + seconds // 60 % 60 * 100 + seconds % 60


def month_number(seconds: Floats) -> Floats:
    """Counted from January 1970, which a missing time gets too."""
    whole = np.floor(np.nan_to_num(seconds)).astype(np.int64)
    return whole.view("M8[s]").astype("M8[M]").view(np.int64).astype(float)


def month_start(months: Floats) -> Floats:
    starts = np.nan_to_num(months).astype(np.int64).view("M8[M]").astype("M8[s]").view(np.int64)
    return np.where(np.isnan(months), np.nan, starts)
