"""Typed Arrow columns to the pandas columns that the rest of the product sees, and back."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from duosynth.core.errors import OutputError
from duosynth.tables.io.arrow_types import arrow_type, is_period, is_text, type_name
from duosynth.tables.io.cells.spellings import Clock, MomentSpelling, NumberSpelling, Spelling
from duosynth.tables.io.cells.writing import Speller
from duosynth.tables.io.layout import Form, Layout, family_of, plain_values
from duosynth.tables.io.values import nested_column

_DAY = pd.Timedelta(days=1)
_LONGEST_INTEGER, _WIDEST_DECIMAL = 18, 38


def from_arrow(name: str, column: pa.ChunkedArray) -> tuple[pd.Series, Form]:
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name == "arrow.uuid":
        words = [None if value is None else str(value) for value in column.to_pylist()]
        return from_arrow(name, pa.chunked_array([words], pa.string()))
    try:
        arrow_type(type_name(kind))
    except ValueError:
        raise nested_column(name) from None
    column, spelling = _plain(column)
    cells = column.to_pandas(types_mapper=_nullable if column.null_count else None)
    return cells, Form(family=family_of(cells), spelling=spelling, stored=type_name(kind))


def _plain(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Spelling | None]:
    kind = column.type
    if pa.types.is_decimal(kind):
        return _from_decimals(column)
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("us")), None
    if pa.types.is_time(kind):
        unit = "ns" if kind.unit == "ns" else "us"
        durations = column.cast(pa.time64(unit)).cast(pa.int64()).cast(pa.duration(unit))
        return durations, MomentSpelling(clock=Clock())
    if pa.types.is_null(kind):
        return column.cast(pa.float64()), None
    if pa.types.is_dictionary(kind):
        values = pa.large_string() if is_text(kind.value_type) else kind.value_type
        return column.cast(pa.dictionary(pa.int32(), values, kind.ordered)), None
    return column.cast(pa.large_string()) if is_text(kind) else column, None


def _from_decimals(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Spelling | None]:
    # Going through text gives the float nearest to each decimal, which a direct cast does not.
    text, scale = column.cast(pa.string()), column.type.scale
    if scale:
        return text.cast(pa.float64()), NumberSpelling(decimals=max(0, min(scale, 9)))
    too_long = (pc.max(pc.binary_length(text)).as_py() or 0) > _LONGEST_INTEGER
    return text if too_long else text.cast(pa.int64()), None


def _nullable(kind: pa.DataType) -> pd.api.extensions.ExtensionDtype | None:
    if is_period(kind):
        return kind.to_pandas_dtype()
    if pa.types.is_integer(kind):
        return pd.api.types.pandas_dtype(str(kind).replace("u", "U").replace("int", "Int"))
    return pd.BooleanDtype() if pa.types.is_boolean(kind) else None


def to_arrow(frame: pd.DataFrame, layout: Layout, speller: Speller) -> pa.Table:
    """The frame with the types that its columns had in the source."""
    columns = [to_arrow_column(name, cells, layout, speller) for name, cells in frame.items()]
    return pa.table(columns, names=list(frame.columns))


def to_arrow_column(name: str, cells: pd.Series, layout: Layout, speller: Speller) -> pa.Array:
    form = layout.form_of(name, cells)
    kind = form.stored_type
    if form.kept_as_text:
        text = speller.spell(name, cells)
        return (text if form.missing is None else text.fill_null(form.missing)).cast(kind)
    try:
        return _natural(cells) if kind is None else _cast_or_widened(cells, kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
        raise OutputError(
            f"Column {name!r} has a value that does not fit its type, {kind or cells.dtype}. "
            "Write to .csv, or give the column a wider type."
        ) from None


def _natural(cells: pd.Series) -> pa.Array:
    if cells.dtype == object or isinstance(cells.dtype, pd.SparseDtype):
        cells = plain_values(cells)
    if cells.dtype == object and family_of(cells) == "integer":  # past 64 bits
        return _natural(cells.astype("str")).cast(pa.decimal128(_WIDEST_DECIMAL))
    if isinstance(cells.dtype, pd.CategoricalDtype) and family_of(cells) == "text":
        cells = cells.cat.rename_categories(str)  # such as the intervals that `pd.cut` makes
    if family_of(cells) == "text" and not isinstance(cells.dtype, pd.CategoricalDtype):
        return pa.chunked_array(pa.array(cells.astype("str"))).combine_chunks().cast(pa.string())
    values = pa.chunked_array([pa.array(cells, from_pandas=True)]).combine_chunks()
    if pa.types.is_dictionary(kind := values.type):  # a later batch may have more categories
        return values.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    return values


def _cast_or_widened(cells: pd.Series, kind: pa.DataType) -> pa.Array:
    """Invented keys and sums can outgrow a narrow type."""
    try:
        return _cast(cells, kind)
    except pa.ArrowInvalid:
        if pa.types.is_decimal(kind):
            return _cast(cells, pa.decimal128(_WIDEST_DECIMAL, kind.scale))
        if pa.types.is_integer(kind) or pa.types.is_dictionary(kind):
            return _natural(cells)
        raise


def _cast(cells: pd.Series, kind: pa.DataType) -> pa.Array:
    if is_period(kind):
        return pa.array(cells) if isinstance(cells.dtype, pd.PeriodDtype) else _natural(cells)
    if pa.types.is_time(kind):
        durations = _natural(plain_values(cells) % _DAY).cast(pa.duration("ns"))
        return durations.cast(pa.int64()).cast(pa.time64("ns")).cast(kind, safe=False)
    values = _natural(cells)
    if pa.types.is_null(kind):
        return pa.nulls(len(values)) if values.null_count == len(values) else values
    if pa.types.is_decimal(kind) and pa.types.is_integer(values.type):
        return values.cast(pa.string()).cast(kind)
    if pa.types.is_decimal(kind) and pa.types.is_floating(values.type):
        # A direct cast would show the float's binary error: 12.34 as 12.339999999999999858.
        scale = max(kind.scale, min(38, 76 - kind.precision + kind.scale))
        digits = values.cast(pa.string()).cast(pa.decimal256(76, scale), safe=False)
        rounded = pc.round(digits, kind.scale).cast(pa.decimal256(kind.precision, kind.scale))
        return rounded.cast(pa.string()).cast(kind)  # straight to decimal32, Arrow gives zeros
    if pa.types.is_date(kind):
        dates = values.cast(kind)
        return dates if dates.cast(values.type).equals(values) else values
    if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(values.type):
        values = values.dictionary_encode()
    return values.cast(kind)
