"""Read a folder of Parquet parts, as Spark, Hive and warehouses export one table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from duosynth.core.errors import TableError
from duosynth.core.files import files_in
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.formats import parquet
from duosynth.tables.io.formats.source import Source

_LOGS = ("_delta_log", ".hoodie")
_BLANK = "__HIVE_DEFAULT_PARTITION__"


def read(folder: Path, options: ReadOptions, known: Sequence[str]) -> Source:
    if any((folder / log).exists() for log in _LOGS):
        raise TableError(
            f"{folder} is a Delta or Hudi table, whose parts also hold old and deleted rows. "
            "Export it as plain Parquet."
        )
    if other := next((path for path in files_in(folder) if not _is_parquet(path)), None):
        raise TableError(
            f"{folder} is a folder, but not of Parquet parts alone: it holds {other.name!r}. "
            "Give one file, or move that away."
        )
    if not (paths := list(files_in(folder))):
        raise TableError(f"{folder} is a folder with no parts. Give one file.")
    own = _shared_schema(paths, folder)
    keys = _partition_keys([path.relative_to(folder) for path in paths], own.names)
    return Source(_batches(paths, own, keys), parquet.layout_of(own), "strict")


def _is_parquet(path: Path) -> bool:
    """By its first bytes, since Hive and Athena give a part no extension."""
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _shared_schema(paths: list[Path], folder: Path) -> pa.Schema:
    """A part that has only blanks in a column, or only whole numbers, may give it another type."""
    schemas = parquet.schemas_of(paths)
    if len({frozenset(schema.names) for schema in schemas}) == 1:
        with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
            return pa.unify_schemas(schemas, promote_options="permissive")
    raise TableError(
        f"The parts in {folder} differ in their columns or types. Export the table again, "
        "or give one file."
    )


def _partition_keys(paths: list[Path], taken: list[str]) -> dict[str, pa.Array]:
    """The columns that subfolders name, as in `month=3`, with a value for each part."""
    pairs = ([name.split("=", 1) for name in path.parent.parts if "=" in name] for path in paths)
    said = [{unquote(key): unquote(value) for key, value in each} for each in pairs]
    keys = {}
    for name in dict.fromkeys(key for each in said for key in each if key not in taken):
        texts = pa.array(
            [None if (v := each.get(name)) == _BLANK else v for each in said], "string"
        )
        keys[name] = texts
        if not any("x" in text.lower() for text in texts.drop_null().to_pylist()):  # as in 0x1A
            with suppress(pa.ArrowInvalid):
                keys[name] = texts.cast(pa.int64())
    return keys


def _batches(paths: list[Path], own: pa.Schema, keys: dict[str, pa.Array]) -> Iterator[pa.Table]:
    for at, path in enumerate(paths):
        for batch in parquet.batches_of(path, own.names):
            batch = batch.cast(own.remove_metadata())
            for name, values in keys.items():
                batch = batch.append_column(name, pa.repeat(values[at], len(batch)))
            yield batch
