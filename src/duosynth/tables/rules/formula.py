"""A number that often follows from others: a new balance, a line's total, a share of a limit.

The engine draws the number as usual, and also which working, if any, each row follows. So the
exceptions, which are often what marks a fraud, keep their share and their ties to other columns.
Where they are near misses, such as a fee, it draws each one's slip too.
"""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.kinds.number import NumberColumn, Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Codes, Field, Floats
from duosynth.tables.protection import FREQUENT, people_in
from duosynth.tables.rules.annuity import Annuity
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    Rule,
    hidden_column,
    numbers,
    numeric,
    quantity,
)
from duosynth.tables.rules.heaps import range_lost_by_a_class
from duosynth.tables.rules.syntax import quoted
from duosynth.tables.rules.working import Copy, Working

MAX_WORKINGS = 4
_NEAR = 0.5
_HEAP_SHARE, _HEAP_ROWS = 0.02, 1_000


class Formula(Rule):
    rule: Literal["formula"] = "formula"
    workings: tuple[Annuity | Copy | Working, ...] = Constraint(
        min_length=1, max_length=MAX_WORKINGS
    )
    slip: NumberColumn | None = None
    """How far a row is from its working. Missing where it follows one exactly, or none at all."""
    heap: tuple[float, float] | None = None
    """A range that a class's targets heap in, which a product of drawn numbers would miss."""
    scales: str | None = None
    """The source that gives way in the rows whose target is drawn in that range."""
    has_exceptions: ClassVar[bool] = True

    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.workings for name in each.names()))

    def __str__(self) -> str:
        return f"{quoted(self.target)} ~ {', '.join(map(quoted, self.sources()))}"

    def meaning(self) -> str:
        workings = ", or ".join(map(str, self.workings))
        return f"{self.target} is computed as {workings}, about as often as in real rows"

    def with_slips(
        self, frame: pd.DataFrame, columns: Columns, owners: Codes | None, labels: Codes
    ) -> Self:
        """This formula, modelling its misses if they are clearly nearer than another row's."""
        column, values = quantity(columns, self.target), self._values(frame, columns)
        slips = self._nearest(column, values, self._followed(column, values))[1]
        missed = ~np.isnan(slips)
        if people_in(missed, owners) < FREQUENT:
            return self
        wanted = values[self.target][missed]
        others = np.random.default_rng(0).permutation(wanted) - (wanted - slips[missed])
        near, far = np.quantile(np.abs([slips[missed], others]), 0.25, axis=1)
        if near >= _NEAR * far:
            return self
        slip = hidden_column(
            self.target, "slip", slips, ColumnOptions(missing=True), owners, labels
        )
        return self.model_copy(update={"slip": slip})

    def sparing_heaps(self, frame: pd.DataFrame, columns: Columns, labels: Codes) -> Self:
        """This formula, scaling a price to fit if frauds' totals lie just under some limit."""
        working, *others = self.workings
        if others or self.slip or not isinstance(working, Working) or not working.is_a_product:
            return self
        rng = np.random.default_rng(0)
        each = (rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels))
        some = (
            self._values(frame[list(self.names())].take(at[:_HEAP_ROWS]), columns) for at in each
        )
        classes = [
            (own[self.target], working.result(own | {working.a: np.roll(own[working.a], 1)}))
            for own in some
        ]
        if (heap := range_lost_by_a_class(classes)) is None:
            return self
        finest = max(self.sources(), key=lambda name: frame[name].nunique())
        column = columns[finest]
        fine = isinstance(column, Numeric) and not (column.values or column.specials)
        return self.model_copy(update={"heap": heap, "scales": finest}) if fine else self

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        working = Field(name=f"{self.target} (working)", levels=len(self.workings) + 1)
        slip = self.slip.fields() if self.slip else ()
        return (*quantity(columns, self.target).fields(), *slip, working)

    def leading_numbers(self, columns: Columns) -> tuple[Numeric, ...]:
        return (numeric(columns, self.target),)

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        column, values = quantity(columns, self.target), self._values(frame, columns)
        own, followed = column.encode(frame[self.target], rng), self._followed(column, values)
        if self.slip is None:
            return np.column_stack([own, followed])
        nearest, slips = self._nearest(column, values, followed)
        followed = np.where(np.isnan(slips), followed, nearest + 1)
        return np.column_stack([own, self.slip.protect(slips), followed])

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = quantity(columns, self.target)
        values = self._sources(cells, columns)
        followed = [own[:, -1] == code for code in range(1, len(self.workings) + 1)]
        results = np.select(followed, [each.drawn(values, rng) for each in self.workings], np.nan)
        if self.slip:
            results += np.nan_to_num(self.slip.protect(own[:, -2]))
        drawn = column.read(column.decode(own[:, : len(column.fields())], rng))
        results *= self._scaled(cells, columns, results, drawn)
        if column.low == 0:  # an account is emptied; any other bound would gather a false heap
            results = results.clip(0)
        worked = (results >= column.low) & (results <= column.high) & ~np.isnan(drawn)
        cells[self.target] = column.write(column.protect(np.where(worked, results, drawn)))

    def _scaled(
        self, cells: Cells, columns: Columns, results: Floats, drawn: Floats
    ) -> Floats | float:
        """Move the source that `scales` so that results are about as drawn; give the factors."""
        if self.heap is None or self.scales is None:
            return 1.0
        source = numeric(columns, self.scales)
        rows = (drawn >= self.heap[0]) & (drawn <= self.heap[1]) & (results > 0)
        before, factors = source.read(cells[self.scales]), np.ones(len(rows))
        after = before.copy()
        after[rows] = source.protect(before[rows] * drawn[rows] / results[rows])
        cells[self.scales] = source.write(after)
        factors[rows] = after[rows] / before[rows]
        return factors

    def _values(self, frame: pd.DataFrame, columns: Columns) -> dict[str, Floats]:
        wanted = numbers(columns[self.target], frame[self.target])
        return self._sources(frame, columns) | {self.target: wanted}

    def _sources(self, cells: Cells | pd.DataFrame, columns: Columns) -> dict[str, Floats]:
        return {n: v for each in self.workings for n, v in each.read(cells, columns).items()}

    def _followed(self, column: Quantity, values: Mapping[str, Floats]) -> Codes:
        given = [working.gives(column, values) for working in self.workings]
        return np.select(given, range(1, len(given) + 1))

    def _nearest(
        self, column: Quantity, values: Mapping[str, Floats], followed: Codes
    ) -> tuple[Codes, Floats]:
        """Each row's nearest working, and its slip from it if it is a miss.

        A refusal's zero, an unchanged balance or a cap is no miss: it must come back exactly.
        """
        wanted = values[self.target]
        slips = np.array([wanted - each.result(values) for each in self.workings])
        nearest = np.nan_to_num(np.abs(slips), nan=np.inf).argmin(axis=0)
        slip = column.snap(slips[nearest, np.arange(len(wanted))])
        missed = (followed == 0) & np.isfinite(slip)
        missed &= ~np.any([each.is_plain(wanted, values) for each in self.workings], axis=0)
        _, codes, counts = np.unique(wanted[missed], return_inverse=True, return_counts=True)
        missed[missed] = counts[codes] < max(FREQUENT, _HEAP_SHARE * len(codes))
        return nearest, np.where(missed, slip, np.nan)
