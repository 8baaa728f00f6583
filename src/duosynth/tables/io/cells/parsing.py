"""Turn a column of text cells into the typed columns that it could be."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from duosynth.tables.io.cells.durations import DURATION, read_durations
from duosynth.tables.io.cells.likeness import LIKE_A_DATE, NO_CODE
from duosynth.tables.io.cells.moments import read_moments
from duosynth.tables.io.cells.numbers import NUMBER, read_numbers
from duosynth.tables.io.cells.spellings import SYMBOL, BooleanSpelling
from duosynth.tables.io.cells.words import (
    MISSING_MARKS,
    Reading,
    Words,
    all_match,
    as_numpy,
    has_any,
    lengths,
    matches,
    run_together,
)
from duosynth.tables.io.layout import Family
from duosynth.tables.matrix import Mask
from duosynth.tables.protection import FEW_VALUES

Typing = Literal["none", "loose", "strict"]
"""How far a source's own types go. With none, as in CSV, text may be anything. With loose ones,
as in JSON, it is not a whole number. With strict ones, as in Parquet, it may only be a date
or a duration."""

MISSING_AMONG_TEXT = ("?", "\\N", "NULL", "#N/A")
"""Unlike `NA` or `None`, these are never a country or an answer."""
_NO_DATE = r"(?:0000[-/.]00[-/.]00|00[-/.]00[-/.]0000)(?:[ T]00:00(?::00)?(?:\.0+)?)?"
"""What MySQL and SAP write for a missing one."""
_TIMES = (("durations", rf"\s*(?:{DURATION})\s*"), ("dates", LIKE_A_DATE))
_AMOUNT = r"\D*(?:[\d,' ]*\.|[\d.' ]*,)\d\d?\D*|\D*\d+(?:,\d+)*,\d{3}\D*"
_LIKE_A_NUMBER = rf"{NUMBER}|(?:\D{{0,5}}[^\dA-Za-z])?\d+(?:[,.' ]\d{{3}})*[.,]\d\d\D{{0,6}}"
_ADORNED = rf".*(?:{SYMBOL}|\d,\d).*"
_NEARLY_ALL, _ALL_BUT_A_FEW = 0.9, 0.98
_MANY_WORDS = 10
_FLOAT_DIGITS = 15
_PROBED_ROWS = 2_000
_VISIBLE_ASCII = bytes(range(ord("!"), ord("~") + 1))


@dataclass(frozen=True)
class Strays:
    """The few cells that keep a column from being numbers or dates."""

    among: str
    rows: NDArray[np.int64]


class TextColumn:
    def __init__(self, cells: pa.ChunkedArray, typing: Typing, missing: Collection[str]) -> None:
        words, self._codes = _encoded(cells.cast(pa.large_string()).combine_chunks())
        self._typing, self._declared = typing, tuple(missing)
        self._text = tidied(words) if typing == "none" else words
        self._counts = np.bincount(self._codes + 1, minlength=len(words) + 1)[1:]
        short = lengths(self._text) <= max(map(len, MISSING_MARKS))
        self._marks = _among(self._text, self._declared)
        self._marks[short] |= _among(pc.ascii_lower(self._text.filter(short)), MISSING_MARKS)
        if (zeros := as_numpy(pc.starts_with(self._text, "00"))).any():
            self._marks[zeros] |= matches(self._text.filter(zeros), _NO_DATE)
        unmarked = self._text.filter(~self._marks) if self._marks.any() else self._text
        self.words = Words(unmarked, self._counts[~self._marks])

    def readings(self, expected: Family | None, *, year_first: bool) -> list[Reading]:
        """Every way to read the column as something other than text."""
        if not len(self.words) or expected == "text":
            return []
        readings, known = [], expected is not None
        if expected not in ("integer", "number"):
            readings = read_moments(self.words, expected=known, year_first=year_first)
        if expected in (None, "duration") and not readings:
            # Few values like `30 days` are labels. Many are numbers, where text may be a number.
            whole_days = self._typing == "strict" and len(self.words) > FEW_VALUES
            readings = read_durations(self.words, expected=known, whole_days=whole_days)
        if readings or expected == "duration" or (self._typing == "strict" and not known):
            return readings
        if all_match(self.words.text, "(?i:true|false)"):
            return [_booleans(self.words)]
        if self._typing == "loose" and expected is None and all_match(self.words.text, r"\d+"):
            return []
        if expected == "integer" and _are_long_integers(self.words):
            return [Reading(pd.to_numeric(self.words.text.to_pandas()), None)]
        return read_numbers(self.words, expected=known)

    def typed(self, reading: Reading) -> tuple[pd.Series, str | None]:
        """The column under one reading, and the mark that its missing cells had."""
        return self._spread(reading.values, self._marks)

    def as_text(self, usual_mark: str | None = None) -> tuple[pd.Series, str | None]:
        missing = _among(self._text, self._declared)
        if self._typing == "none":
            missing |= lengths(self._text) == 0
            # Beside empty cells a mark says something else, and merging the two would lose it.
            marks = MISSING_AMONG_TEXT if usual_mark is None else (usual_mark,)
            if usual_mark is not None or not missing.any():
                missing |= _among(self._text, marks)
        return self._spread(pd.Series(self._text.filter(~missing), dtype="str"), missing)

    def strays(self) -> Strays | None:
        if not has_any(self.words.text[:_MANY_WORDS], "0123456789"):  # spares the long patterns
            return None
        strict = self._typing == "strict"
        # Among a few labels, such as 0, 1, 2 and "3+", only a very rare word is out of place.
        enough = _NEARLY_ALL if len(self.words) >= _MANY_WORDS else _ALL_BUT_A_FEW
        for among, pattern in _TIMES if strict else (*_TIMES, ("numbers", _LIKE_A_NUMBER)):
            if matches(self.words.text[:_MANY_WORDS], pattern).mean() < 0.5:
                continue
            fitting = matches(self.words.text, pattern)
            odd = np.flatnonzero(~self._marks)[~fitting]
            if self.words.share(fitting) < enough:
                continue
            alike = Words(self.words.text.filter(fitting), self.words.counts[fitting])
            if (len(odd) and not strict) or _no_codes(alike, among):
                return Strays(among, np.flatnonzero(np.isin(self._codes, odd)))
        return None

    def hides_amounts(self) -> bool:
        """Whether text that is trusted to be text has many values such as `$1,250.00` or `7.5%`."""
        some = pc.utf8_trim_whitespace(self.words.text[:_PROBED_ROWS])
        if self._typing != "strict" or len(some) <= FEW_VALUES:
            return False
        return all_match(some, NUMBER) and bool(matches(some, _ADORNED).any())

    def _spread(self, values: pd.Series, missing: Mask) -> tuple[pd.Series, str | None]:
        """One value for each word that is not missing becomes one for each row."""
        places = np.append(np.where(missing, -1, np.cumsum(~missing) - 1), -1)[self._codes]
        if (places < 0).any() and values.dtype.kind in "iub":
            values = values.convert_dtypes()
        column = pd.Series(values.array.take(places, allow_fill=True), copy=False)
        if not missing.any():
            return column, None
        marks = self._text.filter(missing).dictionary_encode()
        commonest = np.bincount(marks.indices.to_numpy(), self._counts[missing]).argmax()
        return column, marks.dictionary[int(commonest)].as_py()


def _encoded(cells: pa.Array) -> tuple[pa.Array, NDArray[np.integer]]:
    """The words, and each row's place among them or -1. Where few repeat, each cell is a word."""
    probe = cells[:_PROBED_ROWS]
    if not cells.null_count and len(probe.unique()) > _NEARLY_ALL * _PROBED_ROWS:
        return cells.cast(pa.string()), np.arange(len(cells))
    encoded = cells.dictionary_encode()
    return encoded.dictionary.cast(pa.string()), as_numpy(encoded.indices.fill_null(-1))


