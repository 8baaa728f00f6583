"""Conditions such as `customer_age>50`: split into three parts, and never evaluated as code."""

import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError
from duosynth.tables.io.api import find_column
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.time_numbers import (
    CLOCK_UNITS,
    TICKS,
    TimeUnit,
    evident_unit,
    seconds_spelled,
)
from duosynth.tables.matrix import Mask

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATOR = re.compile(r"==|!=|<=|>=|[=<>]")
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?")
_YEAR_OR_QUARTER = re.compile(r"[12]\d{3}(Q[1-4])?")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Condition:
    text: str
    column: str
    operator: str
    value: str | None
    """None stands for a missing cell, which `COL=` asks for and which meets nothing else."""
    unit: TimeUnit | None = field(default=None, kw_only=True)
    """What the column's whole numbers count, if they are times."""

    def __str__(self) -> str:
        return self.text

    @property
    def orders(self) -> bool:
        return self.operator not in ("=", "!=")

    @property
    def number(self) -> float | None:
        return _number(self.value or "")

    @property
    def names_a_word(self) -> bool:
        """Whether it asks for, or against, a value that is neither a number nor a date."""
        text = self.value or ""
        return bool(text) and not (self.orders or _ISO_DATE.match(text)) and self.number is None

    def on(self, columns: Collection[str]) -> "Condition":
        """This condition with its column spelled as the table spells it."""
        found = parse_condition(self.text, columns)
        column = find_column(found.column, columns, f"the condition {self.text!r}")
        return Condition(self.text, column, found.operator, found.value)

    def mask(self, frame: pd.DataFrame) -> Mask:
        """Which rows meet the condition, where no model says which numbers are times."""
        bound = self.on(frame.columns)
        cells = frame[bound.column]
        text = bound.value or ""
        if cells.dtype.kind in "iuf" and (_ISO_DATE.match(text) or _CLOCK.match(text)):
            bound = replace(bound, unit=evident_unit(np.unique(cells.dropna().to_numpy(float))))
        return bound.test(cells)

    def settled(self, cells: pd.Series) -> pd.Series:
        """Freshly drawn cells of the condition's column, before any rule reads them."""
        return cells

    def test(self, cells: pd.Series) -> Mask:
        """Which of these cells of the condition's column meet it."""
        if self.value is None:
            return cells.isna().to_numpy() == (self.operator == "=")
        if cells.isna().all():
            return np.zeros(len(cells), bool)
        cells, value = self._comparable(cells, self.value)
        met = _COMPARISONS[self.operator](cells, value) & cells.notna()
        return met.to_numpy(bool, na_value=False)

    def _comparable(self, cells: pd.Series, text: str) -> tuple[pd.Series, Any]:
        if self.unit and (_CLOCK if self.unit in CLOCK_UNITS else _ISO_DATE).match(text):
            cells = _as_times(cells, self.unit)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            names = [str(name) for name in cells.cat.categories]
            if cells.cat.ordered and text in names:
                return cells.cat.codes.where(cells.notna()), names.index(text)
            cells = cells.astype(object)
        kind = pd.api.types.infer_dtype(cells, skipna=True)
        if kind == "boolean":
            return cells.astype("boolean"), self._needs(_truth(text), "true or false")
        if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
            return pd.to_numeric(cells), self._needs(_number(text), "a number, such as 12.5")
        if kind in ("datetime64", "datetime", "date"):
            return self._moments(pd.to_datetime(cells), text)
        if kind in ("timedelta64", "timedelta"):
            wanted = "a duration or a time of day, such as 90min or 06:00"
            return pd.to_timedelta(cells), self._needs(_duration(text), wanted)
        if kind == "period" and self.orders:
            return self._ordered_periods(pd.Series(pd.PeriodIndex(cells), cells.index), text)
        return self._ordered_text(cells, text) if self.orders else (cells.astype("string"), text)

    def _ordered_periods(self, cells: pd.Series, text: str) -> tuple[pd.Series, Any]:
        if not (found := _YEAR_OR_QUARTER.fullmatch(text)):
            return self._moments(cells.dt.start_time, text)
        span = "Q" if found[1] else "Y"
        if not cells.array.freqstr.startswith(span):  # if it does, its years may be fiscal ones
            cells = cells.dt.start_time.dt.to_period(span)
        return cells, pd.Period(text, cells.dt.freq)

    def _ordered_text(self, cells: pd.Series, text: str) -> tuple[pd.Series, Any]:
        if _ISO_DATE.match(text):
            moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
            if moments.notna().any():
                return self._moments(moments, text)
        elif (number := _number(text)) is not None:
            return pd.to_numeric(cells, errors="coerce"), number
        raise SettingError(
            f"In {self.text!r}, the values of {self.column!r} have no order. Use = or != instead."
        )

    def _moments(self, cells: pd.Series, text: str) -> tuple[pd.Series, pd.Timestamp]:
        parsed = pd.to_datetime(text, format="ISO8601", errors="coerce")
        moment = self._needs(parsed, "a date written year first, such as 2025-03-31 14:00")
        if moment.tz is None:
            cells = cells.dt.tz_localize(None)
        elif cells.dt.tz is None:
            moment = moment.tz_localize(None)
        if not self.orders and (date := _ISO_DATE.fullmatch(text)):
            # Equal to a date means anywhere in that day, or in that month.
            cells = cells.dt.to_period("D" if date[1] else "M").dt.start_time
        return cells, moment

    def _needs(self, value: Any, what: str) -> Any:
        if pd.isna(value):
            raise SettingError(f"In {self.text!r}, {self.column!r} must be compared with {what}.")
        return value


def parse_condition(text: str, columns: Collection[str] = ()) -> Condition:
    """Split `COL=VALUE` at its first operator, or at a later one that ends a name in `columns`."""
    readings = [
        (_unquoted(text[: found.start()]), found[0], text[found.end() :].strip())
        for found in _OPERATOR.finditer(text if isinstance(text, str) else "")
        if text[: found.start()].strip()
    ]
    if not readings:
        raise SettingError(
            f"{text!r} is not a condition. Write COL=VALUE, or use != < <= > >=, "
            'as in "age>50" (in quotes, in a shell).'
        )
    named = [reading for reading in readings if reading[0] in columns]
    column, sign, value = named[-1] if named else readings[0]
    found = Condition(text, column, sign.replace("==", "="), _unquoted(value) if value else None)
    if found.value is None and found.orders:
        raise SettingError(f"The condition {text!r} has no value after {sign}. Add one.")
    return found


def _as_times(cells: pd.Series, unit: TimeUnit) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    dtype = "timedelta64[us]" if unit in CLOCK_UNITS else "datetime64[us]"
    times = Storage(dtype=dtype).from_numbers(seconds_spelled(numbers, unit))
    return times.dt.tz_localize("UTC") if unit in TICKS else times


def _duration(text: str) -> Any:
    clock = _CLOCK.fullmatch(text)
    return pd.to_timedelta(f"{text}:00" if clock and not clock[1] else text, errors="coerce")


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _truth(text: str) -> bool | None:
    return _TRUTH.get(text.casefold())


def _number(text: str) -> float | None:
    """An int where the text is one, since a float cannot tell long integers apart."""
    try:
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        return None
