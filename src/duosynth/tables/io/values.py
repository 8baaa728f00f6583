"""Python values, as Excel, JSON and database drivers give them, to Arrow columns."""

import datetime as dt
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from duosynth.core.errors import TableError
from duosynth.tables.io.cells.words import MISSING_MARKS

_Row = TypeVar("_Row")
_BATCH_CELLS = 500_000
NESTED = {list, tuple, set, dict, np.ndarray, bytes, bytearray, memoryview}
_PLAIN = {str, bool, int, float, Decimal, dt.date, dt.datetime, dt.time, dt.timedelta}


def in_batches(rows: Iterable[_Row], width: int) -> Iterator[list[_Row]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH_CELLS // max(width, 1))):
        yield batch


def table_of(
    names: Sequence[str], rows: Sequence[Sequence[Any]], missing: Collection[str] = ()
) -> pa.Table:
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return pa.table([column_of(n, values, missing) for n, values in columns], names=list(names))


def column_of(name: str, values: Sequence[Any], missing: Collection[str] = ()) -> pa.Array:
    """A typed column where the values agree on a type, and otherwise their text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & NESTED:
        raise nested_column(name)
    if float in kinds and len(kinds) > 1 and any(v != v for v in values):  # Python's JSON has NaN
        return column_of(name, [None if v != v else v for v in values], missing)
    if str in kinds and len(kinds) > 1 and _only_marks(values, missing):
        return column_of(name, [None if isinstance(v, str) else v for v in values])
    if kinds == {dt.date, dt.datetime}:
        midnight = dt.time()
        return pa.array(
            [dt.datetime.combine(v, midnight) if type(v) is dt.date else v for v in values]
        )
    if kinds == {int, float} or (len(kinds) <= 1 and kinds <= _PLAIN):
        try:
            return _roomy(pa.array(values, from_pandas=True))
        except (OverflowError, TypeError, pa.ArrowInvalid):
            pass  # numbers too long for any Arrow type keep their digits as text
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())


def _only_marks(values: Iterable[Any], missing: Collection[str]) -> bool:
    words = {value.strip() for value in values if isinstance(value, str)}
    return all(word in missing or word.lower() in MISSING_MARKS for word in words)


def _roomy(column: pa.Array) -> pa.Array:
    """Arrow fits a decimal type to the largest value, which the model file must not hint at."""
    if pa.types.is_decimal128(column.type):
        return column.cast(pa.decimal128(38, column.type.scale))
    return column


def as_text(value: Any) -> str:
    """A value as a spreadsheet would show it."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def nested_column(name: str) -> TableError:
    return TableError(
        f"Column {name!r} holds lists, records or bytes, and a cell must be one plain value. "
        "Flatten the column or drop it."
    )


def stacked(tables: Sequence[pa.Table], missing: Collection[str]) -> pa.Table:
    """Batches as one table, though later ones may bring new columns or wider types."""
    if all(table.schema.equals(tables[0].schema) for table in tables):
        return pa.concat_tables(tables)
    names = dict.fromkeys(name for table in tables for name in table.column_names)
    return pa.table({name: _stacked_column(name, tables, missing) for name in names})


def _stacked_column(
    name: str, tables: Sequence[pa.Table], missing: Collection[str]
) -> pa.ChunkedArray:
    parts = [
        table.select([name])
        if name in table.schema.names
        else pa.table({name: pa.nulls(len(table))})
        for table in tables
    ]
    texts = [part[name] for part in parts if part[name].type == pa.string()]
    typed = any(part[name].type not in (pa.string(), pa.null()) for part in parts)
    if typed and all(_only_marks(text.unique().to_pylist(), missing) for text in texts):
        # A batch that has nothing but marks must not turn the others' numbers into text.
        parts = [
            pa.table({name: pa.nulls(len(part))}) if part[name].type == pa.string() else part
            for part in parts
        ]
    try:
        return pa.concat_tables(parts, promote_options="permissive")[name]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        as_strings = pa.schema({name: pa.string()})
        return pa.concat_tables(part.cast(as_strings) for part in parts)[name]
