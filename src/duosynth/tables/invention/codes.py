"""Invented keys: numbers with a fixed prefix, and codes of any other shape."""

import string
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.tables.invention.pattern import MAX_LENGTH, Check, Pattern, learn_slots, without_words
from duosynth.tables.invention.serials import MAX_SIZE, Serials, shuffled
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD, people_by_value

_MAX_PATTERNS = 24
_CYCLE = 200
_SAMPLE = 1_000
_HUGE = 10**30


class Counter(Record):
    """A number between a prefix and a suffix."""

    form: Literal["counter"] = "counter"
    prefix: str = Field(default="", max_length=MAX_LENGTH)
    suffix: str = Field(default="", max_length=MAX_LENGTH)
    width: int = Field(default=0, ge=0, le=MAX_LENGTH)
    """Digits, where numbers are padded with zeros."""
    beyond: int = Field(ge=-_HUGE, le=_HUGE)
    """Counting starts here, well past the real numbers, once there is no room among them."""
    low: int = Field(default=0, ge=-_HUGE, le=_HUGE)
    serials: Serials | None = None
    """The room among the real numbers, from `low` up."""

    @classmethod
    def learn(
        cls,
        real: pd.Series,
        need: int,
        rng: np.random.Generator,
        *,
        integers: bool,
        within: range | None,
    ) -> Self | None:
        prefix, suffix = ("", "") if integers else _affixes(real)
        digits = real.str.slice(len(prefix), -len(suffix) or None)
        if not integers and not digits.str.fullmatch("[0-9]{1,18}").all():
            return None
        numbers = sorted(map(int, digits.tolist()))
        padded = digits[digits.str.match("0.")].str.len()
        low, high = _rounded_outwards(numbers[len(numbers) // 50], numbers[-1 - len(numbers) // 50])
        if within is not None:  # hashes fill their type, so that rounding would overrun it
            low, high = max(low, within.start), min(high, within.stop)
        size = min(high - low, MAX_SIZE)
        taken = np.array([n - low for n in numbers if 0 <= n - low < size], np.int64)
        # The margin is as wide as the real range, to clear real rows that were not seen.
        _, beyond = _rounded_outwards(numbers[0], 2 * numbers[-1] - numbers[0] + 10)
        return cls(
            prefix=prefix,
            suffix=suffix,
            width=int(padded.mode().iloc[0]) if len(padded) else 0,
            beyond=beyond,
            low=low,
            serials=Serials.avoiding(taken, size, need, rng),
        )

    @property
    def room(self) -> int:
        """How many of its first values lie among the real ones."""
        return self.serials.capacity if self.serials else 0

    def render(self, index: Codes, seed: int) -> list[str]:
        if self.serials is None:
            numbers = self.beyond + index.astype(object)  # Python's integers cannot overflow
        else:
            room, picked = self.serials.capacity, self.serials.pick(index, seed)[0].astype(object)
            past = self.beyond - room + index.astype(object)
            numbers = np.where(index < room, self.low + picked, past)
        prefix, width, suffix = self.prefix, self.width, self.suffix
        return [prefix + str(number).zfill(width) + suffix for number in numbers]


class Shapes(Record):
    """Codes in each of the column's common shapes, in proportion."""

    form: Literal["shapes"] = "shapes"
    patterns: tuple[Pattern, ...] = Field(min_length=1, max_length=_MAX_PATTERNS)
    weights: tuple[Annotated[int, Field(ge=1, le=_CYCLE)], ...] = (1,)

    @model_validator(mode="after")
    def _weighted(self) -> Self:
        if len(self.weights) != len(self.patterns):
            raise ValueError("the patterns and their weights do not agree")
        return self

    @classmethod
    def learn(
        cls, real: pd.Series, need: int, rng: np.random.Generator, check: Check | None = None
    ) -> Self:
        usable = real[real.str.len().between(1, MAX_LENGTH)]
        outlines = _outlines(usable)
        counts = outlines.value_counts().iloc[:_MAX_PATTERNS]
        people = people_by_value(outlines, outlines.index.to_numpy())[counts.index]
        counts = counts[(people >= CROWD) & (counts >= len(real) / _CYCLE)]
        groups = [usable[outlines == outline] for outline in counts.index]
        if not groups:
            return cls.anonymous(real, rng)
        sample = usable.iloc[:: len(usable) // _SAMPLE + 1]
        shares = (counts / counts.sum()).tolist()
        # A round of the weights takes that many codes of each shape, so it must not outrun them.
        weights = tuple(max(round(share * min(_CYCLE, need)), 1) for share in shares)
        for wide, extra in [(False, 0), *((True, extra) for extra in range(12))]:
            patterns = []
            for alike, share in zip(groups, shares, strict=True):
                slots = without_words(learn_slots(alike, wide=wide), sample)
                last = slots[-1] if slots[-1].isalpha() and len(slots[-1]) > 9 else string.digits
                own = max(round(share * need), 1)
                patterns.append(Pattern.avoiding(slots + (last,) * extra, real, own, rng, check))
            if None not in patterns:
                return cls(patterns=tuple(filter(None, patterns)), weights=weights)
        return cls.anonymous(real, rng)

    @classmethod
    def anonymous(cls, real: pd.Series, rng: np.random.Generator, start: str = "") -> Self:
        """Sixteen hexadecimal digits, for values that have no shape in common."""
        digits = [*[string.hexdigits[:16]] * 4, *":" * bool(start)] * (6 if start else 4)
        slots = (*start, *(digits[:-1] if start else digits))
        pattern = Pattern.avoiding(slots, real, len(real), rng)
        assert pattern is not None  # 16**15 numbers leave room
        return cls(patterns=(pattern,))

    @property
    def room(self) -> int:
        """How many of its first values need no suffix to tell them apart."""
        pairs = zip(self.patterns, self.weights, strict=True)
        return min(p.serials.capacity // weight for p, weight in pairs) * sum(self.weights)

    def render(self, index: Codes, seed: int) -> list[str]:
        ends = np.cumsum(self.weights)
        cycle, turn = np.divmod(index, ends[-1])
        turn = shuffled((turn + cycle * 7919) % ends[-1], int(ends[-1]), seed)
        which = np.searchsorted(ends, turn, side="right")
        codes = np.empty(len(index), object)
        for at, (pattern, weight) in enumerate(zip(self.patterns, self.weights, strict=True)):
            own = which == at
            codes[own] = pattern.render(cycle[own] * weight + ends[at] - 1 - turn[own], seed)
        return codes.tolist()


def _affixes(real: pd.Series) -> tuple[str, str]:
    """What every value has before and after its number. A few people could share a secret."""
    if real.index.nunique() < CROWD:
        return "", ""
    first, last = real.min(), real.max()
    shared = next((at for at, letter in enumerate(first) if last[at] != letter), len(first))
    prefix = first[:shared].rstrip(string.digits)
    rest = real.iloc[0][len(prefix) :].lstrip(string.digits)
    fits = max(len(prefix), len(rest)) <= MAX_LENGTH and real.str.endswith(rest).all()
    return (prefix, rest) if fits else ("", "")


def _rounded_outwards(low: int, high: int) -> tuple[int, int]:
    """Round numbers strictly around a range, which say no more than its first digits."""
    unit = 10 ** max(len(str(high - low)) - 1, 1)
    start = low // unit * unit
    shortest = 10 ** (len(str(low)) - 1) if low > 0 else low
    return max(start, min(shortest, low)) if low > 0 else start, (high // unit + 1) * unit


def _outlines(codes: pd.Series) -> pd.Series:
    """Length and punctuation, and the leading letters too if they come from a short list."""
    outlines = codes.str.replace("[A-Za-z0-9]", "x", regex=True)
    leads = codes.str.replace("(?s)[^A-Za-z].*", "", regex=True)
    listed = leads.nunique() <= min(_MAX_PATTERNS * 4, len(codes) // 10)
    return leads + "\n" + outlines if listed and (leads != "").all() else outlines
