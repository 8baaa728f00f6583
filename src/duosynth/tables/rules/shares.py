"""Parts of a whole, such as a customer's spending by channel, which add up to 1 or 100."""

from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import NumberColumn, Numeric
from duosynth.tables.matrix import Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT, people_in
from duosynth.tables.rules.adding_up import NOISE, added_up
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    Rule,
    hidden_column,
    is_numeric,
    numeric,
    quantity,
    settable,
    some_rows,
    strays_in,
)
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.sum import MAX_TERMS
from duosynth.tables.rules.syntax import quoted

_WHOLES = (1, 100)
_SCREEN_ROWS = 500
_MOST_ROWS = 0.9
_SLIP_DECIMALS = 6
_MOST_ROUNDING = 0.1  # of the whole: coarser parts would nearly add up by chance


class Shares(Rule):
    """Every part is drawn, and the row is then made to add up. The target is the first part."""

    rule: Literal["shares"] = "shares"
    others: tuple[str, ...] = Constraint(min_length=1, max_length=MAX_TERMS - 1)
    whole: float = Constraint(gt=0)
    optional: bool
    """Whether a row may have nothing in any part."""
    blank_is_zero: bool
    """Otherwise a row with a missing part is exempt."""
    slip: NumberColumn | None = None
    """How far a row's total is from the whole, where each part was rounded by itself."""

    @classmethod
    def learn(
        cls,
        names: Sequence[str],
        whole: float,
        frame: pd.DataFrame,
        columns: Columns,
        owners: Codes | None,
    ) -> Self:
        parts = _parts(names, frame, columns)
        totals, gappy = np.nansum(parts, axis=0), np.isnan(parts).any(axis=0)
        slips = _slips(totals, whole, _rounding(names, whole, columns))
        short = gappy & (totals > 0) & np.isnan(slips)
        slip = None
        if people_in(np.abs(slips) > 0, owners) >= CROWD:
            slip = hidden_column(names[0], "slip", np.nan_to_num(slips), ColumnOptions(), owners)
        return cls(
            target=names[0],
            others=tuple(names[1:]),
            whole=whole,
            optional=people_in(totals == 0, owners) >= CROWD,
            blank_is_zero=bool(short.sum() <= strays_in(len(frame))),
            slip=slip,
        )

    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.others)

    def sources(self) -> tuple[str, ...]:
        return ()

    def __str__(self) -> str:
        return f"{' + '.join(map(quoted, self.targets()))} = {self.whole:.15g}"

    def meaning(self) -> str:
        return f"they are made to add up{', to within their rounding' if self.slip else ''}"

    def leading_numbers(self, columns: Columns) -> tuple[Numeric, ...]:
        return tuple(numeric(columns, name) for name in self.targets())

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        drawn = (*self.leading_numbers(columns), *filter(None, [self.slip]))
        return tuple(field for number in drawn for field in number.fields())

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        fields = [kind.encode(frame[kind.name], rng) for kind in self.leading_numbers(columns)]
        if self.slip:
            totals = np.nansum(_parts(self.targets(), frame, columns), axis=0)
            slips = _slips(totals, self.whole, _rounding(self.targets(), self.whole, columns))
            fields.append(self.slip.protect(np.nan_to_num(slips)))
        return np.column_stack(fields)

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        kinds = self.leading_numbers(columns)
        drawn = np.split(own, np.cumsum([len(kind.fields()) for kind in kinds]), axis=1)
        parts = np.array([k.read(k.decode(v, rng)) for k, v in zip(kinds, drawn, strict=False)])
        totals = self.whole + (self.slip.protect(own[:, -1]) if self.slip else np.zeros(len(own)))
        wrong = self._off(parts, totals, NOISE * self.whole)
        mended = added_up(np.nan_to_num(parts[:, wrong]), totals[wrong], kinds, rng)
        blank = np.isnan(parts[:, wrong]) & (mended == 0)
        parts[:, wrong] = np.where(blank, np.nan, mended.clip(max=self.whole))
        for kind, line in zip(kinds, parts, strict=True):
            cells[kind.name] = kind.write(line)

    def broken_in(self, frame: pd.DataFrame, columns: Columns) -> int:
        names = self.targets()
        allowed = _rounding(names, self.whole, columns) if self.slip else NOISE * self.whole
        return int(self._off(_parts(names, frame, columns), self.whole, allowed).sum())

    def _off(self, parts: Floats, wanted: Floats | float, allowed: float) -> Mask:
        totals = np.nansum(parts, axis=0) if self.blank_is_zero else parts.sum(axis=0)
        return (np.abs(totals - wanted) > allowed) & ~((totals == 0) & self.optional)


def is_a_part(column: Column, whole: float) -> bool:
    if not (isinstance(column, Numeric) and is_numeric(column) and settable(column)):
        return False
    return column.low >= 0 and column.high <= whole * (1 + NOISE)


def find_shares(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    sample = frame.take(some_rows(frame, _SCREEN_ROWS, rng.spawn(1)[0]))
    for whole in _WHOLES:
        names = [n for n, c in columns.items() if is_a_part(c, whole)]
        explained: set[str] = set()
        # The shortest first, as a tiny neighbour would fit within their rounding.
        for run in sorted(_runs(names, whole, sample, columns), key=len):
            if explained.isdisjoint(run):
                rule = Shares.learn(run, whole, frame, columns, plan.owners)
                if rule.broken_in(frame, columns) <= strays_in(len(frame)):
                    explained.update(run)
                    if len(run) > 2:  # two are a curve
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
        for count in range(2, len(lines) + 1):
            run, totals = names[start : start + count], running[:, count - 1]
            hits, lucky = (np.abs(totals - whole) <= _rounding(run, whole, columns)).sum(axis=1)
            if hits >= max(lucky + FREQUENT, _MOST_ROWS * np.count_nonzero(totals[0] > 0)):
                yield run


def _parts(names: Sequence[str], frame: pd.DataFrame, columns: Columns) -> Floats:
    return np.array([quantity(columns, name).read(frame[name]) for name in names])


def _rounding(names: Sequence[str], whole: float, columns: Columns) -> float:
    """How far from the whole the parts can be, if each was rounded by itself."""
    halves = sum(quantity(columns, name).spacing or 0 for name in names) / 2
    return NOISE * whole + (halves if halves <= _MOST_ROUNDING * whole else 0)


def _slips(totals: Floats, whole: float, allowed: float) -> Floats:
    """NaN where rounding cannot explain it."""
    slips = (totals - whole).round(_SLIP_DECIMALS)
    slips[np.abs(slips) <= NOISE * whole] = 0
    return np.where(np.abs(slips) <= allowed, slips, np.nan)
