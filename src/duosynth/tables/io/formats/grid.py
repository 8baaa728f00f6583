"""Find the table in a grid of cells that may also hold titles, empty rows and a total."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duosynth.core.errors import TableError, notify
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.arrow_types import is_text
from duosynth.tables.io.cells.moments import MOMENT
from duosynth.tables.io.cells.numbers import NUMBER
from duosynth.tables.io.cells.words import MISSING_MARKS, as_numpy
from duosynth.tables.io.names import check_names, folded

HEAD_ROWS = 100
"""The header is looked for in this many rows."""

_Rows = Sequence[Sequence[str]]
_VALUE = re.compile(f"{NUMBER}|{MOMENT}")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_ROWS_COMPARED = 20


@dataclass(frozen=True)
class Heading:
    names: list[str]
    first_row: int
    """The rows of the grid that come before the data."""
    header: bool
    unnamed: dict[str, str]
    """An empty label for each column that the header left blank."""


def find_heading(
    head: _Rows, width: int, options: ReadOptions, known: Sequence[str] = ()
) -> Heading:
    """`known` are the names of a table that this one should be like, which settle any doubt."""
    rows = [[cell.strip() for cell in row] for row in head]
    wanted = {folded(name) for name in known}
    for place, row in enumerate(rows if wanted else ()):
        if 2 * len(wanted & {folded(cell) for cell in row}) > len(wanted):
            return _named(row, width, place + 1)
    start = options.skip_rows or 0
    if not any(map(any, rows[start:])):
        raise TableError("The table is empty. Give one with a header and some rows.")
    if options.header is False:
        return Heading([_numbered(i) for i in range(width)], start, False, {})
    if options.skip_rows is None:
        place = _header_row(rows, width)
    else:
        place = next(i for i in range(start, len(rows)) if any(rows[i]))
    if options.header is None and _is_data(rows[place], rows[place + 1 :]):
        raise TableError(
            f"Row {place + 1} looks like data, not like column names. If the table has no "
            "header, pass --no-header, and its columns will be column_1, column_2 and so on. "
            "If these are its names, pass --header (in Python, header=False or header=True)."
        )
    if any(map(any, rows[start:place])):
        notify(f"Took row {place + 1} as the header; if it is not, pass --skip-rows.")
    return _named(rows[place], width, place + 1)


def _numbered(place: int) -> str:
    return f"column_{place + 1}"


def _named(row: Sequence[str], width: int, first_row: int) -> Heading:
    if any(row[width:]):
        width = len(row)
    cells = [unicodedata.normalize("NFC", cell) for cell in [*row, *[""] * width][:width]]
    names = [cell or _numbered(place) for place, cell in enumerate(cells)]
    check_names(names)
    unnamed = {name: "" for name, cell in zip(names, cells, strict=True) if not cell}
    return Heading(names, first_row, True, unnamed)


def _header_row(rows: _Rows, width: int) -> int:
    """The first row that spans the table. Titles and notes fill only a few of its columns."""
    used = len({i for row in rows for i, cell in enumerate(row[:width]) if cell})
    filled = [sum(map(bool, row)) for row in rows]
    first = next((i for i, cells in enumerate(filled) if 2 * cells > used), None)
    if first is None:
        return next(i for i, cells in enumerate(filled) if cells)
    full = next((i for i, cells in enumerate(filled) if cells >= used), first)
    # A row with gaps is a note or a row of group names if the first full row has names too.
    if full > first and not any(map(_is_value, rows[full])) and _has_values(rows[full + 1 :]):
        return full
    return first


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def _has_values(rows: _Rows) -> bool:
    return any(_is_value(cell) for row in rows[:_ROWS_COMPARED] for cell in row)


def _is_data(row: Sequence[str], below: _Rows) -> bool:
    """Whether a row is like those under it: values above values, or words that come again."""
    body = [other for other in below[:_ROWS_COMPARED] if len(other) == len(row)]
    above_values, repeated = [], 0
    for cell, column in zip(row, zip(*body, strict=True), strict=False):
        known = [other for other in column if other.lower() not in MISSING_MARKS]
        repeated += cell in known
        if known and all(map(_is_value, known)):
            above_values.append(cell)
    named = [cell for cell in above_values if cell.lower() not in MISSING_MARKS]
    if not named:
        return len(row) > 1 and 2 * repeated > len(row)
    return all(map(_is_value, named)) and not _counts_up(named)


def _counts_up(cells: Sequence[str]) -> bool:
    """True of pandas' default labels and of years, which are names though they are numbers."""
    first = cells[0]
    if len(cells) < 3 or not re.fullmatch(r"0|(19|20)\d\d", first):
        return False
    return list(cells) == [str(int(first) + step) for step in range(len(cells))]


def data_rows(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The batches without their empty rows, and without a last row of totals."""
    last = None
    for batch in batches:
        empty = blank_rows(batch.columns)
        if not empty.all():
            if last is not None:
                yield last
            last = batch.filter(~empty) if empty.any() else batch
    if last is not None:
        yield last.slice(0, len(last) - _ends_in_total(last))


def blank_rows(columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    blank = np.ones(len(columns[0]), bool)
    for column in columns:
        if is_text(column.type):
            blank &= as_numpy(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
        else:
            blank &= as_numpy(column.is_null())
        if not blank.any():
            break
    return blank


def _ends_in_total(batch: pa.Table) -> bool:
    for column in batch.columns:
        cell = column[-1].as_py()
        if cell not in (None, ""):
            once = is_text(column.type) and pc.sum(pc.equal(column, cell)).as_py() == 1
            return once and is_total(cell)
    return False


def is_total(cell: object) -> bool:
    """Whether this first cell of the last row makes it a row of totals, which is then announced."""
    if total := isinstance(cell, str) and bool(_TOTAL.fullmatch(cell.strip())):
        notify("Left out the last row, which holds totals.")
    return total
