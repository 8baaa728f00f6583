"""Read numbers, with whatever marks, signs and units a spreadsheet put on them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from duosynth.tables.io.cells.spellings import (
    CURRENCY,
    GROUP_MARKS,
    LEDGER_SIDE,
    MAX_DECIMALS,
    PREFIX,
    SPACE,
    SUFFIX,
    SYMBOL,
    NumberSpelling,
)
from duosynth.tables.io.cells.words import (
    Reading,
    Words,
    all_match,
    as_numpy,
    has_any,
    lengths,
    matches,
    places_of,
    run_together,
    split,
)
from duosynth.tables.protection import FREQUENT

_EXPONENT = r"(?:[eE][+-]?\d{1,3})?"
_INFINITY = "(?i:inf|infinity)"
_DIGITS = rf"(?:\d[\d{GROUP_MARKS}]*\d|\d\.?|[.,]\d+){_EXPONENT}|\d+\.|{_INFINITY}"
NUMBER = (
    rf"(?:(?P<lead>[-−+(]) ?)?(?P<prefix>{PREFIX})(?P<sign>[-−(]?)(?P<digits>{_DIGITS})"
    rf"(?P<trail>-?)(?P<suffix>{SUFFIX})(?P<close>\)?)"
)
_PLAIN = rf"-?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|{_INFINITY})"
_ACCOUNTING_ZERO = rf"(?:{CURRENCY}){SPACE}*-|-{SPACE}*(?:{CURRENCY})"
_DAY_IN_DIGITS = r"(?:19|20|99)\d\d[01]\d[0-3]\d"
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_EXACT_INTEGERS = 1e15

_Parts = dict[str, pa.Array]
_Signed = tuple[np.ndarray, dict[str, Any]]
"""Which words are negative, and what stands round the digits."""


def read_numbers(words: Words, *, expected: bool) -> list[Reading]:
    """No reading for text and codes, and two for a column of values such as `1.250`."""
    ornaments: dict[str, Any]
    if (as_written := _plain_values(words.text)) is not None:
        digits = pc.ascii_ltrim(words.text, "-")
        negative, ornaments = np.signbit(as_written), {}
    elif not (parts := split(words.text, NUMBER)):
        return _beside_dashes(words, expected)
    elif signed := _signed(words, parts, expected):
        digits, (negative, ornaments) = parts["digits"], signed
    else:
        return []
    readings = []
    for decimal, thousands in _conventions(digits, unadorned=as_written is not None):
        plain = pc.replace_substring(digits, thousands, "") if thousands else digits
        plain = pc.replace_substring(plain, ",", ".") if decimal == "," else plain
        width = 0 if thousands else _zero_filled_width(plain)
        if expected or width or not _is_code(digits, plain, thousands):
            style = ornaments | {"decimal": decimal or ".", "thousands": thousands, "width": width}
            style["lakhs"] = thousands == "," and bool(matches(digits, f"{_LAKHS}.*").any())
            values = as_written
            if values is None or thousands:
                values = as_numpy(plain.cast(pa.float64())) * np.where(negative, -1, 1)
            readings.append(_reading(words, plain, values, style, assumes=decimal))
    return readings


def _beside_dashes(words: Words, expected: bool) -> list[Reading]:
    """A spreadsheet's accounting format writes zero as `$-`."""
    zero = matches(words.text, _ACCOUNTING_ZERO)
    if zero.all() or not zero.any():
        return []
    others = Words(words.text.filter(~zero), words.counts[~zero])
    places = np.where(zero, -1, np.cumsum(~zero) - 1)
    return [
        replace(found, values=found.values.reindex(places, fill_value=0).reset_index(drop=True))
        for found in read_numbers(others, expected=expected)
    ]


