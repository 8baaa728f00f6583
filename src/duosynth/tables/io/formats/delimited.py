"""Read CSV and TSV, as spreadsheets and databases save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from duosynth.core.errors import TableError
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.cells.words import has_any
from duosynth.tables.io.formats.grid import HEAD_ROWS, Heading, data_rows, find_heading
from duosynth.tables.io.formats.source import Source, is_gzip, open_text
from duosynth.tables.io.layout import Dialect, Layout
from duosynth.tables.io.limits import MAX_CELL_BYTES, check_width
from duosynth.tables.io.values import in_batches, table_of

_SEPARATORS = "\t;,|"
"""A tie goes to the earlier: commas may be decimal marks in a file of tabs or semicolons."""
_BLOCK_BYTES = 4 << 20
_MARK = "\ufeff"


def read(path: Path, options: ReadOptions, known: Sequence[str], *, tidy: bool = True) -> Source:
    lines = _first_lines(path, options)
    marked = bool(lines) and lines[0].startswith(_MARK)
    lines = [line.removeprefix(_MARK) for line in lines]
    separator = options.separator or _find_separator(lines[options.skip_rows or 0 :])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        head = [(row, reader.line_num) for row in reader]
    except csv.Error:
        raise _bad_quote(path, reader.line_num) from None
    rows = [[] if row and row[0].startswith("sep=") else row for row, _ in head]
    width = _usual_width(rows[options.skip_rows or 0 :])[0]
    check_width(width)
    heading = find_heading(rows, width, options, known)
    above = head[heading.first_row - 1][1] if heading.first_row else 0
    body = [line for line in lines[above:] if line.strip(f" \r\n{separator}")]
    dialect = Dialect(
        separator=separator,
        spaced=_is_spaced(body, separator),
        quoting=_quoting(lines[above - 1] if heading.header else "", body, len(heading.names)),
        encoding=options.encoding,
        byte_order_mark=marked,
        line_end=lines[0][len(lines[0].rstrip("\r\n")) :] or "\n",
    )
    layout = Layout(
        suffix=".tsv" if separator == "\t" and ".csv" not in path.name.lower() else ".csv",
        dialect=dialect,
        header=heading.header,
        labels=dict(heading.unnamed),
    )
    # Arrow does not see a quote that follows a space, so the slower reader takes those files.
    by_arrow = not (dialect.spaced or any(f'{separator} "' in line for line in body))
    batches = (_split if by_arrow else _split_slowly)(path, dialect, heading, above) if body else []
    return Source(data_rows(batches) if tidy else batches, layout, "none", plain_text=True)


def _first_lines(path: Path, options: ReadOptions) -> list[str]:
    with open_text(path, options.encoding) as file:
        limited = iter(lambda: file.readline(_BLOCK_BYTES), "")
        lines: list[str] = []
        for line in islice(limited, HEAD_ROWS + (options.skip_rows or 0)):
            if len(line) == _BLOCK_BYTES:
                raise TableError(
                    f"Line {len(lines) + 1} of {path} is longer than the limit of "
                    f"{_BLOCK_BYTES >> 20} MB. Check that the file is a table."
                )
            lines.append(line)
    if lines and "\0" in lines[0]:
        raise TableError(
            f"{path} is not {options.encoding} text. If it is a table in another encoding, name "
            "that, as in --encoding utf-16-le."
        )
    return lines


def _find_separator(lines: Sequence[str]) -> str:
    """The one that splits the most lines into the same number of cells."""
    if lines and (hint := re.fullmatch(rf"sep=([{_SEPARATORS}]?)[\r\n]*", lines[0])):
        return hint[1] or ","

    def agreement(separator: str) -> int:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return 0
        width, count = _usual_width(rows)
        return count if width > 1 else 0

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))


def _is_spaced(body: Sequence[str], separator: str) -> bool:
    """Whether a space after each separator is the file's style, rather than stray."""
    text = "".join(body)
    return 0 < text.count(separator) == text.count(f"{separator} ") and f" {separator}" not in text


def _quoting(header: str, body: Sequence[str], width: int) -> str:
    if body and all(line.count('"') >= 2 * width for line in body):
        return "all"
    quoted_throughout = bool(body) and all('"' in line for line in body)
    return "text" if quoted_throughout and header.count('"') >= 2 * width else "minimal"


def _split(path: Path, dialect: Dialect, heading: Heading, above: int) -> Iterator[pa.Table]:
    """Arrow reads for as long as it can, and the slower `csv` module the rest.

    Arrow fails on `, "a, b"`, and its errors quote private cells and give no line.
    """
    done, multiline = 0, False
    with suppress(pa.ArrowInvalid):
        for batch in _split_quickly(path, dialect, heading, above):
            multiline = multiline or any(has_any(cells, "\r\n") for cells in batch.columns)
            done += len(batch)
            yield pa.Table.from_batches([batch])
        # An unclosed quote, and the rows that it swallows, pass for one long cell.
        if not multiline:
            return
    yield from _split_slowly(path, dialect, heading, above, done)


def _split_slowly(
    path: Path, dialect: Dialect, heading: Heading, above: int, done: int = 0
) -> Iterator[pa.Table]:
    rest = islice(_rows(path, dialect, heading, above), done, None)
    for rows in in_batches(rest, len(heading.names)):
        yield table_of(heading.names, rows)


def _split_quickly(
    path: Path, dialect: Dialect, heading: Heading, above: int
) -> Iterator[pa.RecordBatch]:
    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(dialect.separator, "").strip() else "skip"

    reading = pyarrow.csv.ReadOptions(
        column_names=heading.names,
        skip_rows=above,
        encoding=dialect.encoding,
        block_size=_BLOCK_BYTES,
        use_threads=False,
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator, newlines_in_values=True, invalid_row_handler=on_ragged
    )
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(heading.names, pa.string()))
    with pa.input_stream(path, compression="gzip" if is_gzip(path) else None) as file:
        yield from pyarrow.csv.open_csv(file, reading, parsing, as_text)


def _rows(path: Path, dialect: Dialect, heading: Heading, above: int) -> Iterator[list[str]]:
    width, line = len(heading.names), above + 1
    with open_text(path, dialect.encoding) as file:
        lines = (text.removeprefix(_MARK) for text in islice(file, above, None))
        reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                if len(row) == width:
                    yield row
                elif any(map(str.strip, row)):
                    raise TableError(
                        f"Line {line:,} of {path} has too {'few' if len(row) < width else 'many'} "
                        f"cells: {len(row):,} for {width:,} columns. Mend or delete that line, "
                        f"quote any cell that holds {dialect.separator!r}, or pass --separator."
                    )
                line = above + reader.line_num + 1
        except csv.Error:
            raise _bad_quote(path, line) from None


def _bad_quote(path: Path, line: int) -> TableError:
    return TableError(
        f"Line {line:,} of {path} has a quote that is not closed, or a cell of more than "
        f"{MAX_CELL_BYTES:,} bytes, which is the limit. Mend or delete that line."
    )
