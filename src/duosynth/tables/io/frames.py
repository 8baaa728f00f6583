"""pandas, Polars and Arrow frames in, and the same kind of frame out."""

import datetime as dt
import math
from collections.abc import Hashable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from duosynth.core.errors import TableError, notify
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.arrow import from_arrow, to_arrow, to_arrow_column
from duosynth.tables.io.arrow_types import is_text
from duosynth.tables.io.cells.writing import Speller
from duosynth.tables.io.columns import ColumnTyper, Expectation, Typed
from duosynth.tables.io.formats.source import Source
from duosynth.tables.io.layout import DateLabel, Form, Layout, Table, plain_values
from duosynth.tables.io.marks import marked, with_marks
from duosynth.tables.io.names import check_names
from duosynth.tables.io.values import NESTED, column_of, nested_column

_LAYOUT_KEY = "duosynth.layout"
"""Where a pandas frame carries the layout of the file that it was read from."""


def arrow_source(frame: Any) -> Source:
    """A Polars frame, or anything else that can hand over its rows as Arrow."""
    polars = type(frame).__module__.partition(".")[0] == "polars"
    if polars and hasattr(frame, "collect"):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__") or not hasattr(frame, "schema"):
        raise TableError(
            f"Cannot read a table from a {type(frame).__name__}. Pass a path, a database URL, "
            "or a pandas, Polars or Arrow frame."
        )
    table = frame.to_arrow() if polars else pa.table(frame)
    check_names(table.column_names)
    return Source([table], Layout(library="polars" if polars else "arrow"), "strict")


def from_pandas(frame: pd.DataFrame, options: ReadOptions | None, expected: Expectation) -> Table:
    """Dates and decimals held as objects become typed, and with `options`, dates held as text."""
    names = [_name(label) for label in frame.columns]
    check_names(names)
    labels = {n: _stored(x) for n, x in zip(names, frame.columns, strict=True) if x != n}
    layout = _carried(frame)
    frame = frame.set_axis(names, axis="columns").reset_index(drop=True)
    frame.attrs = {}
    forms = {name: form for name, form in layout.forms.items() if name in frame}
    for name, (cells, form) in _converted(frame, options, expected).items():
        frame[name], forms[name] = cells, form
    blank = {name: "" for name in names if layout.labels.get(name) == ""}
    return Table(frame, layout.model_copy(update={"forms": forms, "labels": blank | labels}))


def _converted(frame: pd.DataFrame, options: ReadOptions | None, expected: Expectation) -> Typed:
    typer = ColumnTyper(frame.columns, options or ReadOptions(), "strict", expected)
    typed: Typed = {}
    texts = {}
    for name, cells in frame.items():
        column = _needing_conversion(name, cells)
        # Arrow cannot take rows from a view of strings.
        if column is not None and (not is_text(column.type) or column.type == pa.string_view()):
            typed[name] = from_arrow(name, column)
        elif column is not None and options is not None:
            texts[name] = column
            continue
        elif options is not None and _mixes_dates_and_text(cells):
            notify(
                f"Column {name!r} holds dates among other values, so it is read as text, and may "
                "come back as meaningless codes. Convert it with pandas.to_datetime first."
            )
        # A gap would change such a column's dtype, which samples must keep.
        values = typed[name][0] if name in typed else cells
        if options and any(marked(plain_values(values), mark).any() for mark in options.missing):
            notify(
                f"Column {name!r} holds a value that read.missing names, but in a pandas frame "
                "that applies only to text. Put NaN in those cells first."
            )
    typed |= {
        name: (cells, form)
        for name, (cells, form) in typer.typed(texts.items()).items()
        if form.family != "text" or form.missing is not None
    }
    return {
        name: (cells, form.model_copy(update={"dtype": _dtype_name(frame[name].dtype)}))
        for name, (cells, form) in typed.items()
    }


