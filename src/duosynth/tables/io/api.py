"""The ways in and out for a table."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from duosynth.core.errors import OutputError, notify, require_extra
from duosynth.core.files import PathLike, check_new_file, new_file, user_path
from duosynth.recipe.model import Recipe, load_recipe
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.capping import cap_frame
from duosynth.tables.io.columns import Expectation
from duosynth.tables.io.formats.registry import (
    explaining_faults,
    extension,
    read_file,
    read_written,
    reader_of,
    unread_parts,
    writer_for,
)
from duosynth.tables.io.formats.urls import is_url, without_secrets
from duosynth.tables.io.frames import arrow_source, carrying, from_pandas, present
from duosynth.tables.io.layout import Layout, Table
from duosynth.tables.io.limits import check_excel_rows
from duosynth.tables.io.loading import check_not_empty, gather
from duosynth.tables.io.marks import with_marks
from duosynth.tables.io.matching import matched
from duosynth.tables.io.names import find_column

__all__ = [
    "TableSource",
    "check_destination",
    "describe_source",
    "find_column",
    "load_table",
    "present",
    "read_back",
    "read_table",
    "source_file",
    "unread_parts",
    "write_batches",
    "write_table",
]

TableSource = Any
"""A path, a database URL, or a pandas, Polars or Arrow frame."""

_WRITTEN_CELLS = 2_000_000
_CHOOSING_ROWS = {
    "query": ("a database", {"sql"}),
    "table": ("a database", {"sql", "frame"}),
    "sheet": ("a workbook", {"excel", "frame"}),
    "skip_rows": ("delimited text or a workbook", {"delimited", "excel", "frame"}),
}
"""What each option is for, and the readers that heed it. A frame may have been read with it."""


def read_table(source: TableSource, **options: Any) -> pd.DataFrame:
    """Read every row of a file or a database into a typed pandas frame.

    `options` are the keys of the recipe's `[read]` section, such as `separator` or `sheet`. The
    frame remembers how it was spelled, and so do samples of a model fitted on it.
    """
    table = load_table(source, load_recipe(read=options))
    return carrying(table.frame, table.layout)


def write_table(frame: Any, path: PathLike, *, force: bool = False) -> None:
    """Write a frame in the format that the extension names, or to a database `URL#table`."""
    if isinstance(frame, pd.DataFrame):
        table = from_pandas(frame, None, Expectation())
    else:
        source = arrow_source(frame)
        verbatim = ReadOptions(text=tuple(next(iter(source.batches)).column_names))
        table = gather(source, Recipe(read=verbatim), Expectation(), capped=False)
    check_destination(path, force=force, rows=len(table.frame))
    write_batches([table.frame], path, table.layout, force=force)


def load_table(
    source: TableSource,
    recipe: Recipe,
    *,
    capped: bool = False,
    like: Table | None = None,
    beside: Sequence[TableSource] = (),
) -> Table:
    """A source as a typed table.

    `capped` keeps only a uniform sample of each very large class. Which rows it keeps depends on
    the other rows, so it is not for a differentially private fit. `like` is a table whose
    columns this one should share: it settles what is ambiguous, and lends its names and types.
    `beside` are the other sources that the recipe's reading options may be meant for.
    """
    if not isinstance(source, Table):
        expected = Expectation() if like is None else Expectation.like(like)
        if like is None:
            _notify_of_ignored(recipe.read, [source, *beside])
        source = _load(source, recipe, expected, capped)
    return source if like is None else matched(source, like)


def read_back(
    path: Path, like: Table, recipe: Recipe, *, columns: Sequence[str], capped: bool = False
) -> Table:
    """A file that `write_batches` wrote from these columns of such a table. Nothing is guessed."""
    layout, dialect = like.layout, like.layout.dialect
    options = ReadOptions(
        separator="\t" if extension(path) == ".tsv" else dialect.separator,
        encoding=dialect.encoding,
        header=False,
        skip_rows=int(layout.header),
        max_class_rows=recipe.read.max_class_rows,
    )
    forms = {**layout.forms, **Expectation.like(like).forms}
    expected = Expectation(forms, (layout.usual_decimal(), layout.date_order or "ymd"))
    with explaining_faults(path, options):
        source = read_written(path, options)
        named = (batch.rename_columns(list(columns)) for batch in source.batches)
        source = replace(source, batches=named)
        return gather(source, recipe.model_copy(update={"read": options}), expected, capped=capped)


def _load(source: TableSource, recipe: Recipe, expected: Expectation, capped: bool) -> Table:
    options = recipe.read
    if isinstance(source, pd.DataFrame):
        check_not_empty(source.size)
        if any(source.index.names) or isinstance(source.index, pd.DatetimeIndex):
            notify("The frame's index is left out. Call reset_index() first to make it a column.")
        table = from_pandas(source, options, expected)
        table = cap_frame(table, recipe) if capped else table
    elif path := source_file(source):
        known = list(expected.forms)
        with explaining_faults(path, options):
            table = gather(read_file(path, options, known), recipe, expected, capped=capped)
    else:
        opened = _sql().read(source, options) if is_url(source) else arrow_source(source)
        table = gather(opened, recipe, expected, capped=capped)
    declared = options.model_dump(include={"decimal", "date_order"}, exclude_none=True)
    return replace(table, layout=table.layout.model_copy(update=declared))


def _notify_of_ignored(options: ReadOptions, sources: Sequence[TableSource]) -> None:
    """Otherwise rows that the user meant to leave out would be read in silence."""
    readers = {_reader(source) for source in sources if source is not None}
    for key, (use, heeding) in _CHOOSING_ROWS.items():
        if getattr(options, key) and not readers & heeding:
            notify(
                f"Ignored --{key.replace('_', '-')} (read.{key}): it is for {use}, so it chose no "
                f"rows of {describe_source(sources[0])}. Remove any unwanted ones beforehand."
            )


def _reader(source: TableSource) -> str:
    path = source_file(source)
    return reader_of(path) if path else "sql" if is_url(source) else "frame"


def source_file(source: TableSource) -> Path | None:
    """The file that a source names; None for a database or a frame."""
    named = isinstance(source, str | os.PathLike) and not is_url(source)
    return user_path(source) if named else None


def describe_source(source: TableSource) -> str:
    """A source or a destination in words that are safe to log: never with a password."""
    if is_url(source):
        return without_secrets(source)
    return str(source_file(source) or "a frame in memory")


def check_destination(destination: PathLike, *, force: bool, rows: int | None = None) -> None:
    """Refuse now, before any long work, what `write_batches` would refuse afterwards."""
    if is_url(destination):
        _sql().check_destination(destination, force=force)
        return
    path = user_path(destination)
    check_new_file(path, force=force)
    writer_for(path)
    if rows is not None and extension(path) == ".xlsx":
        check_excel_rows(rows)


def write_batches(
    batches: Iterable[pd.DataFrame], destination: PathLike, layout: Layout, *, force: bool
) -> None:
    """Stream frames that share their columns to one table, which appears whole or not at all."""
    batches = (with_marks(frame, layout) for frame in _bounded(batches))
    if is_url(destination):
        _sql().write(batches, destination, layout, force=force)
        return
    path = user_path(destination)
    write = writer_for(path)
    with new_file(path, force=force) as staged:
        write(batches, staged, layout)


def _bounded(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """At least one batch, and none whose text would be much larger than the frame itself."""
    frame = None
    for frame in batches:
        if frame.columns.empty:
            raise OutputError("There is nothing to write: the table has no columns.")
        step = max(_WRITTEN_CELLS // frame.shape[1], 1)
        for start in range(0, max(len(frame), 1), step):
            yield frame.iloc[start : start + step].reset_index(drop=True)
    if frame is None:
        raise OutputError("There is nothing to write: no rows were made.")


def _sql() -> ModuleType:
    require_extra("sql", "A database URL", "sqlalchemy")
    return import_module("duosynth.tables.io.formats.sql")
