"""A table's columns as one codec. Everything learned about columns goes through `learn_schema`."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.core.records import Record
from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.number import NumberColumn
from duosynth.tables.matrix import Codes, Field, Floats, Matrix

AnyColumn = Annotated[NumberColumn | CategoryColumn, Constraint(discriminator="kind")]


@dataclass(frozen=True)
class Placement:
    """Where a batch stands in a whole sample, so that invented keys agree across batches."""

    seed: int
    """The same for every batch of one sample."""
    start: int
    """Rows in the earlier batches."""
    class_starts: tuple[int, ...]
    """Rows of each class in the earlier batches."""
    class_totals: tuple[int, ...]
    """Rows of each class in the whole sample."""


class Schema(Record):
    """Every column but the target."""

    columns: tuple[AnyColumn, ...]

    def fields(self) -> tuple[Field, ...]:
        return tuple(field for column in self.columns for field in column.fields())

    def encode(self, frame: pd.DataFrame, rng: np.random.Generator) -> Matrix:
        parts = [column.encode(frame[column.name], rng) for column in self.columns]
        return Matrix(self.fields(), np.hstack([np.empty((len(frame), 0)), *parts]))

    def decode(self, values: Floats, rng: np.random.Generator) -> pd.DataFrame:
        """The modelled columns, with every rule holding. Rows may still be dropped after this."""
        cells, start = {}, 0
        for column in self.columns:
            end = start + len(column.fields())
            cells[column.name] = column.decode(values[:, start:end], rng)
            start = end
        return pd.DataFrame(cells, index=pd.RangeIndex(len(values)))

    def invented(self) -> tuple[str, ...]:
        """Columns that `decode` leaves out and `complete` makes up."""
        return ()

    def complete(self, frame: pd.DataFrame, labels: Codes, place: Placement) -> pd.DataFrame:
        """Add the invented columns to rows that are final."""
        return frame


def learn_schema(features: pd.DataFrame, labels: Codes, recipe: Recipe, seed: int) -> Schema:
    columns = [NumberColumn.learn(c) or CategoryColumn.learn(c) for _, c in features.items()]
    return Schema(columns=tuple(columns))