def _plain_values(text: pa.Array) -> np.ndarray | None:
    """The numbers, if every word is written as a program writes one."""
    # Of words made of digits, points and minus signs, Arrow parses just those that are plain.
    others = set(run_together(text).translate(None, b"0123456789.-"))
    simple = others <= set(b"eE+")
    if not all_match(text.filter(places_of(text, "eE+") >= 0) if simple else text, _PLAIN):
        return None
    try:
        return as_numpy(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _signed(words: Words, parts: _Parts, expected: bool) -> _Signed | None:
    suffixes = parts["suffix"].unique()
    sides = suffixes.filter(matches(suffixes, LEDGER_SIDE))
    # `10.42 DR` is a debit, but `4 DR` is a car, and `1042CR` a code.
    spaced = len(words) >= FREQUENT and all_match(sides, " .*")
    if len(sides) and not (expected or spaced or has_any(parts["digits"], ".,")):
        return None
    if has_any(sides, "D"):
        return _by_ledger_side(parts)
    if not _ornaments_agree(words, parts, expected):
        return None
    signs = pc.binary_join_element_wise(parts["lead"], parts["sign"], parts["trail"], "")
    return matches(signs, "[-−(]"), _ornaments(parts)


def _by_ledger_side(parts: _Parts) -> _Signed | None:
    """`DR` is negative, alone or beside `CR` or no mark. No other row may sway a cell's sign."""
    *others, debit = sorted(parts["suffix"].unique().to_pylist(), key=lambda side: "D" in side)
    credit = "".join(others)
    sided = all(re.fullmatch(f"(?:{LEDGER_SIDE})?", side) for side in (credit, debit))
    signed = any(lengths(parts[part]).any() for part in ("lead", "sign", "trail", "close"))
    if signed or not sided or "D" in credit or len(others) > 1 or len(parts["prefix"].unique()) > 1:
        return None
    style = {"prefix": parts["prefix"][0].as_py(), "suffix": credit, "negative_suffix": debit}
    return as_numpy(pc.equal(parts["suffix"], debit)), style


def _ornaments_agree(words: Words, parts: _Parts, expected: bool) -> bool:
    if any(len(parts[affix].unique()) > 1 for affix in ("prefix", "suffix")):
        return False
    signs = pc.binary_join_element_wise(*(parts[p] for p in ("lead", "sign", "trail", "close")), "")
    if not all_match(signs.unique(), r"[-−+]?|\(\)"):
        return False
    if matches(words.text, r"\+[\d ]{7,}").any():  # telephone numbers
        return False
    # A few values such as "36 months" are labels, and a word in a few rows may be someone's.
    suffix = parts["suffix"][0].as_py()
    return expected or len(words) >= FREQUENT or bool(re.fullmatch(f"(?:{SYMBOL})?", suffix))


def _ornaments(parts: _Parts) -> dict[str, Any]:
    brackets, trailing = (lengths(parts[part]).any() for part in ("close", "trail"))
    inside = lengths(parts["sign"]).any() and not lengths(parts["lead"]).any()
    negative = "(x)" if brackets else "x-" if trailing else "-x"
    return {
        "prefix": parts["prefix"][0].as_py(),
        "suffix": parts["suffix"][0].as_py(),
        "negative": f"${negative}" if inside and not trailing else negative,
    }


def _conventions(digits: pa.Array, *, unadorned: bool) -> Iterator[tuple[str | None, str]]:
    """Each pair of a decimal mark and a thousands mark under which every word is a number."""
    marks = {mark for mark in ("." if unadorned else GROUP_MARKS) if has_any(digits, mark)}
    for decimal in (".", ",") if marks & {".", ","} else (None,):
        grouping = marks - {decimal}
        if len(grouping) > 1:
            continue
        thousands = "".join(grouping)
        whole = rf"\d*|[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+" if thousands else r"\d*"
        whole += f"|{_LAKHS}" * (thousands == ",")
        pattern = rf"(?:{whole})(?:[{decimal or '.'}]\d*)?{_EXPONENT}|{_INFINITY}"
        if (unadorned and decimal != ",") or all_match(digits, pattern):
            yield decimal, thousands


def _zero_filled_width(plain: pa.Array) -> int:
    """Of a mainframe's `0000012.50`, or of its dates beside `00000000`. `008.45` is a code."""
    dated = all_match(plain, f"0{{8}}|{_DAY_IN_DIGITS}") and has_any(plain, "129")
    shaped = dated or all_match(plain, r"\d{4,18}\.\d{1,9}")
    filled = shaped and pc.any(pc.starts_with(plain, "0")).as_py()
    return int(lengths(plain).max()) if filled else 0


def _is_code(digits: pa.Array, plain: pa.Array, thousands: str) -> bool:
    """Whether these digits name something, so that reading them as a quantity would harm them."""
    point = places_of(plain, ".")
    long = plain.filter(point != 1)
    if matches(long.filter(pc.starts_with(long, "0")), r"0\d.*").any():
        return True
    if (point >= 0).any():
        return False
    sizes = lengths(digits)
    like_an_address = bool(thousands) and sizes.min() == sizes.max() >= len("123.456.789")
    suspects = plain.filter((sizes >= 16) | (places_of(plain, "eE") >= 0))
    return like_an_address or bool(matches(suspects, r"\d{16,}|\d+[eE]\d+").any())


def _reading(
    words: Words, plain: pa.Array, values: np.ndarray, style: dict[str, Any], assumes: str | None
) -> Reading:
    finite = np.isfinite(values)
    point, power = places_of(plain, "."), places_of(plain, "eE")
    decimals = np.where(point < 0, 0, np.where(power < 0, lengths(plain), power) - point - 1)
    if not finite.all() and (infinite := plain.filter(matches(plain, _INFINITY))):
        style["infinity"] = infinite[0].as_py()
    if finite.any() and (power[finite] >= 0).all():
        style["exponent"] = "E" if has_any(plain, "E") else "e"
        style["decimals"] = min(int(decimals.max()), MAX_DECIMALS)
    elif (point[power < 0] < 0).all() and _are_whole(values):
        values = values.astype(np.int64)
        assumes = assumes if style["thousands"] else None  # `5.00E+05` is no sign of a locale
    else:
        style["decimals"] = _padding(words, plain, decimals, finite & (power < 0))
    return Reading(pd.Series(values), NumberSpelling(**style), assumes)


def _are_whole(values: np.ndarray) -> bool:
    return bool(((np.abs(values) < _EXACT_INTEGERS) & (values == values.round())).all())


def _padding(words: Words, plain: pa.Array, decimals: np.ndarray, ordinary: np.ndarray) -> int:
    """The decimals that the column is filled up to with zeros."""
    if not ordinary.any():
        return 0
    fewest = int(decimals[ordinary].min())
    padded = ordinary & (decimals > 0) & as_numpy(pc.ends_with(plain, "0"))
    if padded.any():
        usual = int(np.bincount(decimals[padded], words.counts[padded]).argmax())
        if words.share(decimals >= usual) > 0.5 and words.share(padded) > words.share(
            ordinary & (decimals < usual)
        ):
            return min(usual, MAX_DECIMALS)
    # With no zero to go by, equal decimals throughout are the only sign of a fixed format.
    return min(fewest, MAX_DECIMALS if fewest == decimals.max() else 1)
