"""Draw rows of one class, judging them by a few columns before the others are worked out."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.core.seeds import derive, stream
from duosynth.synthesizer.model import Description, Model
from duosynth.synthesizer.steering import steered
from duosynth.synthesizer.ties import fields_of, part_of, tied_to
from duosynth.tables.conditions import Condition
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.schema import Schema


@dataclass(frozen=True)
class Draws:
    shown: pd.DataFrame
    """The columns that were asked for, and any that rules tie to them, in the output's form."""
    table: Description
    values: Floats
    seed: int

    def finish(self, kept: Codes) -> pd.DataFrame:
        """Every drawn column of these rows."""
        names = set(self.table.columns) - set(self.shown.columns)
        others = _decoded(self.table, names, self.values[kept], derive(self.seed, "others"))
        return pd.concat([self.shown.take(kept).reset_index(drop=True), others], axis=1)


@dataclass(frozen=True)
class Lender:
    """A class whose generator gives the rows their times."""

    label: int
    nudged: bool = False
    """Whether they may move by a step, into a first or last week too thin for it to learn."""


def draw(
    model: Model,
    label: int,
    rows: int,
    seed: int,
    columns: Collection[str],
    conditions: Collection[Condition] = (),
    lender: Lender | None = None,
) -> Draws:
    """A `--single` model may give fewer rows."""
    table, schema = model.description, model.description.codec
    values = model.engine.sample(label, rows, derive(seed, "values"))
    if lender and table.periods:
        times = model.engine.sample(lender.label, len(values), derive(seed, "times"))
        if lender.nudged:
            _nudge(times, table.periods.column, schema, stream(seed, "nudge"))
        lent = fields_of(tied_to([table.periods.column], schema), schema)
        values = np.where(lent, times, values[: len(times)])
    values = steered(values, conditions, schema, seed)
    shown = _decoded(table, tied_to(columns, schema), values, derive(seed, "shown"), conditions)
    return Draws(shown, table, values, seed)


def _nudge(values: Floats, column: str, schema: Schema, rng: np.random.Generator) -> None:
    if column in (sources := schema.sources()):
        first = sources.index(column)
        values[:, first] += (schema.fields()[first].step or 0) * rng.integers(-1, 2, len(values))


def _decoded(
    table: Description,
    columns: set[str],
    values: Floats,
    seed: int,
    conditions: Collection[Condition] = (),
) -> pd.DataFrame:
    schema = table.codec
    own = values[:, fields_of(columns, schema)]
    frame = part_of(schema, columns).decode(own, stream(seed), conditions)
    return table.preparation.finish(frame) if table.preparation else frame
