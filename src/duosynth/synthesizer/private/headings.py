"""All that is taken from the table without noise: its format, and its columns' names and types.

The guarantee's list of what is public describes this module, and must change with it.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from duosynth.recipe.columns import ColumnOptions
from duosynth.recipe.model import Recipe
from duosynth.tables.io.layout import Layout, Table, family_of
from duosynth.tables.kinds.detect import declared_columns
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.storage import Storage

PUBLIC = (
    "the columns' names and order",
    "each column's type (number, timestamp and its time zone, duration, true or false, or text; "
    "in a frame or a Parquet file, its dtype)",
    "the file format",
    "everything in the recipe",
)
_OBJECTS = {"integer": "Int64", "number": "float64"}


@dataclass(frozen=True)
class Heading:
    name: str
    storage: Storage
    options: ColumnOptions
    loose: bool = False
    """Whether the reader chose the exact dtype by the cells, so that it must be chosen again."""
    order: tuple[Any, ...] = ()
    """An ordered categorical's order. It sorts the categories found, and adds none."""

    @property
    def named_as_key(self) -> bool:
        blank = Profile(pd.Series(name=self.name, dtype=object), self.options)
        return blank.named("id", slice(-1, None)) or blank.words[:1] == ["id"]

    def whole(self, whole: bool) -> Self:
        """This heading, once it is known whether its numbers are whole."""
        if whole and self.loose and self.storage.holds == "numbers":
            return replace(self, storage=Storage(dtype="int64"))
        return self


def public_part(table: Table, recipe: Recipe) -> tuple[dict[str, Heading], Layout]:
    layout = table.layout.public()
    untyped = layout.library == "pandas" and layout.suffix != ".parquet"
    loose = {name for name, form in layout.forms.items() if untyped and form.dtype is None}
    declared = declared_columns(recipe, table.frame.columns)
    headings = {
        name: _heading(name, cells, declared.get(name, ColumnOptions()), name in loose)
        for name, cells in table.frame.items()
    }
    forms = {name: form for name, form in layout.forms.items() if name not in loose}
    return headings, layout.model_copy(update={"forms": forms})


def _heading(name: str, cells: pd.Series, options: ColumnOptions, loose: bool) -> Heading:
    storage = Storage.of(cells.iloc[:0])
    if storage.categorical:
        order = tuple(cells.cat.categories) if cells.cat.ordered else ()
        return Heading(name, storage, options, order=order)
    if cells.dtype == object:
        storage = storage.model_copy(update={"inside": _OBJECTS.get(family_of(cells))})
    elif loose:
        storage = Storage(dtype=_loosened(cells.dtype))
    return Heading(name, storage, options, loose)


def _loosened(dtype: Any) -> str:
    """The dtype without what one cell can decide: a fraction, a gap, a nanosecond."""
    if dtype.kind == "M":
        zone = getattr(dtype, "tz", None)
        return "datetime64[us]" if zone is None else str(pd.DatetimeTZDtype("us", zone))
    return {"i": "float64", "u": "float64", "b": "bool"}.get(dtype.kind, str(dtype))
