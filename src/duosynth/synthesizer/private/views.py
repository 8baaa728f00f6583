"""The ways in which a vault may look at a column. Each takes every cell on its own.

That is what lets one row change a count by at most 1. A view is built from public facts and noisy
answers, and a test holds each one to this rule.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.engines.dp.vault import View
from duosynth.recipe.columns import MAX_DECIMALS, Resolution
from duosynth.tables.kinds.base import ModelledColumn
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.time_numbers import DAY, TimeUnit, fits_unit
from duosynth.tables.kinds.timestamp import SECONDS
from duosynth.tables.matrix import Codes, Floats, Mask

DECIMALS = tuple(range(-6, MAX_DECIMALS + 1))
"""From coarse to fine: -3 stands for multiples of 1,000."""
RESOLUTIONS: tuple[Resolution, ...] = ("year", "month", *SECONDS)
CALENDAR_UNITS: tuple[TimeUnit, ...] = ("yyyymm", "yyyymmdd", "yyyymmddhhmmss")
TIME_UNITS: tuple[TimeUnit, ...] = (*CALENDAR_UNITS, "s", "ms", "us", "ns")
_PLACEHOLDERS = (-1, 0, 999912, 999999, 99991231, 99999999, 99991231000000, 99991231235959)


@dataclass(frozen=True)
class Labels:
    """Cells as categories. Values that are equal are made alike, so that none shows its row."""

    column: str

    def __call__(self, cells: pd.Series) -> pd.Series:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object).where(cells.notna(), None)
        elif cells.dtype == object:
            return pd.Series(list(map(_text_or_flag, cells)), dtype=object)
        return cells + 0.0 if cells.dtype.kind == "f" else cells


@dataclass(frozen=True)
class Listed:
    """A cell's place among categories that are already known."""

    categories: CategoryColumn

    @property
    def column(self) -> str:
        return self.categories.name

    @property
    def size(self) -> int:
        return self.categories.levels

    def __call__(self, cells: pd.Series) -> Codes:
        return self.categories.codes(cells)


@dataclass(frozen=True)
class Everything:
    """One cell for all rows, for a table with no column to model."""

    column: str
    size: int = 1

    def __call__(self, cells: pd.Series) -> Codes:
        return np.zeros(len(cells), np.int64)


@dataclass(frozen=True)
class Missing:
    column: str
    size: int = 1

    def __call__(self, cells: pd.Series) -> Codes:
        return np.where(cells.isna(), 0, -1)


@dataclass(frozen=True)
class Decimals:
    """The coarsest of `DECIMALS` that a number fits. Zero fits all, and is not counted."""

    column: str
    storage: Storage
    size: int = len(DECIMALS)

    def __call__(self, cells: pd.Series) -> Codes:
        values = self.storage.numbers(cells)
        telling = (np.abs(values) < 1e30) & (values != 0)
        known = np.where(telling, values, 0)
        # The last bit of a float is rounding error, as in 0.7000000000000001.
        slack = np.finfo(self.storage.float_type).eps * np.abs(known)
        fits = [np.abs(known.round(decimals) - known) <= slack for decimals in DECIMALS[:-1]]
        return np.where(telling, _first(fits), -1)


@dataclass(frozen=True)
class Resolutions:
    """The coarsest of `RESOLUTIONS` that a timestamp fits."""

    column: str
    storage: Storage
    size: int = len(RESOLUTIONS)

    def __call__(self, cells: pd.Series) -> Codes:
        seconds = self.storage.numbers(cells)
        known = np.nan_to_num(seconds)
        times, micros = known.astype(np.int64).view("M8[s]"), np.rint(known % DAY * 1e6)
        fits = [times == times.astype(unit) for unit in ("M8[Y]", "M8[M]")]
        fits += [micros % round(step * 1e6) == 0 for step in SECONDS.values()]
        return np.where(np.isnan(seconds), -1, _first(fits[:-1]))


@dataclass(frozen=True)
class TimeUnits:
    """The first of `TIME_UNITS` in which a number is a time. Placeholders come last."""

    column: str
    storage: Storage
    size: int = len(TIME_UNITS) + 1

    def __call__(self, cells: pd.Series) -> Codes:
        values = self.storage.numbers(cells)
        units = _first([fits_unit(values, unit) for unit in TIME_UNITS[:-1]])
        units[np.isin(values, _PLACEHOLDERS)] = len(TIME_UNITS)
        return np.where(np.isfinite(values), units, -1)


@dataclass(frozen=True)
class Steps:
    """One field of a column, in whole multiples of `unit`. A category's code has a unit of 1."""

    record: ModelledColumn
    field: int
    unit: float = 1.0

    @property
    def column(self) -> str:
        return self.record.name

    def __call__(self, cells: pd.Series) -> Floats:
        # A cell that must be filled at random gets fresh entropy, never the user's seed.
        values = self.record.encode(cells, np.random.default_rng())[:, self.field]
        return np.rint(values / self.unit) + 0.0


@dataclass(frozen=True)
class Binned:
    """The last bin that starts at or below a number, or else the first. Missing comes last."""

    numbers: View
    lows: Floats
    nullable: bool

    @property
    def column(self) -> str:
        return self.numbers.column

    @property
    def size(self) -> int:
        return len(self.lows) + self.nullable

    def __call__(self, cells: pd.Series) -> Codes:
        values = self.numbers(cells)
        bins = (np.searchsorted(self.lows, values, side="right") - 1).clip(min=0)
        return np.where(np.isnan(values), len(self.lows) if self.nullable else -1, bins)


def _first(tests: list[Mask]) -> Codes:
    """For each cell, the first test that it passes, or the number of tests."""
    return np.select(tests, list(range(len(tests))), len(tests))


def _text_or_flag(value: object) -> object:
    if pd.isna(value) is True:
        return None
    return bool(value) if isinstance(value, bool | np.bool_) else str(value)
