"""What a classifier of the output sees: an engine's fields, and what rules make of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Matrix
from duosynth.tables.schema import Schema


def with_made_columns(
    schema: Schema, drawn: Matrix, rng: np.random.Generator, frame: pd.DataFrame | None = None
) -> Matrix:
    """The engine's fields, then those of each column that a rule makes, or that `frame` holds."""
    if not (made := [schema.column(name) for name in schema.makers()]):
        return drawn
    frame = schema.decode(drawn.values, rng) if frame is None else frame
    fields = (*drawn.fields, *(field for column in made for field in column.fields()))
    values = np.hstack([drawn.values, *(column.encode(frame[column.name], rng) for column in made)])
    return replace(drawn, fields=fields, values=values)


def columns_behind(schema: Schema) -> list[tuple[str, ...]]:
    """For each of those fields, the columns that it takes: a gap is lost with either end."""
    makers = schema.makers()
    drawn = [(n, *makers[n].sources()) if n in makers else (n,) for n in schema.sources()]
    return [*drawn, *((name,) for name in makers for _ in schema.column(name).fields())]
