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
TAIL_ROWS = 100
"""A last row of totals is told from this many."""

_Rows = Sequence[Sequence[str]]
_VALUE = re.compile(f"{NUMBER}|{MOMENT}")
_TOTAL = re.compile(
    r"(grand )?(totals?|sum|totale|(eind)?totaal|gesamt|(gesamt)?(summe|ergebnis))"
    r"( g[eé]n[eé]ral| complessivo)?:?",
    re.IGNORECASE,
)
_ROWS_COMPARED = 20
_SUBTOTALS = 0.1  # of the rows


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
    wanted, start = {folded(name) for name in known}, options.skip_rows or 0
    for place, row in enumerate(rows if wanted else ()):
        if 2 * len(wanted & {folded(cell) for cell in row}) > len(wanted):
            _check_titles(rows[start:place], rows[place + 1 :], place)
            return _named(rows, place, width)
    if not any(map(any, rows[start:])):
        raise TableError("The table is empty. Give one with a header and some rows.")
    if options.header is False:
        if options.skip_rows is None:
            start = _first_data_row(rows, width)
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
    return _named(rows, place, width)


def _check_titles(above: _Rows, below: _Rows, header: int) -> None:
    """An audit must not pass over rows that would be handed on with the file."""
    full = (row for row in above if sum(map(bool, row)) > max(len(row) / 2, min(len(row) - 1, 2)))
    if any(_is_data(row, below) for row in full):
        raise TableError(
            f"Some rows above the header, which is row {header + 1}, look like data. "
            "Move them under it, or delete them."
        )
    if any(map(any, above)):
        notify(f"Left out the rows above the header, which is row {header + 1}.")


def _numbered(place: int) -> str:
    return f"column_{place + 1}"


def _named(rows: _Rows, header: int, width: int) -> Heading:
    row, first_row = rows[header], header + 1
    if any(row[width:]):
        width = len(row)
    cells = [unicodedata.normalize("NFC", cell) for cell in [*row, *[""] * width][:width]]
    names = [cell or _numbered(place) for place, cell in enumerate(cells)]
    check_names(names)
    unnamed = {name: "" for name, cell in zip(names, cells, strict=True) if not cell}
    if rows[first_row:] and _holds_units(rows[first_row], rows[first_row + 1 :]):
        notify(f"Left out row {first_row + 1}, under the header, which holds units and no data.")
        first_row += 1
    return Heading(names, first_row, True, unnamed)


def _first_data_row(rows: _Rows, width: int) -> int:
    """With no header, only a row that has a single cell of several is surely a title."""
    start = next((i for i, row in enumerate(rows) if sum(map(bool, row)) > (width > 2)), 0)
    if any(map(any, rows[:start])):
        notify(f"Took row {start + 1} as the first of the table; if it is not, pass --skip-rows.")
    return start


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


def _columns_under(row: Sequence[str], below: _Rows) -> Iterator[tuple[str, list[str], bool]]:
    """Each cell, the first few known cells under it, and whether those are numbers or dates."""
    body = [other for other in below[:_ROWS_COMPARED] if len(other) == len(row) and other != row]
    for cell, column in zip(row, zip(*body, strict=True), strict=False):
        known = [other for other in column if other.lower() not in MISSING_MARKS]
        yield cell, known, bool(known) and all(map(_is_value, known))


def _holds_units(row: Sequence[str], below: _Rows) -> bool:
    """Whether a row has only dashes, and words such as `kg` above columns of numbers."""
    if not any(row) or any(map(_is_value, row)) or len(row) < 2:
        return False
    columns = list(_columns_under(row, below))
    return any(of_values for _, _, of_values in columns) and all(
        cell in ("", "-") or (of_values and cell.lower() not in MISSING_MARKS)
        for cell, _, of_values in columns
    )


def _is_data(row: Sequence[str], below: _Rows) -> bool:
    """Whether a row is like those under it: values above values, or words that come again."""
    columns = list(_columns_under(row, below))
    above_values = [cell for cell, _, of_values in columns if of_values]
    repeated = sum(cell in known for cell, known, _ in columns)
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
    """The batches without their empty rows, repeats of the header, and a last row of totals."""
    last = None
    ending: list[pa.Table] = []
    for batch in batches:
        empty = blank_rows(batch.columns) | _header_rows(batch)
        if not empty.all():
            if last is not None:
                yield last
            last = batch.filter(~empty) if empty.any() else batch
            ending = [*ending[-1:], last[-TAIL_ROWS:]]
    if last is not None:
        rows = [list(row.values()) for part in ending for row in part.to_pylist()]
        yield last.slice(0, len(last) - ends_in_total(rows[-TAIL_ROWS:]))


def _header_rows(batch: pa.Table) -> np.ndarray:
    """Where files were joined end to end. In a single column, its name may be a value too."""
    found = np.full(len(batch), batch.num_columns > 1)
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        if not found.any():
            break
        found &= as_numpy(pc.equal(pc.utf8_trim(column, " \ufeff"), name))
    return found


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


def ends_in_total(rows: _Rows) -> bool:
    """Whether the last row says "Total" where a value belongs, or says it and leaves gaps."""
    if len(rows) < 2:
        return False
    pairs = [(cell.strip(), above.strip()) for cell, above in zip(rows[-1], rows[-2], strict=True)]
    place = next((place for place, pair in enumerate(pairs) if pair[0]), 0)
    label, above = pairs[place]
    gaps = any(other and not cell for cell, other in pairs)
    # A loss can be total too.
    seldom = sum(row[place].strip() == label for row in rows[:-1]) < _SUBTOTALS * len(rows)
    if total := bool(_TOTAL.fullmatch(label)) and ((gaps and seldom) or _is_value(above)):
        notify("Left out the last row, which holds totals.")
    return total
