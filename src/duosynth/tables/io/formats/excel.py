"""Read and write Excel workbooks."""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from duosynth.core.errors import OutputError, TableError, notify, suggest
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.cells.spellings import MomentSpelling
from duosynth.tables.io.cells.writing import Speller
from duosynth.tables.io.formats.grid import HEAD_ROWS, TAIL_ROWS, ends_in_total, find_heading
from duosynth.tables.io.formats.source import Source
from duosynth.tables.io.layout import Form, Layout, plain_values
from duosynth.tables.io.limits import MAX_EXCEL_ROWS, check_excel_rows, check_width
from duosynth.tables.io.names import folded
from duosynth.tables.io.values import as_text, table_of

_EXACT_INTEGERS = 10**15
_MAX_CHARACTERS = 32_767
_DAY_ZERO = pd.Timestamp("1899-12-30").as_unit("s")
_FIRST_TRUE_DAY = 61
"""Excel counts a 29 February 1900 that never was, so its earlier day numbers are off by one."""
_DAY = pd.Timedelta(days=1).as_unit("s")
_CREATED = dt.datetime(2000, 1, 1)
"""A fixed date keeps the bytes the same from run to run."""


def read(path: Path, options: ReadOptions, known: Sequence[str], *, tidy: bool = True) -> Source:
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet = _choose_sheet(book, options.sheet)
    except CalamineError:
        raise TableError(
            f"{path} is not a workbook that can be opened: it is damaged, locked with a password, "
            "or in another format than its extension says. Save it again from Excel."
        ) from None
    check_width(sheet.width)
    rows: list[list[Any]] = [[]] * (sheet.start or (0, 0))[0] + sheet.to_python()
    head = [list(map(as_text, row)) for row in rows[: HEAD_ROWS + (options.skip_rows or 0)]]
    heading = find_heading(head, sheet.width, options, known)
    body = [row for row in rows[heading.first_row :] if any(map(_is_filled, row))]
    if tidy and ends_in_total([list(map(as_text, row)) for row in body[-TAIL_ROWS:]]):
        body.pop()
    layout = Layout(suffix=".xlsx", header=heading.header, labels=dict(heading.unnamed))
    layout = layout.model_copy(update={"sheet": _legal_name(sheet.name)})
    tables = [_with_integers(table_of(heading.names, body, options.missing))] if body else []
    return Source(tables, layout, "none")


def unread_parts(path: Path) -> list[str]:
    with CalamineWorkbook.from_path(path) as book:
        if len(book.sheet_names) == 1:  # which spares parsing the table again
            return []
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        filled = sum(sheet.start is not None for sheet in sheets)
    return ["another sheet, which may be hidden"] if filled > 1 else []


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _legal_name(name: str) -> str | None:
    legal = "".join(character for character in name if character not in "[]:*?/\\")
    return legal[:31].strip("'") or None


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    names = book.sheet_names
    if wanted is not None:
        by_name = {str(n): name for n, name in enumerate(names, 1)} | {folded(n): n for n in names}
        if folded(str(wanted)) not in by_name:
            raise TableError(f"There is no sheet {wanted!r}. {suggest(str(wanted), names)}")
        return book.get_sheet_by_name(by_name[folded(str(wanted))], load_merged_cells=False)
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible or names]
    sizes = [sheet.height * sheet.width for sheet in sheets]
    # A cover or a page of notes is far smaller than the table.
    chosen = next(s for s, size in zip(sheets, sizes, strict=True) if 10 * size >= max(sizes))
    if sum(map(bool, sizes)) > 1:
        notify(f"The workbook has several sheets. Read {chosen.name!r}; --sheet picks another.")
    return chosen


def _with_integers(table: pa.Table) -> pa.Table:
    """Excel keeps every number as a float."""
    for place, column in enumerate(table.columns):
        if pa.types.is_floating(column.type):
            whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 1e15))
            if pc.all(whole).as_py():
                table = table.set_column(place, table.field(place).name, column.cast(pa.int64()))
    return table


def write(batches: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
    settings = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, settings) as book:
            book.set_properties({"created": _CREATED})
            sheet = _Sheet(book, layout)
            for frame in batches:
                sheet.append(frame)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps, such as a full disk


class _Sheet:
    def __init__(self, book: Any, layout: Layout) -> None:
        self._book, self._layout, self._speller = book, layout, Speller(layout)
        self._sheet = book.add_worksheet(layout.sheet and _legal_name(layout.sheet))
        self._formats: list[Any] = []
        self._row = 0

    def append(self, frame: pd.DataFrame) -> None:
        if not self._formats:
            self._start(frame)
        if self._row + len(frame) > MAX_EXCEL_ROWS + 1:
            check_excel_rows(self._row + len(frame))
        columns = [self._values(name, plain_values(cells)) for name, cells in frame.items()]
        writers: dict[type, Callable[..., Any]] = {
            str: self._write_text,
            bool: self._sheet.write_boolean,
            int: self._sheet.write_number,
            float: self._sheet.write_number,
        }
        for row in zip(*columns, strict=True):
            for place, value in enumerate(row):
                if value is not None:
                    writers[type(value)](self._row, place, value, self._formats[place])
            self._row += 1

    def _start(self, frame: pd.DataFrame) -> None:
        for place, (name, cells) in enumerate(frame.items()):
            shown = _number_format(self._layout.form_of(name, cells), plain_values(cells))
            self._formats.append(shown and self._book.add_format({"num_format": shown}))
            self._sheet.set_column(place, place, min(max(len(name), len(shown or ""), 9) + 2, 50))
            if self._layout.header:
                self._write_text(0, place, self._layout.heading(name), None)
        self._row = int(self._layout.header)

    def _values(self, name: str, cells: pd.Series) -> list[Any]:
        """Each cell as Excel can hold it exactly, and otherwise as its text."""
        form = self._layout.form_of(name, cells)
        text = self._speller.spell(name, cells).to_pylist()
        if form.family == "text" or form.kept_as_text or getattr(cells.dtype, "tz", None):
            return text
        lowest, highest = -math.inf, math.inf
        if form.family == "timestamp":
            cells, lowest = (cells.dt.as_unit("us") - _DAY_ZERO) / _DAY, _FIRST_TRUE_DAY - 1
        elif form.family == "duration":
            cells, lowest = cells / _DAY, -1e-12
        elif form.family == "integer":
            lowest, highest = -_EXACT_INTEGERS, _EXACT_INTEGERS
        return [
            value if word is not None and lowest < value < highest else word
            for value, word in zip(cells.tolist(), text, strict=True)
        ]

    def _write_text(self, row: int, column: int, text: str, style: Any) -> None:
        """Always as a string, so that nothing that starts with `=` becomes a formula."""
        if len(text) > _MAX_CHARACTERS:
            raise OutputError(
                f"A cell has more than the {_MAX_CHARACTERS:,} characters that Excel allows. "
                "Write to .csv or .parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such a string into the sheet as XML, unescaped.
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, column, text, style)


def _number_format(form: Form, cells: pd.Series) -> str | None:
    if form.family == "text" or form.kept_as_text:
        return "@"  # the cell stays text even after someone edits it
    if form.family == "timestamp":
        days = (cells.dropna() == cells.dropna().dt.normalize()).all()
        return "yyyy-mm-dd" if days else "yyyy-mm-dd hh:mm:ss"
    if form.family == "duration":
        return "hh:mm:ss" if isinstance(form.spelling, MomentSpelling) else "[h]:mm:ss"
    return None
