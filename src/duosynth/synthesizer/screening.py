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


def draw(
    model: Model,
    label: int,
    rows: int,
    seed: int,
    columns: Collection[str],
    conditions: Collection[Condition] = (),
    time_from: int | None = None,
) -> Draws:
    """A `--single` model may give fewer rows. `time_from` is a class that lends its times."""
    table, schema = model.description, model.description.codec
    values = model.engine.sample(label, rows, derive(seed, "values"))
    if time_from is not None and table.periods:
        times = model.engine.sample(time_from, len(values), derive(seed, "times"))
        lent = fields_of(tied_to([table.periods.column], schema), schema)
        values = np.where(lent, times, values[: len(times)])
    values = steered(values, conditions, schema, seed)
    shown = _decoded(table, tied_to(columns, schema), values, derive(seed, "shown"), conditions)
    return Draws(shown, table, values, seed)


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
