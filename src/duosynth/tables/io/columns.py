"""Give every column of a table its type, and settle or refuse what is ambiguous."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from duosynth.core.errors import TableError, listed, notify
from duosynth.core.executor import run_tasks
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.arrow import from_arrow
from duosynth.tables.io.arrow_types import is_text
from duosynth.tables.io.cells.parsing import Strays, TextColumn, Typing
from duosynth.tables.io.cells.spellings import (
    DurationSpelling,
    MomentSpelling,
    NumberSpelling,
    Spelling,
)
from duosynth.tables.io.cells.words import Reading, matches
from duosynth.tables.io.layout import Family, Form, Table, family_of
from duosynth.tables.io.limits import MAX_CELL_BYTES
from duosynth.tables.io.marks import typed_mark, without_marks
from duosynth.tables.io.names import find_column, folded

Typed = dict[str, tuple[pd.Series, Form]]


@dataclass(frozen=True)
class Expectation:
    """What is known of a table before it is read."""

    forms: Mapping[str, Form] = field(default_factory=dict)
    assumed: Collection[str] = ()
    """The decimal mark and the date order to take when nothing else settles them."""

    @classmethod
    def like(cls, table: Table) -> Self:
        """An empty column says nothing of its type."""
        filled = {name: cells for name, cells in table.frame.items() if cells.notna().any()}
        return cls({name: table.layout.form_of(name, cells) for name, cells in filled.items()})


@dataclass(frozen=True)
class _Settled:
    column: tuple[pd.Series, Form]
    assumes: str | None = None
    """The decimal mark or the date order that it shows the table to have."""
    strays: Strays | None = None
    hides_amounts: bool = False


@dataclass(frozen=True)
class _Ambiguous:
    text: TextColumn
    readings: list[Reading]
    stored: str | None


class ColumnTyper:
    """Types one table's columns. An ambiguous one waits for what the others show."""

    def __init__(
        self,
        names: Collection[str],
        options: ReadOptions,
        typing: Typing,
        expected: Expectation,
        *,
        plain_text: bool = False,
        prefers_point: bool = False,
        target: str | None = None,
    ) -> None:
        self._target = folded(target or "")
        self._options, self._typing = options, typing
        self._plain_text, self._prefers_point = plain_text, prefers_point
        self._verbatim = {find_column(name, names, "--text") for name in options.text}
        self._known = {folded(name): form for name, form in expected.forms.items()}
        self._assumed = expected.assumed

    def typed(
        self, columns: Iterable[tuple[str, pa.ChunkedArray]], source_rows: np.ndarray | None = None
    ) -> Typed:
        """Every column, with its type and form. `source_rows` places a sample's rows."""
        found = dict(run_tasks(self._study, columns, local=True))
        settled = {name: each for name, each in found.items() if isinstance(each, _Settled)}
        shown = {each.assumes for each in settled.values()}
        typed = {
            name: each.column
            if isinstance(each, _Settled)
            else _as_read(each.text, self._choose(name, each, shown), each.stored)
            for name, each in found.items()
        }
        strays = {name: each.strays for name, each in settled.items() if each.strays}
        if self._typing != "strict":
            _check_first_row(strays.values(), source_rows)
        _report_strays(strays, source_rows)
        _report_amounts([name for name, each in settled.items() if each.hides_amounts])
        return {name: without_marks(*each, self._by_value(name)) for name, each in typed.items()}

    def _by_value(self, name: str) -> list[str]:
        """A target's number 0 is a label, whatever the text "0" means in other columns."""
        marks = self._marks(name, typed_mark)
        return [mark for mark in marks if (mark, folded(name)) != ("0", self._target)]

    def _marks(self, name: str, own: Callable[[Form], str | None]) -> tuple[str, ...]:
        """The declared marks, and the one that this column's gaps are known to be written as."""
        mark = own(form) if (form := self._known.get(folded(name))) else None
        return (*self._options.missing, mark) if mark else self._options.missing

    def _study(self, named: tuple[str, pa.ChunkedArray]) -> tuple[str, _Settled | _Ambiguous]:
        name, column = named
        if not is_text(column.type):
            return name, _Settled(from_arrow(name, column))
        stored = None if self._plain_text else str(column.type)
        column = column.cast(pa.large_string())
        _check_cell_sizes(name, column)
        text = TextColumn(column, self._typing, self._marks(name, lambda form: form.missing))
        expected = self._expected(name)
        year_first = "ymd" in (self._options.date_order, self._as_before(name))
        readings = text.readings(expected, year_first=year_first)
        spans = any(isinstance(reading.spelling, DurationSpelling) for reading in readings)
        if spans and folded(name) == self._target:  # labels cannot be durations
            readings, expected = [], "text"
        if len(readings) > 1:
            return name, _Ambiguous(text, readings, stored)
        if readings:
            return name, _Settled(_as_read(text, readings[0], stored), readings[0].assumes)
        strays = None if expected == "text" else text.strays()
        amounts = expected is None and text.hides_amounts()
        return name, _Settled(self._as_text(name, text, stored), None, strays, amounts)

    def _expected(self, name: str) -> Family | None:
        if name in self._verbatim:
            return "text"
        return form.family if (form := self._known.get(folded(name))) else None

    def _as_before(self, name: str) -> str | None:
        return _assumption(form.spelling) if (form := self._known.get(folded(name))) else None

    def _as_text(self, name: str, text: TextColumn, stored: str | None) -> tuple[pd.Series, Form]:
        known = self._known.get(folded(name))
        cells, missing = text.as_text(None if known is None else known.missing or "")
        empty = cells.isna().all() if known is None else known.family != "text" and not text.words
        if empty and self._typing == "none" and name not in self._verbatim:
            return pd.Series(np.full(len(cells), np.nan)), Form(family="number", missing=missing)
        return cells, Form(family="text", missing=missing, stored=stored)

    def _choose(self, name: str, column: _Ambiguous, shown: set[str | None]) -> Reading:
        text, readings = column.text, column.readings
        declared = {self._options.decimal, self._options.date_order}
        for evidence in (declared, shown, {self._as_before(name)}, self._assumed):
            fitting = [reading for reading in readings if reading.assumes in evidence]
            if len(fitting) == 1:
                return fitting[0]
        if isinstance(readings[0].spelling, MomentSpelling):
            choices = " or ".join(f"--date-order {reading.assumes}" for reading in readings)
            raise TableError(
                f"The dates in column {name!r} are ambiguous: as in 01/02/03, nothing shows which "
                f"part is the day and which the month. Pass {choices} (in Python, date_order)."
            )
        doubt = (
            f"The numbers in column {name!r} are ambiguous: as in 1.250 or 1,250, the mark may "
            "set off decimals or thousands."
        )
        # No format for decimals writes both `950` and `1.250`.
        if not self._prefers_point or (
            matches(text.words.text, r"\D*\d+\D*").any()
            and matches(text.words.text, r".*\.\d\d0\D*").any()
        ):
            raise TableError(
                f"{doubt} Name the decimal mark: --decimal . or --decimal , (in Python, decimal)."
            )
        notify(f"{doubt} The point was taken as the decimal mark; if it is not, pass --decimal ,")
        return readings[0]


