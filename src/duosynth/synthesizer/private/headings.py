"""All that is taken from the table without noise: its format, and its columns' names and types.

The reader lets one cell decide more than that: a gap makes integers nullable, and an empty cell
turns every `?` into a label. Such choices are undone here. The guarantee's list of what is public
describes this module, and must change with it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from duosynth.recipe.columns import ColumnOptions
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.private.views import Labels
from duosynth.tables.io.cells.parsing import MISSING_AMONG_TEXT
from duosynth.tables.io.layout import Form, Layout, Table, family_of
from duosynth.tables.io.names import folded
from duosynth.tables.kinds.detect import declared_columns
from duosynth.tables.kinds.identity import judge_identity
from duosynth.tables.kinds.naming import names_a_role, names_people, say_whose, suggests, words_of
from duosynth.tables.kinds.number import NumberColumn
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.time_numbers import TimeUnit
from duosynth.tables.protection import CROWD
from duosynth.tables.rules.syntax import mentions

PUBLIC = (
    "the columns' names and order, and an Excel sheet's name",
    "each column's type (number, timestamp and its time zone, duration, true or false, or text), "
    "and any dtype that the source gives it",
    "the file's format, with the decimal mark and the date order that it is read by",
    "everything in the recipe",
)
_LOOSE_DTYPES = {"integer": "float64", "number": "float64", "boolean": "bool", "text": "str"}
_ANY_NUMBERS = np.repeat(np.arange(1, 2001) * 10**4 + 10**6, CROWD)
"""They tell nothing themselves, so the open path judges them by their column's name alone."""


@dataclass(frozen=True)
class Heading:
    name: str
    storage: Storage
    options: ColumnOptions
    loose: bool = False
    """Whether the cells decided the exact dtype, so that it must be chosen again."""
    order: tuple[Any, ...] = ()
    """An ordered categorical's order. It sorts the categories found, and adds none."""
    marks: tuple[str, ...] = ()
    """The gaps of loose text. The reader skips them if a frame has one number among its words."""
    reckoned: bool = False
    """Whether the recipe computes with it or compares it."""
    needed: bool = False
    """Whether the recipe asks anything of it that an identifier cannot do."""
    clock: bool | None = False
    """Whether its durations are times of day. None for text, whose spelling is not public."""

    def named(self, hint: str, where: slice = slice(None)) -> bool:
        return suggests(hint, words_of(self.name)[where])

    @property
    def keys_by_name(self) -> bool:
        """As `cc_num`, `card` and `home_phone` would be in the open, with many numbers."""
        return judge_identity(self._stand_in()).accepted

    @property
    def codes_by_name(self) -> bool:
        """As `zip` and `mcc` are, but not `customer_code`."""
        return not (NumberColumn.judge(self._stand_in()).accepted or self.keys_by_name)

    def _stand_in(self) -> Profile:
        return Profile(pd.Series(_ANY_NUMBERS, name=self.name), ColumnOptions())

    @property
    def named_as_key(self) -> bool:
        """As `order_id`, `policy_no` and `surname` are, if they have many values."""
        words = words_of(self.name)
        people = self.storage.holds == "labels" and (names_people(words) or names_a_role(words))
        return suggests("id", words[-1:]) or words[:1] == ["id"] or self.numbers_somebody or people

    @property
    def numbers_somebody(self) -> bool:
        """As `account_number` does, though `device_num` may be a count."""
        words = words_of(self.name)
        numbered = any(suggests(hint, words[-1:]) for hint in ("count", "serial"))
        held = any(suggests(hint, words[-2:-1]) for hint in ("entity", "file"))
        return numbered and held and say_whose(words[:-2])

    @property
    def names_somebody(self) -> bool:
        """As `customer_id` does, however few its values, but not `has_customer_id`."""
        words = words_of(self.name)
        return words[-1:] == ["id"] and suggests("entity", words[-2:-1]) and say_whose(words[:-2])

    @property
    def is_flag(self) -> bool:
        return self.storage.dtype.startswith("bool")

    def timed(self, unit: TimeUnit) -> Self:
        """This heading, once its numbers are known to be times."""
        storage = self.whole(True).storage
        return replace(self, storage=storage.model_copy(update={"time_unit": unit}))

    def whole(self, whole: bool) -> Self:
        """This heading, once it is known whether its numbers are whole."""
        if whole and self.loose and self.storage.holds == "numbers":
            return replace(self, storage=Storage(dtype="int64"))
        return self