def _no_codes(words: Words, among: str) -> bool:
    """Tells dates and amounts in mixed formats from codes and versions of the same shape."""
    if among == "dates":
        return all_match(words.text, NO_CODE)
    if among == "durations":
        return True
    return len(words) >= _MANY_WORDS and words.share(matches(words.text, _AMOUNT)) > 0.5


def tidied(words: pa.Array) -> pa.Array:
    """Without stray spaces, and with each accented letter written one way."""
    if not run_together(words).translate(None, _VISIBLE_ASCII):
        return words
    words = pc.utf8_trim_whitespace(words)
    accented = pc.invert(pc.string_is_ascii(words))
    composed = [unicodedata.normalize("NFC", word) for word in words.filter(accented).to_pylist()]
    return pc.replace_with_mask(words, accented, pa.array(composed)) if composed else words


def _among(words: pa.Array, choices: Collection[str]) -> Mask:
    if not choices:
        return np.zeros(len(words), bool)
    return as_numpy(pc.is_in(words, pa.array(choices, pa.string())))


def _are_long_integers(words: Words) -> bool:
    """Such as card numbers, whose last digits a float would lose."""
    return lengths(words.text).max() > _FLOAT_DIGITS and all_match(words.text, r"-?\d{1,19}")


def _booleans(words: Words) -> Reading:
    usual = words.commonest(words.text)
    case = "lower" if usual.islower() else "upper" if usual.isupper() else "title"
    return Reading(pd.Series(matches(words.text, "(?i:true)")), BooleanSpelling(case=case))
