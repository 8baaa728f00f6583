"""A column's cells as words. One that many rows hold is parsed only once."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from duosynth.tables.io.cells.spellings import Spelling
from duosynth.tables.matrix import Mask

MISSING_MARKS = (
    *("", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null"),
    *("none", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
"""What stands for a missing value among numbers, dates and booleans, in lower case."""

_GLANCE = 32


@dataclass(frozen=True)
class Words:
    text: pa.Array
    counts: NDArray[np.int64]
    """The rows that hold each word."""

    def __len__(self) -> int:
        return len(self.text)

    def share(self, chosen: Mask) -> float:
        """The share of the rows that hold a chosen word."""
        return float(self.counts[chosen].sum() / self.counts.sum())

    def commonest(self, part: pa.Array) -> str:
        """What most rows have as this part of their word, among those that have it at all."""
        encoded = part.dictionary_encode()
        rows = np.bincount(encoded.indices.to_numpy(), self.counts * (lengths(part) > 0))
        return encoded.dictionary[int(rows.argmax())].as_py()


@dataclass(frozen=True)
class Reading:
    """One way to understand a column's words. An ambiguous column has several."""

    values: pd.Series
    """One for each word."""
    spelling: Spelling | None
    assumes: str | None = None
    """The decimal mark or the date order that this reading depends on."""


def matches(text: pa.Array, pattern: str) -> Mask:
    return as_numpy(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def all_match(text: pa.Array, pattern: str) -> bool:
    # Nearly every column that will fail does so at once.
    return bool(matches(text[:_GLANCE], pattern).all() and matches(text, pattern).all())


def split(text: pa.Array, pattern: str) -> dict[str, pa.Array] | None:
    """The pattern's named groups, if every word matches it."""
    # Python remembers a compiled pattern, where Arrow would compile it again for every column.
    if not all(re.fullmatch(pattern, word) for word in text[:_GLANCE].to_pylist()):
        return None
    groups = pc.extract_regex(text, f"^(?:{pattern})$")
    if groups.null_count:
        return None
    return {field.name: groups.field(field.name) for field in groups.type}


def lengths(text: pa.Array) -> NDArray[np.int64]:
    return as_numpy(pc.binary_length(text))


def run_together(text: pa.Array) -> bytes:
    """All the words' bytes. Searching these is many times faster than searching each word."""
    edges = _edges(text)
    return text.buffers()[2][edges[0] : edges[-1]].to_pybytes() if edges[-1] else b""


def has_any(text: pa.Array, characters: str) -> bool:
    together = run_together(text)
    return any(character.encode() in together for character in characters)


def places_of(text: pa.Array, characters: str) -> NDArray[np.int64]:
    """Where each word has one of these ASCII characters, or -1. If it has several, any of them."""
    together, starts, places = run_together(text), _edges(text), np.full(len(text), -1)
    for byte in characters.encode():
        if byte in together:
            found = np.flatnonzero(np.frombuffer(together, np.uint8) == byte) + starts[0]
            one_each = len(found) == len(text) and (starts[:-1] <= found).all()
            if one_each and (found < starts[1:]).all():
                return found - starts[:-1]
            owners = np.searchsorted(starts, found, side="right") - 1
            places[owners] = found - starts[owners]
    return places


def _edges(text: pa.Array) -> NDArray[np.integer]:
    """Where each word starts in Arrow's buffer of bytes, and where the last one ends."""
    if not len(text):
        return np.zeros(1, np.int64)
    kind = np.dtype(np.int32 if text.type == pa.string() else np.int64)
    return np.frombuffer(text.buffers()[1], kind, len(text) + 1, text.offset * kind.itemsize)


def as_numpy(values: pa.Array) -> NDArray[Any]:
    return values.to_numpy(zero_copy_only=False)