def public_part(table: Table, recipe: Recipe) -> tuple[dict[str, Heading], Layout]:
    layout = table.layout.public()
    declared = declared_columns(recipe, table.frame.columns)
    reckoned, needed = _names_in_use(recipe)
    headings = {
        name: replace(
            _heading(cells, declared.get(name, ColumnOptions()), layout, recipe),
            reckoned=folded(name) in reckoned,
            needed=folded(name) in needed,
        )
        for name, cells in table.frame.items()
    }
    return headings, layout.forgetting([name for name in headings if headings[name].loose])


def private_part(table: Table, headings: Mapping[str, Heading]) -> pd.DataFrame:
    """The rows, each as it would have been read beside any other rows of the same types."""
    frame = table.frame.copy(deep=False)
    for name, heading in headings.items():
        if heading.loose and heading.storage.holds == "numbers":
            frame[name] = heading.storage.numbers(frame[name])
        elif heading.loose and heading.storage.dtype == "str":
            text = frame[name].astype("str")
            frame[name] = text.mask(text.isin(heading.marks))
        elif frame[name].dtype == object and heading.options.categories is None:
            # Labels are found as text, so the 1 among words must also be looked up as "1".
            frame[name] = Labels(name)(frame[name]).set_axis(frame.index)
    return frame


def _heading(cells: pd.Series, options: ColumnOptions, layout: Layout, recipe: Recipe) -> Heading:
    name, storage = str(cells.name), Storage.of(cells.iloc[:0])
    if storage.categorical:
        order = tuple(cells.cat.categories) if cells.cat.ordered else ()
        return Heading(name, storage, options, order=order)
    form = layout.forms.get(name)
    if _is_loose(cells, form, layout, recipe):
        storage = Storage(dtype=_loosened(cells, options))
        marks = (*MISSING_AMONG_TEXT, *recipe.read.missing)
        return Heading(name, storage, options, loose=True, marks=marks, clock=_clock(form))
    if form is not None:
        storage = Storage(dtype=_unconverted(cells.dtype, form))
    return Heading(name, storage, options, clock=_clock(form))


def _names_in_use(recipe: Recipe) -> tuple[set[str], set[str]]:
    """Folded, those that are `reckoned` and those that are `needed`."""
    audit = recipe.audit
    mentioned = [word for text in (*recipe.rules.add, *audit.groups) for word in mentions(text)]
    reckoned = set(map(folded, [*mentioned, audit.amount or ""]))
    return reckoned, reckoned | set(map(folded, [*audit.sensitive, *audit.prevalence_by]))


def _clock(form: Form | None) -> bool | None:
    if form is None or form.family != "duration":
        return False
    return None if form.stored is None or form.kept_as_text else pa.types.is_time(form.stored_type)


def _is_loose(cells: pd.Series, form: Form | None, layout: Layout, recipe: Recipe) -> bool:
    if form is not None and form.dtype is None:
        return layout.library == "pandas" and layout.suffix != ".parquet"
    # In a frame, objects have no dtype to go by, and text is converted if it has a missing mark.
    if family_of(cells) == "text":
        return bool(recipe.read.missing) and pd.api.types.is_string_dtype(cells.dtype)
    held_as = str(cells.dtype) if form is None else form.dtype
    return held_as == "object" and family_of(cells) in ("integer", "number")


def _loosened(cells: pd.Series, options: ColumnOptions) -> str:
    """The dtype without what one cell can decide: a fraction, a gap, a nanosecond."""
    family, kinds = family_of(cells), options.possible_kinds()
    if family == "text" and kinds and kinds & {"number", "money"}:
        return "float64"  # among declared numbers, a stray word is only a gap
    return _LOOSE_DTYPES.get(family) or _in_microseconds(cells.dtype)


def _unconverted(dtype: Any, form: Form) -> str:
    """The dtype that a source's own type gives, if no cell is missing or has a nanosecond."""
    if form.kept_as_text and dtype.kind in "Mm":
        return _in_microseconds(dtype)
    return str(getattr(dtype, "numpy_dtype", dtype) if dtype.kind in "iub" else dtype)


def _in_microseconds(dtype: Any) -> str:
    if (zone := getattr(dtype, "tz", None)) is not None:
        return str(pd.DatetimeTZDtype("us", zone))
    return "timedelta64[us]" if dtype.kind == "m" else "datetime64[us]"
