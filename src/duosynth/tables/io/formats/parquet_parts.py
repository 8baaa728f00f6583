"""Read a folder of Parquet parts, as Spark, Hive and warehouses export one table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds

from duosynth.core.errors import TableError
from duosynth.core.files import files_in
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.formats import parquet
from duosynth.tables.io.formats.source import Source

_LOGS = ("_delta_log", ".hoodie")


def read(folder: Path, options: ReadOptions, known: Sequence[str]) -> Source:
    if any((folder / log).exists() for log in _LOGS):
        raise TableError(
            f"{folder} is a Delta or Hudi table, whose parts also hold old and deleted rows. "
            "Export it as plain Parquet."
        )
    if not (all(map(_is_parquet, files_in(folder))) and (paths := list(files_in(folder)))):
        raise TableError(f"{folder} is a folder, but not of Parquet parts alone. Give one file.")
    parts = ds.dataset(list(map(str, paths)), partitioning="hive", partition_base_dir=str(folder))
    own = _shared_schema(paths, folder)
    keys = [field for field in parts.partitioning.schema if field.name not in own.names]
    return Source(_batches(parts, own, keys), parquet.layout_of(own), "strict")


def _is_parquet(path: Path) -> bool:
    """Hive and Athena give a part no extension."""
    return path.suffix.lower() in ("", ".parquet", ".pq", ".parq")


def _shared_schema(paths: list[Path], folder: Path) -> pa.Schema:
    """A part that has only blanks in a column, or only whole numbers, may give it another type."""
    schemas = list(map(parquet.schema_of, paths))
    if len({frozenset(schema.names) for schema in schemas}) == 1:
        with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
            return pa.unify_schemas(schemas, promote_options="permissive")
    raise TableError(
        f"The parts in {folder} differ in their columns or types. Export the table again, "
        "or give one file."
    )


def _batches(parts: ds.Dataset, own: pa.Schema, keys: list[pa.Field]) -> Iterator[pa.Table]:
    """The `keys` are the columns that subfolders name, as in `month=3`."""
    for part in parts.get_fragments():
        values = ds.get_partition_keys(part.partition_expression)
        for batch in parquet.batches_of(Path(part.path), own.names):
            batch = batch.cast(own.remove_metadata())
            for key in keys:
                cells = pa.repeat(pa.scalar(values.get(key.name), key.type), len(batch))
                batch = batch.append_column(key.name, cells)
            yield batch
