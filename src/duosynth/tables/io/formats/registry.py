"""Which module reads or writes a file, by its extension."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain
from json import JSONDecodeError
from pathlib import Path

import pandas as pd
import pyarrow as pa

from duosynth.core.errors import OutputError, TableError
from duosynth.core.files import files_in
from duosynth.recipe.reading import ReadOptions
from duosynth.tables.io.formats.source import Source, is_gzip
from duosynth.tables.io.layout import Layout

Writer = Callable[[Iterable[pd.DataFrame], Path, Layout], None]

# Modules are named rather than imported, so that a CSV never waits for Excel's libraries.
_READERS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    ".arff": "weka",
}
_PARQUET_WITH_CODEC = tuple(f".parquet.{codec}" for codec in ("gzip", "snappy", "zstd", "brotli"))
"""Plain Parquet files, named as pandas' manual names them."""
_WRITERS = {
    ".csv": ("lines", "write_csv"),
    ".tsv": ("lines", "write_tsv"),
    ".jsonl": ("lines", "write_jsonl"),
    ".ndjson": ("lines", "write_jsonl"),
    ".parquet": ("parquet", "write"),
    ".xlsx": ("excel", "write"),
}
_UNREADABLE = {
    **dict.fromkeys((".zip", ".7z", ".bz2", ".xz", ".zst", ".tar"), "Unpack it first."),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), "Give it as sqlite:///FILE, with --table."),
    **dict.fromkeys((".pkl", ".pickle", ".feather", ".arrow"), "Save it as Parquet or CSV."),
}
_PACKED = ("parquet", "excel")
_DAMAGE = (
    *(OSError, EOFError, zlib.error, JSONDecodeError),
    *(pa.ArrowInvalid, pa.ArrowNotImplementedError),
)


def extension(path: Path) -> str:
    return (path.with_suffix("") if is_gzip(path) else path).suffix.lower()


def reader_of(path: Path) -> str:
    """Any extension that is not another format's is taken for delimited text."""
    if os.path.isdir(path):  # noqa: PTH112  (Path's raises on a long name or a closed folder)
        return "parquet_parts"
    named = path.name.lower().endswith(_PARQUET_WITH_CODEC)
    return "parquet" if named else _READERS.get(extension(path), "delimited")


def read_file(path: Path, options: ReadOptions, known: Sequence[str]) -> Source:
    if not (path.is_file() or path.is_dir()):
        raise TableError(f"There is no file {path}. Check the path.")
    module = reader_of(path)
    fix = "Unpack it first." if is_gzip(path) and module in _PACKED else None
    if fix := _UNREADABLE.get(extension(path), fix):
        raise TableError(f"{path} is not in a format that can be read. {fix}")
    if module == "excel":
        path.open("rb").close()  # its reader would call a workbook that is locked damaged
    return import_module(f"{__package__}.{module}").read(path, options, known)


def read_written(path: Path, options: ReadOptions) -> Source:
    """A file of our own, in which no row is a total or a repeated header."""
    module = reader_of(path)
    verbatim = {"tidy": False} if module in ("delimited", "excel") else {}
    return import_module(f"{__package__}.{module}").read(path, options, (), **verbatim)


def unread_parts(path: Path) -> list[str]:
    """In words, what a readable file holds beside the table that `read_file` gives."""
    if path.is_dir():
        parts = map(import_module(f"{__package__}.parquet").unread_parts, files_in(path))
        return list(dict.fromkeys(chain.from_iterable(parts)))
    module = reader_of(path)
    return import_module(f"{__package__}.{module}").unread_parts(path) if module in _PACKED else []


@contextmanager
def explaining_faults(path: Path, options: ReadOptions) -> Iterator[None]:
    """The libraries' own messages may quote the file's contents, so none is passed on."""
    try:
        yield
    except UnicodeError:
        raise TableError(
            f"{path} has bytes that are not {options.encoding.upper()}. Name its encoding: "
            "--encoding cp1252 for Excel's plain CSV, --encoding utf-16 for its Unicode text."
        ) from None
    except PermissionError:
        raise TableError(
            f"Cannot read {path}: permission denied. Check its rights, and close any program "
            "that has it open."
        ) from None
    except _DAMAGE:
        raise TableError(
            f"Cannot read {path}: it is damaged, cut short, or in another format than its "
            "extension says. Export it again."
        ) from None


def writer_for(path: Path) -> Writer:
    module, function = _WRITERS.get(extension(path), (None, ""))
    if module is None or (is_gzip(path) and module in _PACKED):
        raise OutputError(
            f"Cannot write {path}: its extension names no format that can be written. "
            "Use .csv, .tsv or .jsonl (each also with .gz), .parquet or .xlsx."
        )
    return getattr(import_module(f"{__package__}.{module}"), function)
