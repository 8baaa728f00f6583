"""Pairs of values that never go together, such as a spouse's income and no spouse.

Trees shrink a chance towards zero but never reach it, and in a small class they stop far short.
A fork that is banned on one side sends a row the other way, and learns from the other rows alone.
"""

from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.absences import States, Witnesses
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import Indices
from duosynth.tables.matrix import Mask

Sets = NDArray[np.uint64]
"""Sets of outcomes, each a few words with a bit for each outcome."""

WORD = 64
_CODES = 256


@dataclass(frozen=True)
class Bans:
    parents: Indices
    """The places of those that ban anything."""
    allowed: Sets
    """For each of them and each of its codes, the outcomes that may follow."""

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int32), np.empty((0, _CODES, 0), np.uint64))

    def open_to(self, features: Bytes) -> Sets:
        """With a line for each word and a column for each row. No words: any outcome."""
        return _intersections(self.parents, self.allowed, np.ascontiguousarray(features))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"banning": self.parents, "allowed": self.allowed} if len(self.parents) else {}

    @classmethod
    def checked(cls, state: State, features: int, outcomes: int) -> Self:
        if "banning" not in state.arrays:
            return cls.none()
        parents, words = state.array("banning", np.int32, None), -(-outcomes // WORD)
        ensure(((parents >= 0) & (parents < features)).all(), "a ban has no parent")
        return cls(parents, state.array("allowed", np.uint64, len(parents), _CODES, words))


@numba.njit(nogil=True, cache=True)
def _intersections(parents: Indices, allowed: Sets, features: Bytes) -> Sets:
    found = np.full((allowed.shape[2], features.shape[1]), ~np.uint64(0))
    for word in range(len(found)):
        for place in range(len(parents)):
            line, table, codes = found[word], allowed[place, :, word], features[parents[place]]
            for row in range(len(line)):
                line[row] &= table[codes[row]]
    return found


def as_sets(members: Mask, words: int) -> Sets:
    """The last axis has an entry for each outcome, and becomes this many words."""
    bits = np.zeros((*members.shape[:-1], words * WORD), bool)
    bits[..., : members.shape[-1]] = members
    return np.packbits(bits, axis=-1, bitorder="little").view("<u8")


def find_bans(
    parents: Bytes, parent_states: list[States], outcomes: Bytes, states: States, seen: Witnesses
) -> Bans:
    found = {}
    for place, theirs in enumerate(parent_states):
        if absences := seen.absences(parents[place], theirs, outcomes, states):
            banned = np.pad(np.any(absences, axis=0), ((0, _CODES - theirs.outcomes), (0, 0)))
            found[place] = as_sets(~banned, -(-states.outcomes // WORD))
    if not found:
        return Bans.none()
    return Bans(np.array(list(found), np.int32), np.array(list(found.values())))
