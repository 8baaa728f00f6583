"""Write the formats that have a row on each line: CSV, TSV and JSON Lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from duosynth.core.errors import OutputError
from duosynth.tables.io.cells.spellings import BooleanSpelling, NumberSpelling, Spelling
from duosynth.tables.io.cells.words import has_any
from duosynth.tables.io.cells.writing import Speller, join, spell
from duosynth.tables.io.formats.source import create_text
from duosynth.tables.io.layout import Dialect, Layout, plain_values

_JSON_SPELLINGS: dict[str, Spelling] = {
    "integer": NumberSpelling(),
    "number": NumberSpelling(decimals=1, infinity="Infinity"),
    "boolean": BooleanSpelling(case="lower"),
}


def write_csv(batches: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
    separator = layout.dialect.separator if layout.suffix == ".csv" else ","
    _write_delimited(batches, path, layout, separator)


def write_tsv(batches: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
    _write_delimited(batches, path, layout, "\t")


def _write_delimited(
    batches: Iterable[pd.DataFrame], path: Path, layout: Layout, separator: str
) -> None:
    dialect, speller = layout.dialect.model_copy(update={"separator": separator}), Speller(layout)
    between = separator + " " * dialect.spaced
    try:
        with create_text(path, dialect.encoding) as file:
            file.write("\ufeff" * dialect.byte_order_mark)
            for number, frame in enumerate(batches):
                if number == 0 and layout.header:
                    names = pa.array([layout.heading(name) for name in frame], pa.string())
                    names = _quoted(names, dialect, always=dialect.quoting != "minimal")
                    file.write(between.join(names.to_pylist()) + dialect.line_end)
                cells = [_cells(name, frame, layout, dialect, speller) for name in frame]
                _write_lines(file, pc.binary_join_element_wise(*cells, between), dialect.line_end)
    except UnicodeError:
        raise OutputError(
            f"A cell has a character that {dialect.encoding}, the real table's encoding, lacks. "
            "Write to .parquet, .jsonl or .xlsx, or save the real table as UTF-8."
        ) from None


def _cells(
    name: str, frame: pd.DataFrame, layout: Layout, dialect: Dialect, speller: Speller
) -> pa.Array:
    form = layout.form_of(name, frame[name])
    text = speller.spell(name, frame[name])
    if dialect.quoting == "all" or frame.shape[1] == 1:  # alone, an empty cell is an empty line
        text = text.fill_null(form.missing or "")
    always = dialect.quoting == "all" or (dialect.quoting == "text" and form.family == "text")
    text = _quoted(text, dialect, always=always)
    if text.null_count:
        text = text.fill_null(_quoted(pa.array([form.missing or ""]), dialect, always=False)[0])
    return text if frame.shape[1] > 1 else pc.if_else(pc.equal(text, ""), '""', text)


def _quoted(text: pa.Array, dialect: Dialect, *, always: bool) -> pa.Array:
    if not always and not has_any(text, f'"\r\n{dialect.separator}'):
        return text
    quoted = join('"', pc.replace_substring(text, '"', '""'), '"')
    if always:
        return quoted
    needed = pc.match_substring_regex(text, rf'["\r\n\x{ord(dialect.separator):02x}]')
    return pc.if_else(needed, quoted, text)


def write_jsonl(batches: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
    speller = Speller(layout)
    with create_text(path, "utf-8") as file:
        for frame in batches:
            members = [
                join(_json(name), ":", _json_values(name, cells, layout, speller).fill_null("null"))
                for name, cells in frame.items()
            ]
            _write_lines(file, join("{", pc.binary_join_element_wise(*members, ","), "}"), "\n")


def _json_values(name: str, cells: pd.Series, layout: Layout, speller: Speller) -> pa.Array:
    form = layout.form_of(name, cells)
    if form.family in _JSON_SPELLINGS and not form.kept_as_text:
        return spell(plain_values(cells), _JSON_SPELLINGS[form.family])
    words = speller.spell(name, cells).dictionary_encode()
    strings = pa.array(map(_json, words.dictionary.to_pylist()), pa.string())
    return strings.take(words.indices)


def _json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _write_lines(file: TextIO, lines: pa.Array, line_end: str) -> None:
    if len(lines):
        together = pa.ListArray.from_arrays([0, len(lines)], lines)
        file.write(pc.binary_join(together, line_end)[0].as_py() + line_end)
