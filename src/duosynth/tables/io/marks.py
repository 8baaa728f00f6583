"""Numbers, dates and categories that the user declared to mean "missing", such as -999."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from duosynth.tables.io.cells.writing import spell
from duosynth.tables.io.layout import Form, Layout, family_of
from duosynth.tables.matrix import Mask

_PADDED = re.compile(r"0(\d.*|\.0+)")
"""Such as 00000000 for no date, or 0.00 for no amount. Neither means every other column's 0."""


def marked(cells: pd.Series, mark: str) -> Mask:
    """The cells whose value is the mark's, however they were written."""
    if (value := _value(mark, cells)) is None:
        return np.zeros(len(cells), bool)
    return (cells == value).to_numpy(bool, na_value=False)


def without_marks(cells: pd.Series, form: Form, marks: Collection[str]) -> tuple[pd.Series, Form]:
    """The column with gaps for its marks, and a form that notes the commonest kind of gap."""
    found = {mark: rows for mark in marks if (rows := marked(cells, mark)).any()}
    if not found:
        return cells, form
    commonest = max(found, key=lambda mark: found[mark].sum())
    if found[commonest].sum() > cells.isna().sum():
        if not _is_typed(form):  # as the column spells it, so that it keeps one format
            commonest = spell(cells[found[commonest]][:1], form.spelling)[0].as_py()
        form = form.model_copy(update={"missing": commonest})
    cells = cells.convert_dtypes() if cells.dtype.kind in "iu" else cells
    return cells.mask(np.any(list(found.values()), axis=0)), form


def with_marks(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The frame with the marks of its typed columns back. Those of text return as it is spelled."""
    frame = frame.copy(deep=False)
    for name, cells in frame.items():
        mark = typed_mark(layout.form_of(name, cells))
        if mark is not None and (value := _value(mark, cells)) is not None:
            if isinstance(cells.dtype, pd.CategoricalDtype) and value not in cells.cat.categories:
                cells = cells.cat.add_categories([value])
            filled = cells.fillna(value)
            frame[name] = filled.astype(getattr(filled.dtype, "numpy_dtype", filled.dtype))
    return frame


def typed_mark(form: Form) -> str | None:
    """The mark that is written as a value of the column's own type, and not as text."""
    return form.missing if _is_typed(form) else None


def _is_typed(form: Form) -> bool:
    return form.stored is not None and not form.kept_as_text


def _value(mark: str, cells: pd.Series) -> Any:
    """What the mark stands for in such a column, or None if it cannot be one of its values."""
    family = family_of(cells)
    number = np.nan if _PADDED.fullmatch(mark) else pd.to_numeric(mark, errors="coerce")
    if family in ("integer", "number") and pd.notna(number):
        return int(number) if float(number).is_integer() and abs(number) < 2**64 else float(number)
    if family == "timestamp" and re.match(r"\d{4}-\d\d-\d\d", mark):
        moment = pd.to_datetime(mark, format="ISO8601", errors="coerce")
        zone = getattr(cells.dtype, "tz", None)
        return moment if moment.tz else moment.tz_localize(zone, "NaT", "NaT")
    return mark if family == "text" else None
