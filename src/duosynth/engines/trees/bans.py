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
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.ensemble import Indices
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD

Sets = NDArray[np.uint64]
"""Sets of outcomes, each a few words with a bit for each outcome."""

WORD = 64
_CODES = 256
_STRAY_SHARE = 0.02  # of the people expected: typing slips, too few to be shared as a pattern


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


def states_of(cells: Cells, echoes: int = 0) -> Bytes:
    """For each outcome, its state. All intervals are one; any other outcome has its own."""
    apart = np.append(cells.low == cells.high, np.ones(1 + echoes, bool))
    return (apart.cumsum() * apart - apart.all()).astype(np.uint8)


def find_bans(
    parents: Bytes,
    parent_states: list[Bytes],
    outcomes: Bytes,
    states: Bytes,
    owners: Codes,
    own: int,
    least: int,
) -> Bans:
    """Pairs that at `least` so many people would have by chance, and hardly anyone has.

    Rows from `own` on are mentors, who can bear out what the class is too small to show.
    """
    mine = states[outcomes]
    if not np.ptp(mine[:own]):
        return Bans.none()
    # Each row is its share of a person. One row for each would hang on the order of the rows.
    views = {end: 1 / np.bincount(owners[:end])[owners[:end]] for end in (own, len(outcomes))}
    found = {}
    for place, theirs in enumerate(parent_states):
        if not np.ptp(line := theirs[parents[place]]):
            continue
        shape = int(states.max()) + 1, int(theirs.max()) + 1
        pairs, banned = mine.astype(np.intp) * shape[1] + line, np.zeros(shape, bool)
        for end, shares in views.items():
            rows, people = (_counts(pairs[:end], shape, weights) for weights in (None, shares))
            banned |= _absent(rows, people, least)
        if banned.any():
            by_code = banned.T[np.ix_(np.resize(theirs, _CODES), states)]
            found[place] = as_sets(~by_code, -(-len(states) // WORD))
    if not found:
        return Bans.none()
    return Bans(np.array(list(found), np.int32), np.array(list(found.values())))


def _counts(pairs: Codes, shape: tuple[int, int], weights: Floats | None) -> Floats:
    return np.bincount(pairs, weights, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def _absent(rows: Floats, people: Floats, least: int) -> Mask:
    """From counts by two states. "Anything but this" is a state too, which pools rare values."""
    used = np.outer(rows.any(axis=1), rows.any(axis=0))
    expected = np.outer(*(_with_others(people.sum(axis=at)) for at in (1, 0))) / people.sum()
    held = _with_others(_with_others(rows).T).T
    absent = (expected >= least) & (held <= np.minimum(_STRAY_SHARE * expected, CROWD - 1))
    return used & _covered(_covered(absent).T).T


def _with_others(counts: Floats) -> Floats:
    return np.concatenate([counts, counts.sum(axis=0) - counts])


def _covered(marked: Mask) -> Mask:
    """The states that are marked, themselves or as part of "anything but" another."""
    own, but = np.split(marked, 2)
    return own | (but.sum(axis=0) > but)
