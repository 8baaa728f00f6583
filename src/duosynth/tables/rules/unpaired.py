"""A gap whose start may be blank though its end is not: a delivery with no shipment recorded."""

from typing import Literal

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Field, Floats
from duosynth.tables.rules.base import Cells, Columns, quantity
from duosynth.tables.rules.order import Gap


class UnpairedGap(Gap):
    """The engine draws the time itself too, for the rows that have nothing to measure it from."""

    rule: Literal["unpaired gap"] = "unpaired gap"  # type: ignore[assignment]
    stand_ins: tuple[str, ...] = ()
    """Earlier steps, the nearest first. One that is filled stands in for a blank start."""

    def sources(self) -> tuple[str, ...]:
        return (self.other, *self.stand_ins)

    def names(self) -> frozenset[str]:
        return frozenset((self.other, self.target))

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return (*self.gap.fields(), *quantity(columns, self.target).fields())

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        gaps = super().encode(with_starts(self.sources(), frame, columns), columns, rng)[:, 0]
        own = quantity(columns, self.target).encode(frame[self.target], rng)
        return np.column_stack([gaps, own])

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = quantity(columns, self.target)
        drawn = column.read(column.decode(own[:, 1:], rng))
        made = {self.other: _starts(self.sources(), cells, columns)}
        gaps = self._filled(own[:, 0])
        super().apply(made, columns, np.column_stack([gaps, own[:, 2:][:, self._calendar]]), rng)
        measured = made[self.other].notna().to_numpy() & ~np.isnan(drawn)
        cells[self.target] = column.write(np.where(measured, column.read(made[self.target]), drawn))


def with_starts(sources: tuple[str, ...], frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """The frame, with the first source's blanks filled from the others."""
    return frame.assign(**{sources[0]: _starts(sources, frame, columns).set_axis(frame.index)})


def _starts(sources: tuple[str, ...], cells: Cells | pd.DataFrame, columns: Columns) -> pd.Series:
    first = quantity(columns, sources[0])
    starts = first.read(cells[first.name])
    for name in sources[1:]:
        instead = first.snap(quantity(columns, name).read(cells[name]))
        starts = np.where(np.isnan(starts), instead, starts)
    return first.write(starts)
