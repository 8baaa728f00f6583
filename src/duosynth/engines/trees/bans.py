"""Pairs of values that never go together, such as a spouse's income and no spouse.

Trees shrink a chance towards zero but never reach it, and in a small class they stop far short.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.ensemble import Indices
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD

_CODES = 256
_LEAST_EXPECTED = 15  # people who would hold the pair by chance
_STRAY_SHARE = (
    0.02  # of those people, and of the class: typing slips, too few to be shared as a pattern
)


@dataclass(frozen=True)
class Bans:
    parents: Indices
    """The places of those that ban anything."""
    bits: Bytes
    """For each of them, a bit for each outcome, in a column for each of its codes."""

    def broken(self, features: Bytes, outcomes: Bytes) -> Mask:
        found, byte = np.zeros(len(outcomes), np.uint8), (outcomes >> 3).astype(np.intp) * _CODES
        for parent, bits in zip(self.parents, self.bits, strict=True):
            found |= bits.take(byte + features[parent])
        return (found >> (outcomes & 7) & 1).astype(bool)

    def state(self) -> State:
        return State(arrays=vars(self).copy())

    @classmethod
    def checked(cls, state: State, features: int, outcomes: int) -> Self:
        parents = state.array("parents", np.int32, None)
        ensure(((parents >= 0) & (parents < features)).all(), "a ban has no parent")
        return cls(parents, state.array("bits", np.uint8, len(parents), -(-outcomes // 8), _CODES))


def states_of(cells: Cells, echoes: int = 0) -> Bytes:
    """For each outcome, its state. All intervals are one; any other outcome has its own."""
    apart = np.append(cells.low == cells.high, np.ones(1 + echoes, bool))
    return (apart.cumsum() * apart - apart.all()).astype(np.uint8)


def find_bans(
    features: Bytes, states: list[Bytes], outcomes: Bytes, owners: Codes, weights: Floats
) -> Bans | None:
    """`states` are the first features', then the outcomes'.

    `weights` are the class's rows'. Later rows are mentors, who can bear out what the class is too small to show.
    """
    mine, own = states[-1][outcomes], len(weights)
    if not np.ptp(mine[:own]):
        return None
    firsts = np.unique(owners, return_index=True)[1]
    people = {end: firsts[firsts < end] for end in (own, len(outcomes))}
    found = {}
    for place, theirs in enumerate(states[:-1]):
        line, shape = theirs[features[place]], (int(states[-1].max()) + 1, int(theirs.max()) + 1)
        pairs = mine.astype(np.intp) * shape[1] + line
        banned = np.any([_absent(pairs[:end], rows, shape) for end, rows in people.items()], axis=0)
        # In a very small class, a few rows are no strays.
        banned &= _table(pairs[:own], shape, weights) <= _STRAY_SHARE * weights.sum()
        if banned.any():
            bits = np.packbits(banned[np.ix_(states[-1], theirs)], axis=0, bitorder="little")
            found[place] = np.pad(bits, ((0, 0), (0, _CODES - len(theirs))))
    return Bans(np.array(list(found), np.int32), np.array(list(found.values()))) if found else None


def _absent(pairs: Codes, people: Codes, shape: tuple[int, int]) -> Mask:
    """By the two states. `people` has one row of each person."""
    held, once = _table(pairs, shape), _table(pairs[people], shape)
    expected = np.outer(once.sum(axis=1), once.sum(axis=0)) / len(people)
    return (expected >= _LEAST_EXPECTED) & (held <= np.minimum(_STRAY_SHARE * expected, CROWD - 1))


def _table(pairs: Codes, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    return np.bincount(pairs, weights, shape[0] * shape[1]).reshape(shape).astype(float)
