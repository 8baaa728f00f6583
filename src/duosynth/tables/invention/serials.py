"""Endless distinct numbers that avoid the real ones, without remembering any of those.

The numbers of a range are sorted by their remainder after division by a modulus. Some remainders
belong to no real number, and only numbers with a few of those are used. They make up at most an
eighth of the range, so all that the record can tell of a value is that it is *not* real, and for
seven values in eight not even that.
"""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.tables.matrix import Codes

MAX_SIZE = 2**60
_LARGEST_SHARE = 8
_ROUNDS = 4


class Serials(Record):
    size: int = Field(ge=1, le=MAX_SIZE)
    modulus: int = Field(default=1, ge=1)
    remainders: tuple[Annotated[int, Field(ge=0)], ...] = Field(default=(0,), min_length=1)

    @model_validator(mode="after")
    def _within_range(self) -> Self:
        distinct = len(set(self.remainders)) == len(self.remainders)
        if not distinct or not max(self.remainders) < self.modulus <= self.size:
            raise ValueError("the serial numbers leave their range")
        return self

    @classmethod
    def avoiding(cls, taken: Codes, size: int, need: int, rng: np.random.Generator) -> Self | None:
        """Numbers below `size` that are not `taken`; None unless there is room for `need` twice."""
        if not len(taken):
            return cls(size=size) if size >= 2 * need else None
        modulus = max(len(taken), 100)
        while (modulus := _coprime_from(modulus, size)) <= min(size, 8 * len(taken) + 1000):
            free = np.flatnonzero(np.bincount(taken % modulus, minlength=modulus) == 0)
            wanted = min(max(16 * need // (size // modulus) + 1, 64), modulus // _LARGEST_SHARE)
            if len(free) >= 2 * wanted:
                chosen = np.sort(rng.choice(free, wanted, replace=False))
                serials = cls(size=size, modulus=modulus, remainders=tuple(chosen.tolist()))
                return serials if serials.capacity >= 2 * need else None
            modulus *= 2
        return None

    @property
    def capacity(self) -> int:
        return self.size // self.modulus * len(self.remainders)

    def pick(self, index: Codes, seed: int) -> tuple[Codes, Codes]:
        """Each index's number, and how many times the supply had run out before it."""
        laps, place = np.divmod(index, self.capacity)
        block, which = np.divmod(shuffled(place, self.capacity, seed), len(self.remainders))
        return block * self.modulus + np.array(self.remainders)[which], laps


def scrambled(index: Codes, seed: int, below: int) -> Codes:
    """A random-looking number under `below` for each index, the same whenever it is asked for."""
    state = index.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return ((state ^ (state >> np.uint64(31))) % np.uint64(below)).astype(np.int64)


def shuffled(index: Codes, size: int, seed: int) -> Codes:
    """Where a seeded permutation of `range(size)` sends each index, without building it."""
    half = ((size - 1).bit_length() + 1) // 2
    places, pending = index % size, np.arange(len(index))
    while len(pending):  # a Feistel network, applied again to results past the end
        left, right = np.divmod(places[pending], 1 << half)
        for turn in range(_ROUNDS):
            left, right = right, left ^ scrambled(right, seed * _ROUNDS + turn, 1 << half)
        places[pending] = left << half | right
        pending = pending[places[pending] >= size]
    return places


def _coprime_from(start: int, size: int) -> int:
    """A modulus that shares no factor with the digits, so that no last digit is favoured."""
    return next(m for m in range(start, 2 * start + 1000) if math.gcd(m, 30 * size) == 1)
