"""Read and write Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from duosynth.core.errors import OutputError, listed, notify
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.arrow import to_arrow
from duosynth.tables.io.arrow_types import period_type
from duosynth.tables.io.cells.writing import Speller
from duosynth.tables.io.formats.range_index import RangeIndex
from duosynth.tables.io.formats.source import Source
from duosynth.tables.io.layout import Layout
from duosynth.tables.io.names import check_names

_BATCH_CELLS = 2_000_000
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
"""pandas and Dask save one as a column, which is no part of the table."""


def read(path: Path, options: ReadOptions, known: Sequence[str]) -> Source:
    [schema] = schemas_of([path])
    return Source(batches_of(path, schema.names), layout_of(schema), "strict")


def unread_parts(path: Path) -> list[str]:
    """Row numbers are no such part: pandas saves them with any frame that was shuffled."""
    with _opened(path) as file:
        index = [field for field in file.schema_arrow if field.name.startswith(_UNNAMED_INDEX)]
    return [] if all(pa.types.is_integer(field.type) for field in index) else ["an unnamed index"]


def schemas_of(paths: Sequence[Path]) -> list[pa.Schema]:
    """The columns of each part of one table. A range index is one if every part has its values."""
    stored, indexed, noted = [], [], set()
    for path in paths:
        with _opened(path) as file:
            schema, rows = file.schema_arrow, file.metadata.num_rows
        stored.append(_named_columns(schema))
        if (index := RangeIndex.noted_in(schema)) and not index.name.startswith(_UNNAMED_INDEX):
            noted.add(index.name)
            schema = index.added_to(schema) if len(index.values) == rows else schema
        indexed.append(_named_columns(schema))
    if all(noted <= set(schema.names) for schema in indexed):
        return indexed
    notify(
        f"The index {listed(sorted(noted))} is left out: pandas saved it as a range, which does "
        "not match these rows. Save the table again with to_parquet(index=True)."
    )
    return stored


def _named_columns(schema: pa.Schema) -> pa.Schema:
    fields = [field for field in schema if not field.name.startswith(_UNNAMED_INDEX)]
    check_names([field.name for field in fields])
    return pa.schema(fields, schema.metadata)


def layout_of(schema: pa.Schema) -> Layout:
    noted = (schema.pandas_metadata or {}).get("index_columns", ())
    return Layout(suffix=".parquet", index=tuple(name for name in noted if name in schema.names))


def batches_of(path: Path, names: list[str]) -> Iterator[pa.Table]:
    with _opened(path) as file:
        index, done = RangeIndex.noted_in(file.schema_arrow), 0
        for batch in file.iter_batches(_BATCH_CELLS // max(len(names), 1), use_threads=False):
            if index and index.name in names:
                batch = batch.append_column(index.name, index.column(done, len(batch)))
            done += len(batch)
            yield pa.Table.from_batches([batch]).select(names).replace_schema_metadata()


def _opened(path: Path) -> pq.ParquetFile:
    period_type("period[D]")  # so that periods of any length are known for what they are
    # In nanoseconds, Spark's INT96 timestamps would wrap round: 9999-12-31 would fall in 1816.
    return pq.ParquetFile(
        path, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit="us"
    )


def write(batches: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
    speller, frames = Speller(layout), iter(batches)
    first = next(frames)
    tables = (to_arrow(frame, layout, speller) for frame in chain([first], frames))
    opening = next(tables)
    _write_as(opening.schema, chain([opening], tables), path, first.iloc[:0], layout.index)


def _write_as(
    schema: pa.Schema,
    tables: Iterator[pa.Table],
    path: Path,
    head: pd.DataFrame,
    index: Sequence[str],
) -> None:
    """A file has one schema, so it is begun again when a key or a sum outgrows its type."""
    noted = schema.with_metadata(_pandas_note(head, schema, index))
    with pq.ParquetWriter(path, noted) as writer:
        for table in tables:
            try:
                writer.write_table(table.cast(noted))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                break
        else:
            return
    wider = _wider(schema, table.schema)
    grown = {
        new.name: "Int64"
        for old, new in zip(schema, wider, strict=True)
        if old.type != new.type == pa.int64()
    }
    with (
        TemporaryDirectory(dir=path.parent) as aside,
        _opened(path.rename(Path(aside, path.name))) as begun,
    ):
        written = (_encoded_as(wider, begun.read_row_group(n)) for n in range(begun.num_row_groups))
        _write_as(wider, chain(written, [table], tables), path, head.astype(grown), index)


def _wider(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        if (both := pa.unify_schemas([schema, other], promote_options="permissive")) != schema:
            return both
    raise OutputError(
        "A column changed its type from one batch of rows to the next, which Parquet cannot hold. "
        "Write to .csv."
    )


def _encoded_as(schema: pa.Schema, table: pa.Table) -> pa.Table:
    """Parquet gives back a dictionary only of text, and Arrow casts no other values to one."""
    columns = [
        column.dictionary_encode() if pa.types.is_dictionary(field.type) else column
        for field, column in zip(schema, table.columns, strict=True)
    ]
    return pa.table(columns, names=schema.names)


def _pandas_note(
    frame: pd.DataFrame, schema: pa.Schema, index: Sequence[str]
) -> dict[bytes, bytes]:
    """What makes pandas restore the index, and integers and booleans that have gaps."""
    nullable = [
        name
        for name, cells in frame.items()
        if isinstance(cells.array, pd.arrays.IntegerArray | pd.arrays.BooleanArray)
        and schema.field(name).type == pa.from_numpy_dtype(cells.dtype.numpy_dtype)
    ]
    index = [name for name in index if name in frame]
    noted = frame[list(dict.fromkeys([*nullable, *index]))].iloc[:0]
    if index:
        return pa.Schema.from_pandas(noted.set_index(index), preserve_index=True).metadata
    return pa.Schema.from_pandas(noted, preserve_index=False).metadata if nullable else {}
