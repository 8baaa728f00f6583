"""Draw rows of one class, judging them by a few columns before the others are worked out."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from duosynth.core.seeds import derive, stream
from duosynth.synthesizer.model import Description, Model
from duosynth.tables.conditions import Mask
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.schema import Schema


def draw(
    model: Model,
    label: int,
    rows: int,
    seed: int,
    columns: Collection[str],
    choose: Callable[[pd.DataFrame], Codes],
    time_from: int | None = None,
) -> pd.DataFrame:
    """Of `rows` draws, those that `choose` picks when it is shown `columns`, in the output's form.

    A `--single` model may have fewer to show. `time_from` names a class that lends its times.
    """
    table = model.description
    shown = _tied_to(columns, table.codec)
    chosen = []

    def screen(values: Floats) -> Codes:
        if time_from is not None and table.periods:
            times = model.engine.sample(time_from, len(values), derive(seed, "times"))
            lent = _fields_of(_tied_to([table.periods.column], table.codec), table.codec)
            values = np.where(lent, times, values[: len(times)])
        frame = _decoded(table, shown, values, derive(seed, "shown"))
        kept = choose(frame)
        chosen.append(frame.take(kept).reset_index(drop=True))
        return kept

    values = model.engine.sample(label, rows, derive(seed, "values"))
    values = values[screen(values)]
    others = _decoded(table, set(table.columns) - shown, values, derive(seed, "others"))
    return pd.concat([*chosen, others], axis=1)


def peek(model: Model, label: int, rows: int, seed: int, columns: Collection[str]) -> pd.DataFrame:
    """Only these columns of `rows` draws, and any that rules tie to them."""
    seen = []

    def keep_none(frame: pd.DataFrame) -> Codes:
        seen.append(frame)
        return np.empty(0, np.int64)

    draw(model, label, rows, seed, columns, keep_none)
    return seen[0]


def _tied_to(columns: Collection[str], schema: Schema) -> set[str]:
    """These columns and all that rules link to them. Such a set decodes apart from the rest."""
    tied, links = set(columns), [{rule.target, *rule.sources()} for rule in schema.rules]
    while reached := [link for link in links if link & tied and link - tied]:
        tied.update(*reached)
    return tied


def _fields_of(columns: set[str], schema: Schema) -> Mask:
    return np.array([source in columns for source in schema.sources()])


def _decoded(table: Description, columns: set[str], values: Floats, seed: int) -> pd.DataFrame:
    schema = table.codec
    own = {
        "columns": tuple(column for column in schema.columns if column.name in columns),
        "rules": tuple(rule for rule in schema.rules if rule.target in columns),
    }
    frame = schema.model_copy(update=own).decode(
        values[:, _fields_of(columns, schema)], stream(seed)
    )
    return table.preparation.finish(frame) if table.preparation else frame
