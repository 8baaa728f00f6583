"""Telling parts of real identifiers, found in any identifier column of the synthetic table.

Masking by hand leaves these: a mailbox under another domain, a phone number in a note, or a name
with the surname first.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from duosynth.evaluation.features import Array, Trace
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import CROWD

_LONG_NUMBER = 9  # digits: a phone number without its country's code or leading zero
_BATCH = 20_000


@dataclass(frozen=True)
class _Parts:
    prints: Array
    texts: Codes
    """The text that each one came from."""

    @classmethod
    def of(cls, texts: pa.Array, split: Callable[[pa.Array], "_Parts"]) -> Self:
        starts = range(0, max(len(texts), 1), _BATCH)
        found = [split(texts[start : start + _BATCH]) for start in starts]
        places = [each.texts + start for each, start in zip(found, starts, strict=True)]
        return cls(np.concatenate([each.prints for each in found]), np.concatenate(places))

    def where(self, kept: Mask) -> "_Parts":
        return _Parts(self.prints[kept], self.texts[kept])


def find_traces(columns: Mapping[str, Sequence[pd.Series]]) -> tuple[Trace, ...]:
    """Each column has the training table's cells, the holdout's, and the synthetic table's."""
    if not columns:
        return ()
    made = [_distinct(cells[2])[1] for cells in columns.values()]
    real = {name: _distinct(pd.concat(cells[:2])) for name, cells in columns.items()}
    traces = []
    for what, split in _SPLITS.items():
        released = np.concatenate([_Parts.of(texts, split).prints for texts in made])
        for name, (codes, texts) in real.items():
            parts = _telling(_Parts.of(texts, split), released)
            found = np.bincount(parts.texts, minlength=len(texts) + 1)[codes] > 0
            traces.append(Trace(name, what, *np.split(found, [len(columns[name][0])])))
    return tuple(traces)


def _distinct(cells: pd.Series) -> tuple[Codes, pa.Array]:
    """-1 stands for a missing cell."""
    codes, values = pd.factorize(cells)
    texts = pd.Series(values).astype("str").str.casefold().str.removesuffix(".0")
    return codes, pa.chunked_array(pa.array(texts, pa.large_string())).combine_chunks()


def _telling(parts: _Parts, released: Array) -> _Parts:
    """Those that were released, but for a prefix or a phrase that many identifiers share."""
    parts = parts.where(pd.Index(parts.prints).isin(released))
    holders = pd.Series(parts.texts).groupby(parts.prints).transform("nunique")
    return parts.where(holders.to_numpy() < CROWD)


def _word_pairs(texts: pa.Array) -> _Parts:
    """Neighbouring words, in either order. An initial is no word."""
    words, places = _pieces(texts, r"[^\pL\pM]+")
    words = _hashed(words, places, pc.greater(pc.utf8_length(words), 1))
    pairs = _Parts(words.prints[1:] + words.prints[:-1], words.texts[1:])
    return pairs.where(words.texts[1:] == words.texts[:-1])


def _mailboxes(texts: pa.Array) -> _Parts:
    pieces, places = _pieces(texts, r"[^\pL\pN._%+@-]+")
    boxes = pc.list_element(pc.split_pattern(pieces, "@"), 0)
    return _hashed(boxes, places, pc.greater(pc.find_substring(pieces, "@"), 0))


def _long_numbers(texts: pa.Array) -> _Parts:
    pieces, places = _pieces(texts, r"[^0-9 ().-]+")
    digits = pc.replace_substring_regex(pieces, "[^0-9]+", "")
    ends = pc.utf8_slice_codeunits(digits, -_LONG_NUMBER)
    return _hashed(ends, places, pc.equal(pc.utf8_length(ends), _LONG_NUMBER))


def _pieces(texts: pa.Array, between: str) -> tuple[pa.Array, pa.Array]:
    lists = pc.split_pattern_regex(texts, between)
    return pc.list_flatten(lists), pc.list_parent_indices(lists)


def _hashed(pieces: pa.Array, places: pa.Array, kept: pa.Array) -> _Parts:
    coded = pc.dictionary_encode(pieces.filter(kept))
    prints = pd.util.hash_array(coded.dictionary.to_numpy(zero_copy_only=False), categorize=False)
    return _Parts(prints[coded.indices.to_numpy()], places.filter(kept).to_numpy())


_SPLITS = {"two words": _word_pairs, "a mailbox": _mailboxes, "a long number": _long_numbers}
