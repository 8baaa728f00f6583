"""Read and write Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from duosynth.core.errors import OutputError
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.arrow import to_arrow
from duosynth.tables.io.cells.writing import Speller
from duosynth.tables.io.formats.source import Source
from duosynth.tables.io.layout import Layout
from duosynth.tables.io.names import check_names

_BATCH_CELLS = 2_000_000


def read(path: Path, options: ReadOptions, known: Sequence[str]) -> Source:
    return Source(_batches(path), Layout(suffix=".parquet"), "strict")


def _batches(path: Path) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
        # pandas saves a frame's unnamed index as a column, which is no part of the table.
        names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
        check_names(names)
        for batch in file.iter_batches(_BATCH_CELLS // max(len(names), 1), use_threads=False):
            yield pa.Table.from_batches([batch]).select(names).replace_schema_metadata()


def write(batches: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
    speller, frames = Speller(layout), iter(batches)
    first = next(frames)
    tables = (to_arrow(frame, layout, speller) for frame in chain([first], frames))
    opening = next(tables)
    schema = opening.schema.with_metadata(_pandas_dtypes(first, opening.schema))
    with pq.ParquetWriter(path, schema) as writer:
        for table in chain([opening], tables):
            try:
                writer.write_table(table.cast(schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise OutputError(
                    "A column changed its type from one batch of rows to the next, which Parquet "
                    "cannot hold. Write to .csv."
                ) from None


def _pandas_dtypes(frame: pd.DataFrame, schema: pa.Schema) -> dict[bytes, bytes]:
    """The note that makes pandas read integers and booleans with gaps back as what they are."""
    nullable = [
        name
        for name, cells in frame.items()
        if isinstance(cells.array, pd.arrays.IntegerArray | pd.arrays.BooleanArray)
        and schema.field(name).type == pa.from_numpy_dtype(cells.dtype.numpy_dtype)
    ]
    if not nullable:
        return {}
    return pa.Schema.from_pandas(frame[nullable].iloc[:0], preserve_index=False).metadata
