"""Parts of a whole, such as a customer's spending by channel, which add up to 1 or 100."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT, people_in
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    Rule,
    is_numeric,
    quantity,
    settable,
    some_rows,
    strays_in,
)
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.sums import MAX_TERMS
from duosynth.tables.rules.syntax import quoted

_WHOLES = (1, 100)
_LEAST_PARTS = 3  # two are a curve
_SCREEN_ROWS = 500
_MOST_ROWS = 0.9
_DIGITS = 12
_NOISE = 1e-6  # of the whole, which single precision leaves
_MOST_ROUNDING = 0.1  # of the whole: coarser parts would nearly add up by chance


class Shares(Rule):
    """Every part is drawn, and then all are scaled, so that zeros stay. The target is the first."""

    rule: Literal["shares"] = "shares"
    others: tuple[str, ...] = Constraint(min_length=1, max_length=MAX_TERMS - 1)
    whole: float = Constraint(gt=0)
    exact: bool
    """False if each part was rounded by itself, so that real rows are a little off too."""
    optional: bool
    """Whether a row may be all zeros."""

    @classmethod
    def learn(
        cls,
        names: Sequence[str],
        whole: float,
        frame: pd.DataFrame,
        columns: Columns,
        owners: Codes | None,
    ) -> Self:
        totals = _parts(names, frame, columns).sum(axis=0)
        off = np.abs(totals - whole)
        rounded = (off > _NOISE * whole) & (off <= _rounding(names, whole, columns))
        return cls(
            target=names[0],
            others=tuple(names[1:]),
            whole=whole,
            exact=people_in(rounded, owners) < CROWD,
            optional=people_in(totals == 0, owners) >= CROWD,
        )

    @property
    def bends(self) -> bool:
        return True

    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.others)

    def sources(self) -> tuple[str, ...]:
        return ()

    def __str__(self) -> str:
        return f"{' + '.join(map(quoted, self.targets()))} = {self.whole:.15g}"

    def meaning(self) -> str:
        return f"they are scaled to add up{'' if self.exact else ', to within their rounding'}"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return tuple(field for name in self.targets() for field in quantity(columns, name).fields())

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        return np.hstack([quantity(columns, n).encode(frame[n], rng) for n in self.targets()])

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        kinds = [quantity(columns, name) for name in self.targets()]
        drawn = np.split(own, np.cumsum([len(kind.fields()) for kind in kinds])[:-1], axis=1)
        parts = np.array([k.read(k.decode(v, rng)) for k, v in zip(kinds, drawn, strict=True)])
        wrong = self._off(parts, _NOISE * self.whole)
        parts[:, wrong] = self._scaled(parts[:, wrong], [kind.spacing or 0 for kind in kinds], rng)
        for kind, line in zip(kinds, parts, strict=True):
            cells[kind.name] = kind.write(line)

    def broken_in(self, frame: pd.DataFrame, columns: Columns) -> int:
        names = self.targets()
        allowed = _NOISE * self.whole if self.exact else _rounding(names, self.whole, columns)
        return int(self._off(_parts(names, frame, columns), allowed).sum())

    def _off(self, parts: Floats, allowed: float) -> Mask:
        """A row with a missing part is exempt."""
        totals = parts.sum(axis=0)
        return (np.abs(totals - self.whole) > allowed) & ~((totals == 0) & self.optional)

    def _scaled(self, parts: Floats, steps: list[float], rng: np.random.Generator) -> Floats:
        empty = np.flatnonzero(parts.sum(axis=0) == 0)
        parts[rng.integers(len(parts), size=len(empty)), empty] = 1
        parts = parts / parts.sum(axis=0) * self.whole
        if not self.exact:
            return np.array(list(map(_rounded, parts, steps)))
        # The coarsest are rounded first, and what that adds or takes is passed on to the next.
        owed = np.zeros(parts.shape[1])
        for at in np.argsort(np.negative(steps), kind="stable"):
            due = np.where(parts[at] > 0, parts[at] + owed, 0)
            rounded = _rounded(due.clip(0), steps[at])
            owed, parts[at] = owed + parts[at] - rounded, rounded
        largest = parts.argmax(axis=0), np.arange(len(owed))
        parts[largest] = (parts[largest] + owed).round(_DIGITS)  # where no step could take it
        return parts


def is_a_part(column: Column, whole: float) -> bool:
    if not (isinstance(column, Numeric) and is_numeric(column) and settable(column)):
        return False
    return column.low >= 0 and column.high <= whole * (1 + _NOISE)


def find_shares(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    sample = frame.take(some_rows(frame, _SCREEN_ROWS, rng.spawn(1)[0]))
    for whole in _WHOLES:
        names = [n for n, c in columns.items() if is_a_part(c, whole)]
        # The shortest first, as a tiny neighbour would fit within their rounding.
        for run in sorted(_runs(names, whole, sample, columns), key=len):
            rule = Shares.learn(run, whole, frame, columns, plan.owners)
            if rule.broken_in(frame, columns) <= strays_in(len(frame)):
                plan.add_overruling(rule)


def _runs(
    names: list[str], whole: float, sample: pd.DataFrame, columns: Columns
) -> Iterator[list[str]]:
    """Neighbouring columns that mostly add up, unless all are zero, and would not by chance."""
    values = _parts(names, sample, columns)
    for start in range(len(names)):
        lines = values[start : start + MAX_TERMS]
        unrelated = [np.roll(line, shift) for shift, line in enumerate(lines)]
        running = np.cumsum([lines, unrelated], axis=1)
        for count in range(_LEAST_PARTS, len(lines) + 1):
            run, totals = names[start : start + count], running[:, count - 1]
            hits, lucky = (np.abs(totals - whole) <= _rounding(run, whole, columns)).sum(axis=1)
            if hits >= max(lucky + FREQUENT, _MOST_ROWS * np.count_nonzero(totals[0] > 0)):
                yield run


def _parts(names: Sequence[str], frame: pd.DataFrame, columns: Columns) -> Floats:
    return np.array([quantity(columns, name).read(frame[name]) for name in names])


def _rounding(names: Sequence[str], whole: float, columns: Columns) -> float:
    """How far from the whole the parts can be, if each was rounded by itself."""
    halves = sum(quantity(columns, name).spacing or 0 for name in names) / 2
    return _NOISE * whole + (halves if halves <= _MOST_ROUNDING * whole else 0)


def _rounded(values: Floats, step: float) -> Floats:
    return (np.rint(values / step) * step).round(_DIGITS) if step else values
