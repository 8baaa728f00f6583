"""Read dates, timestamps and times of day."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from duosynth.recipe.reading import DateOrder
from duosynth.tables.io.cells.spellings import (
    FIRST_SHORT_YEAR,
    MONTHS,
    WEEKDAYS,
    Calendar,
    Clock,
    MomentSpelling,
)
from duosynth.tables.io.cells.words import (
    Reading,
    Words,
    all_match,
    as_numpy,
    lengths,
    matches,
    split,
)

_Parts = dict[str, pa.Array]
_Integers = NDArray[np.int64]

_HOUR, _MINUTE = r"(?P<hour>[01]?\d|2[0-3])", r"(?P<minute>[0-5]\d)"
_SECOND = r"(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?"
_HALF = "(?P<half>(?: ?[AaPp][Mm])?)"
_TIME = f"{_HOUR}:{_MINUTE}(?::{_SECOND})?{_HALF}"
_ZONE = r"(?P<zone>(?: ?(?:Z|UTC|GMT|[+-][01]\d(?::?[0-5]\d)?))?)"
_AND_TIME = rf"(?:(?P<joint>[T :]|, ){_TIME}{_ZONE})?"
_DATE = (
    r"(?P<a>\d{1,4}|[A-Za-z]{3,9})(?P<first_mark>[-/. ])(?P<b>\d{1,2}|[A-Za-z]{3,9})"
    r"(?P<second_mark>[-/. ]|, )(?P<c>\d{1,4})"
)
MOMENT = _DATE + _AND_TIME
_WITH_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)}), {MOMENT}"
_DOTTED = rf"{_DATE}(?P<joint>[- ]){_HOUR}(?P<dot>\.){_MINUTE}\.{_SECOND}{_HALF}{_ZONE}"
"""As Oracle and Db2 write a time. Without its seconds, `12.50` could be an amount."""
_COMPACT = (
    r"(?P<a>(?:19|20)\d\d)(?P<first_mark>)(?P<b>[01]\d)(?P<second_mark>)(?P<c>[0-3]\d)" + _AND_TIME
)
_SAS = r"(?P<a>\d\d)(?P<first_mark>)(?P<b>[A-Za-z]{3})(?P<second_mark>)(?P<c>\d{2,4})" + _AND_TIME
_COMPACT_EVIDENCE = 10
"""The distinct values that must all be dates before eight digits are taken for one."""
_MONTH_NUMBERS = {
    name[:letters].lower(): number for number, name in enumerate(MONTHS, 1) for letters in (3, 4, 9)
}
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_NANOSECOND_YEARS = (np.datetime64("1678-01-01"), np.datetime64("2262-01-01"))


def read_moments(words: Words, *, expected: bool, year_first: bool) -> list[Reading]:
    """One reading for each order of day, month and year in which every word is a date.

    `year_first` says that there is reason, beside the words, to think that the year leads.
    """
    if parts := split(words.text, _TIME):
        return _times_of_day(words, parts)
    splits = (split(words.text, shape) for shape in (MOMENT, _SAS, _WITH_WEEKDAY, _DOTTED))
    parts = next(filter(None, splits), None)
    if not parts and (expected or len(words) >= _COMPACT_EVIDENCE):
        parts = split(words.text, _COMPACT)
    if not parts or not _is_dated(words, parts) or (clock_time := _nanoseconds(parts)) is None:
        return []
    dates = {o: days for o in _ORDERS if (days := _days(_fields(parts, o))) is not None}
    in_doubt = "ymd" in dates and len(dates) > 1 and not year_first
    if in_doubt and len(parts["c"].unique()) <= len(parts["a"].unique()):
        del dates["ymd"]  # `24/02/15` leads with its year only if the last part varies more
    clock = _clock(words, parts) if lengths(parts["hour"]).any() else None
    readings = []
    for order, days in dates.items():
        calendar = _calendar(words, parts, order)
        spelling = MomentSpelling(
            calendar=calendar, joint=words.commonest(parts["joint"]) or " ", clock=clock
        )
        settled = calendar.month != "1" or (order == "ymd" and not calendar.short_year)
        values = _timestamps(words, days, clock_time, parts["zone"])
        readings.append(Reading(values, spelling, None if settled else order))
    return readings


def _times_of_day(words: Words, parts: _Parts) -> list[Reading]:
    if (nanoseconds := _nanoseconds(parts)) is None:
        return []
    values = pd.Series(nanoseconds.astype("m8[ns]"))
    values = values if (nanoseconds % 1000).any() else values.dt.as_unit("us")
    return [Reading(values, MomentSpelling(clock=_clock(words, parts)))]


def _is_dated(words: Words, parts: _Parts) -> bool:
    """False for version numbers and grouped digits, and where only some words have a zone."""
    zoned = lengths(parts["zone"]) > 0
    if zoned.any() != zoned.all():
        return False
    if "dot" in parts and matches(parts["joint"], "-").any():  # Db2's, or as in 5.14.20-7.13.10
        return all_match(words.text, r"\d{4}-\d\d-\d\d-.*")
    if words.commonest(parts["first_mark"]) not in (".", " "):
        return True
    return not matches(words.text, r"\d+ \d+ \d+|\d\.\d+\.\d\d?|\d\d\.\d\.\d\d?").any()


def _fields(parts: _Parts, order: DateOrder) -> _Parts:
    return dict(zip(order, (parts["a"], parts["b"], parts["c"]), strict=True))


def _days(fields: _Parts) -> NDArray[np.datetime64] | None:
    if not (all_match(fields["d"], r"\d\d?") and all_match(fields["y"], r"\d\d|\d{4}")):
        return None
    year, month, day = _integers(fields["y"]), _months(fields["m"]), _integers(fields["d"])
    in_century = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100
    year = np.where(lengths(fields["y"]) == 2, in_century, year)
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    real = (year >= 1) & (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    return days if real.all() else None


def _months(text: pa.Array) -> _Integers:
    encoded = text.dictionary_encode()
    numbers = [
        int(word) if word.isdigit() and len(word) <= 2 else _MONTH_NUMBERS.get(word.lower(), 0)
        for word in encoded.dictionary.to_pylist()
    ]
    return np.array(numbers, np.int64)[encoded.indices.to_numpy()]


def _integers(digits: pa.Array) -> _Integers:
    return as_numpy(pc.ascii_lpad(digits, 1, "0").cast(pa.int64()))


def _nanoseconds(parts: _Parts) -> _Integers | None:
    """The time since midnight, or None if a twelve-hour clock shows an impossible hour."""
    hour = _integers(parts["hour"])
    if (twelve := lengths(parts["half"]) > 0).any():
        if (hour[twelve] > 12).any():
            return None
        hour = np.where(twelve, hour % 12 + 12 * matches(parts["half"], " ?[Pp]."), hour)
    seconds = (hour * 60 + _integers(parts["minute"])) * 60 + _integers(parts["second"])
    return seconds * 10**9 + _integers(pc.ascii_rpad(parts["fraction"], 9, "0"))


def _timestamps(
    words: Words, days: NDArray[np.datetime64], nanoseconds: _Integers, zones: pa.Array
) -> pd.Series:
    earliest, latest = _NANOSECOND_YEARS
    fine = (nanoseconds % 1000).any() and earliest <= days.min() and days.max() < latest
    local = days + nanoseconds.astype("m8[ns]").astype("m8[ns]" if fine else "m8[us]")
    if not lengths(zones).any():
        return pd.Series(local)
    # A column has one zone, so every instant is shown at the offset that most rows have.
    encoded = zones.dictionary_encode()
    offsets = np.array([_offset(zone) for zone in encoded.dictionary.to_pylist()], "m8[m]")
    instants = pd.Series(local - offsets[encoded.indices.to_numpy()]).dt.tz_localize("UTC")
    usual = dt.timedelta(minutes=_offset(words.commonest(zones)))
    return instants.dt.tz_convert(dt.timezone(usual))


def _offset(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (int(digits[:2]) * 60 + int(digits[2:])) * (-1 if "-" in zone else 1)


def _calendar(words: Words, parts: _Parts, order: DateOrder) -> Calendar:
    fields = _fields(parts, order)
    month = fields["m"].unique()
    if all_match(month, r"\d+"):
        style = "1"
    elif lengths(month).max() > len("Sept") or matches(month, "(?i:june|july)").any():
        style = "January"
    else:
        style = "JAN" if all_match(month, "[A-Z]+") else "Jan"
    return Calendar(
        order=order,
        first_mark=words.commonest(parts["first_mark"]),
        second_mark=words.commonest(parts["second_mark"]),
        padded=bool(min(lengths(fields["d"]).min(), lengths(month).min()) > 1),
        short_year=bool(lengths(fields["y"]).max() == 2),
        month=style,
        weekday="weekday" in parts,
    )


def _clock(words: Words, parts: _Parts) -> Clock:
    half = words.commonest(parts["half"])
    zone = words.commonest(parts["zone"]) if "zone" in parts else ""
    return Clock(
        mark="." if "dot" in parts else ":",
        padded=not (lengths(parts["hour"]) == 1).any(),
        seconds=bool(lengths(parts["second"]).any()),
        decimals=int(lengths(parts["fraction"]).max()),
        half=half and half[:-2] + ("am" if half.islower() else "AM"),
        zone=re.sub(r"\d", "0", zone).replace("-", "+"),
    )
