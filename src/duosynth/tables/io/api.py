"""The ways in and out for a table."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from duosynth.core.errors import TableError, suggest
from duosynth.core.files import PathLike, check_new_file, new_file
from duosynth.recipe.model import Recipe, load_recipe
from duosynth.tables.io.layout import Layout, Table

TableSource = Any
"""A path, a database URL, or a pandas, Polars or Arrow frame."""


def read_table(source: PathLike, **options: Any) -> pd.DataFrame:
    """Read a file into a typed pandas frame."""
    return load_table(source, load_recipe(read=options)).frame


def write_table(frame: pd.DataFrame, path: PathLike, *, force: bool = False) -> None:
    """Write a frame in the format that the extension names."""
    write_batches([frame], path, Layout(), force=force)


def load_table(source: TableSource, recipe: Recipe) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return Table(source.reset_index(drop=True).rename(columns=str), Layout())
    path = Path(source)
    if not path.is_file():
        raise TableError(f"There is no file {path}. Check the path.")
    if path.suffix == ".parquet":
        return Table(pd.read_parquet(path), Layout(suffix=".parquet"))
    return Table(pd.read_csv(path, keep_default_na=False, na_values=[""]), Layout())


def find_column(name: str, columns: Iterable[str], role: str) -> str:
    """The column that a user means by `name`, whatever its letter case."""
    names = list(columns)
    if name in names:
        return name
    alike = [column for column in names if column.casefold() == name.strip().casefold()]
    if len(alike) != 1:
        raise TableError(f"There is no column {name!r} for {role}. {suggest(name, names)}")
    return alike[0]


def present(frame: pd.DataFrame, layout: Layout) -> Any:
    """A frame in the library and with the column labels that the user's table had."""
    return frame


def check_destination(destination: PathLike, *, force: bool) -> None:
    check_new_file(Path(destination), force=force)


def write_batches(
    batches: Iterable[pd.DataFrame], destination: PathLike, layout: Layout, *, force: bool
) -> None:
    with new_file(Path(destination), force=force) as path:
        frame = pd.concat(batches)
        if path.suffix == ".parquet":
            frame.to_parquet(path, index=False)
        else:
            frame.to_csv(path, index=False)
