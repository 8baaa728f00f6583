"""Gather a source's batches into one typed table."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa

from duosynth.core.errors import TableError
from duosynth.core.progress import progress
from duosynth.recipe.model import Recipe
from duosynth.tables.io.capping import cap_batches, with_totals
from duosynth.tables.io.columns import ColumnTyper, Expectation
from duosynth.tables.io.formats.grid import blank_rows
from duosynth.tables.io.formats.source import Source
from duosynth.tables.io.layout import Table
from duosynth.tables.io.values import stacked


def gather(source: Source, recipe: Recipe, expected: Expectation, *, capped: bool) -> Table:
    batches = _counted(source.batches)
    held, kept = cap_batches(batches, recipe) if capped else (list(batches), None)
    check_not_empty(sum(map(len, held)))
    whole = stacked(held, recipe.read.missing)
    unnamed = source.layout.labels
    # A separator at the end of each line makes a column that has neither a name nor a value.
    columns = {
        name: column
        for name, column in zip(whole.column_names, whole.columns, strict=True)
        if name not in unnamed or not blank_rows([column]).all()
    }
    del held, whole  # so that each column's text is freed as soon as it has been typed
    names = list(columns)
    typer = _typer(source, names, recipe, expected)
    in_turn = ((name, columns.pop(name)) for name in names)
    typed = typer.typed(in_turn, None if kept is None else kept.rows)
    frame = pd.DataFrame({name: typed[name][0] for name in names}, copy=False)
    forms = {name: typed[name][1] for name in names}
    table = Table(frame, source.layout.model_copy(update={"forms": forms}))
    return table if kept is None else with_totals(table, kept, recipe)


def check_not_empty(rows: int) -> None:
    if not rows:
        raise TableError("The table is empty: it has no rows. Give one that has.")


def _counted(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    with progress("Reading") as advance:
        for batch in batches:
            if len(batch) and batch.num_columns:
                yield batch
            advance(len(batch))


def _typer(source: Source, names: list[str], recipe: Recipe, expected: Expectation) -> ColumnTyper:
    # Where commas are decimal marks, spreadsheets part the cells with something else.
    by_commas = source.layout.suffix != ".xlsx" and source.layout.dialect.separator == ","
    return ColumnTyper(
        names,
        recipe.read,
        source.typing,
        expected,
        plain_text=source.plain_text,
        prefers_point=by_commas,
        target=recipe.target,
    )