def _assumption(spelling: Spelling | None) -> str | None:
    if isinstance(spelling, MomentSpelling) and spelling.calendar:
        return spelling.calendar.order
    return spelling.decimal if isinstance(spelling, NumberSpelling) else None


def _as_read(text: TextColumn, reading: Reading, stored: str | None) -> tuple[pd.Series, Form]:
    cells, missing = text.typed(reading)
    form = Form(family=family_of(cells), spelling=reading.spelling, missing=missing, stored=stored)
    return cells, form


def _check_cell_sizes(name: str, column: pa.ChunkedArray) -> None:
    if (pc.max(pc.binary_length(column)).as_py() or 0) > MAX_CELL_BYTES:
        raise TableError(
            f"Column {name!r} has a cell of more than {MAX_CELL_BYTES:,} bytes, which is the "
            "limit. Shorten it or drop the column."
        )


def _report_amounts(names: list[str]) -> None:
    if names:
        notify(
            f"The amounts or percentages in {listed(names)} are stored as text, and so would be "
            "taken for labels or keys. Convert them to numbers, or give the CSV file itself, which "
            "keeps their spelling. If they are labels, list them under the recipe's read.text."
        )


def _numbered(rows: Iterable[int], source_rows: np.ndarray | None) -> list[int]:
    return [int(row if source_rows is None else source_rows[row]) + 1 for row in rows]


def _check_first_row(found: Iterable[Strays], source_rows: np.ndarray | None) -> None:
    if sum(_numbered(strays.rows[:2], source_rows) == [1] for strays in found) > 1:
        raise TableError(
            "The first row under the header has text in columns that otherwise hold numbers or "
            "dates, as a row of units or a second header does. Delete it, or pass --skip-rows "
            "to start at the row that names the columns."
        )


def _report_strays(found: dict[str, Strays], source_rows: np.ndarray | None) -> None:
    for name, strays in found.items():
        if len(strays.rows):
            first = _numbered(strays.rows[:1], source_rows)[0]
            cause = (
                f"among its {strays.among}, {len(strays.rows):,} of the cells hold something else "
                f"(the first in data row {first:,}). If they mean "
                "'missing', name them with --missing"
            )
        else:
            cause = (
                f"its cells look like {strays.among}, but no one format fits them all. Write them "
                "alike, and plainly"
            )
        notify(
            f"Column {name!r} was read as text: {cause}. As text, it may come back as meaningless "
            f"codes. If it is text, pass --text {name!r}."
        )
