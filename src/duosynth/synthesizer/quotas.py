"""How many rows a sample gets in each class, period and group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError
from duosynth.synthesizer.periods import Periods
from duosynth.tables.classes import Classes
from duosynth.tables.conditions import Condition
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.schema import Schema

PATIENCE = 200_000


@dataclass(frozen=True)
class Strata:
    """Sorts a class's rows by period and, within each, into outside and inside a group."""

    periods: Periods | None = None
    group: Condition | None = None
    conditions: tuple[Condition, ...] = ()

    def __len__(self) -> int:
        return (len(self.periods.names) if self.periods else 1) * self._sides

    @property
    def columns(self) -> set[str]:
        return {part.column for part in (self.periods, self.group, *self.conditions) if part}

    @property
    def _sides(self) -> int:
        return 2 if self.group else 1

    def locate(self, frame: pd.DataFrame, schema: Schema) -> Codes:
        """Each row's stratum, or -1 if it fails a condition."""
        found = np.zeros(len(frame), np.int64)
        if self.periods:
            name = self.periods.column
            found += self.periods.locate(schema.comparable(name, frame[name])) * self._sides
        if self.group:
            found += _meets(self.group, frame, schema)
        for condition in self.conditions:
            found[~_meets(condition, frame, schema)] = -1
        return found

    def describe(self, stratum: int) -> str:
        period, inside = divmod(stratum, self._sides)
        parts = list(map(str, self.conditions))
        if self.periods:
            parts.append(f"{self.periods.column} in period {self.periods.names[period]}")
        if self.group:
            parts.append(f"{'' if inside else 'not '}{self.group}")
        return " and ".join(parts)


@dataclass(frozen=True)
class Quotas:
    strata: Strata
    counts: Codes
    """Rows by class, then by stratum."""
    draws_per_row: float = 1.0
    """About how many rows must be drawn for each one that is kept."""
    patience: int = PATIENCE
    """Draws in a row that may all be of no use before a stratum is given up."""


def _meets(condition: Condition, frame: pd.DataFrame, schema: Schema) -> Mask:
    """Numbers held as text compare as numbers; the words and gaps among them, as they are."""
    cells = frame[condition.column]
    as_written = condition.value is None or condition.names_a_word
    return condition.test(cells if as_written else schema.comparable(condition.column, cells))


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Whole shares that sum to `total`; the largest remainders get the rows left over."""
    # Whole-number arithmetic, so that counts which divide evenly come back exactly.
    scaled = [int(weight * 2**40) for weight in np.asarray(weights).tolist()]
    whole = sum(scaled)
    if not whole:
        return apportion(total, [1] * len(scaled))
    shares, remainders = zip(*(divmod(total * weight, whole) for weight in scaled), strict=True)
    lucky = set(sorted(range(len(shares)), key=lambda i: -remainders[i])[: total - sum(shares)])
    return [share + (i in lucky) for i, share in enumerate(shares)]


def class_counts(
    classes: Classes, rows: int | None, rate: float | None, weights: Sequence[float] | None = None
) -> list[int]:
    """Classes share the rows by `weights` (their real counts), after the rare one has `rate`."""
    total = sum(classes.counts) if rows is None else rows
    weights = classes.counts if weights is None else weights
    if rate is None:
        return apportion(total, weights)
    if classes.target is None:
        raise SettingError("--rate is the rare class's share, and this model has no target.")
    rare = round(total * rate)
    counts = apportion(total - rare, [n for i, n in enumerate(weights) if i != classes.rare])
    counts.insert(classes.rare, rare)
    return counts


def spread(totals: Sequence[int], weights: Sequence[Sequence[float]]) -> Codes:
    """Each class's total, shared among the strata by that class's weights."""
    return np.array([apportion(*pair) for pair in zip(totals, weights, strict=True)], np.int64)
