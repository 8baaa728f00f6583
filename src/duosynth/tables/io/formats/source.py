"""What every format's reader hands over."""

import gzip
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from duosynth.tables.io.cells.parsing import Typing
from duosynth.tables.io.layout import Layout


@dataclass(frozen=True)
class Source:
    batches: Iterable[pa.Table]
    layout: Layout
    """All but the columns' forms, which come from typing the cells."""
    typing: Typing
    plain_text: bool = False
    """Whether its text is only how values are written down, and no choice of a type."""


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def open_text(path: Path, encoding: str) -> TextIO:
    opener = gzip.open if is_gzip(path) else open
    return opener(path, "rt", encoding=encoding, newline="")


@contextmanager
def create_text(path: Path, encoding: str) -> Iterator[TextIO]:
    with path.open("wb") as raw:
        # A gzip header with neither a name nor a time keeps the bytes the same from run to run.
        packed = gzip.GzipFile("", "wb", 6, raw, mtime=0) if is_gzip(path) else raw
        with TextIOWrapper(packed, encoding, newline="") as file:
            yield file
