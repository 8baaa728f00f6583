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
from duosynth.tables.kinds.base import Column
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
    settable,
)
from duosynth.tables.rules.scaling import Scaling
from duosynth.tables.rules.syntax import quoted
from duosynth.tables.rules.working import Copy, Tariff, Working

MAX_WORKINGS = 4
_NEAR = 0.5
_HEAP_SHARE = 0.02


class Formula(Rule):
    rule: Literal["formula"] = "formula"
    workings: tuple[Annuity | Copy | Tariff | Working, ...] = Constraint(
        min_length=1, max_length=MAX_WORKINGS
    )
    slip: NumberColumn | None = None
    """How far a row is from its working. Missing where it follows one exactly, or none at all."""
    scaling: Scaling | None = None
    has_exceptions: ClassVar[bool] = True

    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.workings for name in each.names()))

    def __str__(self) -> str:
        return f"{quoted(self.target)} ~ {', '.join(map(quoted, self.sources()))}"

    def meaning(self) -> str:
        workings = ", or ".join(map(str, self.workings))
        return f"{self.target} is computed as {workings}, about as often as in real rows"

    def refined(
        self, frame: pd.DataFrame, columns: Columns, owners: Codes | None, labels: Codes
    ) -> Self:
        """This formula with its slips or, if it is one plain product, with a class's heap."""
        rule, (working, *others) = self._with_slips(frame, columns, owners, labels), self.workings
        if others or rule.slip or not (isinstance(working, Working) and working.is_a_product):
            return rule
        scaling = Scaling.learn(self.target, working, frame, columns, owners, labels)
        return rule.model_copy(update={"scaling": scaling})

    def _with_slips(
        self, frame: pd.DataFrame, columns: Columns, owners: Codes | None, labels: Codes
    ) -> Self:
        """This formula, modelling its misses if they are clearly nearer than another row's."""
        column, values = quantity(columns, self.target), self._values(frame, columns)
        slips = self._nearest(column, values, self.followed(column, values))[1]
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

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        working = Field(name=f"{self.target} (working)", levels=len(self.workings) + 1)
        slip = self.slip.fields() if self.slip else ()
        return (*quantity(columns, self.target).fields(), *slip, working)

    def leading_numbers(self, columns: Columns) -> tuple[Numeric, ...]:
        return (numeric(columns, self.target),)

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        column, values = quantity(columns, self.target), self._values(frame, columns)
        own, followed = column.encode(frame[self.target], rng), self.followed(column, values)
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
        if self.scaling:
            results = self.scaling.apply(cells, columns, results, drawn, rng)
        if column.low == 0:  # an account is emptied; any other bound would gather a false heap
            results = results.clip(0)
        worked = (results >= column.low) & (results <= column.high) & ~np.isnan(drawn)
        if isinstance(self.workings[0], Tariff):  # some engines keep zeros better than a rare code
            worked &= drawn != 0
        cells[self.target] = column.write(column.protect(np.where(worked, results, drawn)))

    def _values(self, frame: pd.DataFrame, columns: Columns) -> dict[str, Floats]:
        wanted = numbers(columns[self.target], frame[self.target])
        return self._sources(frame, columns) | {self.target: wanted}

    def _sources(self, cells: Cells | pd.DataFrame, columns: Columns) -> dict[str, Floats]:
        return {n: v for each in self.workings for n, v in each.read(cells, columns).items()}

    def followed(self, column: Quantity, values: Mapping[str, Floats]) -> Codes:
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


def can_be_worked_out(column: Column) -> bool:
    return isinstance(column, Numeric) and settable(column) and not column.values
