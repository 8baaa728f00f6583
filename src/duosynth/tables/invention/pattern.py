"""Codes of one length, with an alphabet for each position."""

import math
import re
import string
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.tables.invention.checks import iban_digits, luhn_digit
from duosynth.tables.invention.serials import MAX_SIZE, Serials, scrambled
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD, people_by_value

Check = Literal["luhn", "iban"]
MAX_LENGTH = 200

_DIGITS, _UPPER, _LOWER = string.digits, string.ascii_uppercase, string.ascii_lowercase
_ALPHABETS = (
    _DIGITS,
    _DIGITS + _LOWER[:6],
    _DIGITS + _UPPER[:6],
    _UPPER,
    _LOWER,
    _DIGITS + _UPPER,
    _DIGITS + _LOWER,
    _UPPER + _LOWER,
    _DIGITS + _UPPER + _LOWER,
)
_FEW_LETTERS, _NEARLY_ALL = 8, 0.9
_SHORTEST_CAPITALS = 4  # shorter ones are countries, currencies and the like
_CHECK_SLOTS = {None: [], "luhn": [-1], "iban": [2, 3]}


class Pattern(Record):
    slots: tuple[Annotated[str, Field(min_length=1, max_length=64)], ...] = Field(
        min_length=1, max_length=MAX_LENGTH + 20
    )
    serials: Serials
    """Spelled by the last slots that vary. The earlier ones are random."""
    check: Check | None = None

    @model_validator(mode="after")
    def _serials_fit(self) -> Self:
        if self.serials.size != _size(self.slots, _counting(self.slots, self.check)):
            raise ValueError("the pattern and its serial numbers do not agree")
        return self

    @classmethod
    def avoiding(
        cls,
        slots: tuple[str, ...],
        real: pd.Series,
        need: int,
        rng: np.random.Generator,
        check: Check | None = None,
    ) -> Self | None:
        """A supply of codes that are not in `real`, or None if these slots have too little room."""
        letters = _letters(real[real.str.len() == len(slots)], len(slots))
        counting = _counting(slots, check)
        taken, matches = np.zeros(len(letters), np.int64), np.ones(len(letters), bool)
        for at, slot in enumerate(slots):
            digit = pd.Index(list(map(ord, slot))).get_indexer(letters[:, at])
            if at in counting:
                taken = taken * len(slot) + digit
            if at in counting or (len(slot) == 1 and check is None):
                matches &= digit >= 0
        serials = Serials.avoiding(taken[matches], _size(slots, counting), need, rng)
        return None if serials is None else cls(slots=slots, serials=serials, check=check)

    def render(self, index: Codes, seed: int) -> list[str]:
        serial, laps = self.serials.pick(index, seed)
        counting = _counting(self.slots, self.check)
        letters = np.empty((len(index), len(self.slots)), np.uint32)
        for at, slot in reversed(list(enumerate(self.slots))):
            if at in counting:
                serial, digit = np.divmod(serial, len(slot))
            else:
                digit = scrambled(index, seed + at + 1, len(slot))
            letters[:, at] = np.array(list(map(ord, slot)))[digit]
        codes: list[str] = letters.view(f"U{len(self.slots)}")[:, 0].tolist()
        if self.check == "luhn":
            codes = [code[:-1] + luhn_digit(code[:-1]) for code in codes]
        elif self.check == "iban":
            codes = [code[:2] + iban_digits(code) + code[4:] for code in codes]
        return [f"{code}~{lap}" if lap else code for code, lap in zip(codes, laps, strict=True)]


def learn_slots(alike: pd.Series, *, wide: bool) -> tuple[str, ...]:
    """An alphabet for each position of equally long codes; `wide` gives the most room."""
    letters = _letters(alike, len(alike.iloc[0]))
    owners, slots = None if alike.index.is_unique else alike.index.to_numpy(), []
    for column in letters.T:
        points, counts = np.unique(column, return_counts=True)
        crowded = people_by_value(pd.Series(column), owners)[points].to_numpy() >= CROWD
        seen, common = "".join(map(chr, points)), "".join(map(chr, points[crowded]))
        opens = wide and (len(seen) > 1 or seen == "0")
        if counts[crowded].sum() >= 0.95 * len(column) and not opens:
            slots.append(common)
            continue
        alphabet = next((a for a in _ALPHABETS if set(seen) <= set(a)), _ALPHABETS[-1])
        slots.append(alphabet if slots or "0" in seen else alphabet.replace("0", ""))
    return tuple(slots)


def without_words(slots: tuple[str, ...], column: pd.Series) -> tuple[str, ...]:
    """With random letters for a word, which may be a name, as in `Dr_Okafor_1234.pdf`.

    The leading word stays, as do a file's extension and one that nearly all of the `column` has.
    """
    marks = "".join("w" if s.isalpha() and len(s) <= _FEW_LETTERS else " " for s in slots)
    kept, firsts = list(slots), "".join(slot[0] for slot in slots)
    for run in re.finditer("ww+", marks):
        word = "".join(slots[run.start() : run.end()])
        leads = not any(map(str.isalnum, firsts[: run.start()]))
        extension = re.fullmatch(r"\d\d\.[a-z]{3,4}", firsts[max(run.start() - 3, 0) :])
        if leads or extension or (word.isupper() and len(run[0]) < _SHORTEST_CAPITALS):
            continue
        if column.str.contains(word, regex=False).mean() < _NEARLY_ALL:
            for at in range(*run.span()):
                kept[at] = _UPPER if slots[at].isupper() else _LOWER
    return tuple(kept)


def _letters(codes: pd.Series, length: int) -> NDArray[np.uint32]:
    return np.array(codes.tolist(), f"U{length}").view(np.uint32).reshape(-1, length)


def _counting(slots: tuple[str, ...], check: Check | None) -> list[int]:
    computed = {at % len(slots) for at in _CHECK_SLOTS[check]}
    chosen: list[int] = []
    for at in reversed(range(len(slots))):
        if len(slots[at]) > 1 and at not in computed:
            if _size(slots, [*chosen, at]) > MAX_SIZE:
                break
            chosen.append(at)
    return chosen


def _size(slots: tuple[str, ...], counting: list[int]) -> int:
    return math.prod(len(slots[at]) for at in counting)