def _needing_conversion(name: str, cells: pd.Series) -> pa.ChunkedArray | None:
    if isinstance(cells.dtype, pd.ArrowDtype):
        kind = cells.dtype.pyarrow_dtype
        tests = (pa.types.is_date, pa.types.is_time, pa.types.is_decimal, pa.types.is_nested)
        # Left as a dictionary, a column of keys would not be seen to hold any.
        coded = pa.types.is_dictionary(kind) and _may_hold_keys(kind.value_type)
        wrapped = isinstance(kind, pa.BaseExtensionType)
        if not (is_text(kind) or coded or wrapped or any(test(kind) for test in tests)):
            return None
    elif cells.dtype == object:
        held = pd.api.types.infer_dtype(cells)
        if held in ("mixed", "mixed-integer", "bytes") and set(map(type, cells)) & NESTED:
            raise nested_column(name)
        if held in ("date", "time", "decimal"):
            return pa.chunked_array([column_of(name, cells.where(cells.notna(), None).tolist())])
        if held != "string":
            return None
    elif not isinstance(cells.dtype, pd.StringDtype):
        return None
    column = pa.array(cells, from_pandas=True)
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _mixes_dates_and_text(cells: pd.Series) -> bool:
    if cells.dtype != object or not pd.api.types.infer_dtype(cells).startswith("mixed"):
        return False
    return bool(cells.dropna().map(lambda cell: isinstance(cell, dt.date)).mean() > 0.5)


def _may_hold_keys(kind: pa.DataType) -> bool:
    return is_text(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _dtype_name(dtype: Any) -> str:
    if isinstance(dtype, pd.ArrowDtype):
        return "arrow"
    return "string[python]" if dtype == pd.StringDtype("python") else str(dtype)


def _name(label: Hashable) -> str:
    return str(tuple(map(_plain, label)) if isinstance(label, tuple) else label)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _stored(label: Any) -> Any:
    """A column label as JSON can hold it. One of any other type comes back as its text."""
    if isinstance(label, tuple):
        return tuple(str(part) if isinstance(part, tuple) else _stored(part) for part in label)
    label = _plain(label)
    if isinstance(label, dt.datetime):
        return DateLabel(at=label)
    if isinstance(label, float) and not math.isfinite(label):
        return None if math.isnan(label) else str(label)
    return label if isinstance(label, bool | int | float | str | None) else str(label)


def _restored(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_restored, label))
    return pd.Timestamp(label.at) if isinstance(label, DateLabel) else label


def _carried(frame: pd.DataFrame) -> Layout:
    try:
        return Layout.model_validate_json(frame.attrs.get(_LAYOUT_KEY, "{}"))
    except ValidationError:
        notify("The frame's note of how its file was spelled is not valid, and was ignored.")
        return Layout()


def carrying(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The frame, with a note of its layout from which `write_table` gives the same form back."""
    forms = {name: form for name, form in layout.forms.items() if form.dtype is None}
    note = layout.model_copy(update={"forms": forms, "library": "pandas"})
    frame = frame.copy(deep=False)
    if forms:
        frame.attrs[_LAYOUT_KEY] = note.model_dump_json()
    return frame


def present(frame: pd.DataFrame, layout: Layout) -> Any:
    """A frame in the library, and with the column labels and dtypes, that the user's table had."""
    speller = Speller(layout)
    if layout.library != "pandas":
        table = to_arrow(with_marks(frame, layout), layout, speller)
        return table if layout.library == "arrow" else _as_polars(table)
    frame = carrying(frame, layout)
    for name, cells in frame.items():
        if (form := layout.form_of(name, cells)).dtype is not None:
            column = to_arrow_column(name, cells, layout, speller)
            frame[name] = _as_it_came(column, form).set_axis(frame.index)
    labels = {name: label for name, label in layout.labels.items() if label != ""}
    if labels:
        frame.columns = pd.Index([_restored(labels.get(name, name)) for name in frame.columns])
    return frame


def _as_it_came(column: pa.Array, form: Form) -> pd.Series:
    if form.dtype == "object":
        return pd.Series(column.to_pylist(), dtype=object)
    return pd.Series(
        column, dtype=pd.ArrowDtype(column.type) if form.dtype == "arrow" else form.dtype
    )


def _as_polars(table: pa.Table) -> Any:
    try:
        polars = import_module("polars")
    except ModuleNotFoundError:
        notify("The model was fitted on a Polars frame. Without Polars, it gives Arrow tables.")
        return table
    enums = {
        field.name: polars.Enum(table[field.name].combine_chunks().dictionary.to_pylist())
        for field in table.schema
        if pa.types.is_dictionary(field.type) and field.type.ordered
    }
    return polars.from_arrow(table).cast(enums)
