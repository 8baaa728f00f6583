"""Pairs of values that never go together, such as a spouse's income and no spouse.

Trees shrink a chance towards zero but never reach it, and in a small class they stop far short.
A fork that is banned on one side sends a row the other way, and learns from the other rows alone.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from duosynth.core.archive import State, ensure
from duosynth.core.compiling import compiled
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.ensemble import Indices
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD, people_in

Sets = NDArray[np.uint64]
"""Sets of outcomes, each a few words with a bit for each outcome."""

WORD = 64
_CODES = 256
_STRAY_SHARE = 0.02  # of the people expected: typing slips, too few to be shared as a pattern
_PATTERN_SHARE = 0.01  # of a class; without bans, trees would add about half as many strays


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


@compiled()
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
    """Each outcome's state, with a line for each way to pool the cells.

    The first pools all intervals. A second, if there are islands, pools the cells of each.
    """
    apart = np.append(cells.low == cells.high, np.ones(1 + echoes, bool))
    poolings = [apart.cumsum() * apart - apart.all()]
    if (islands := cells.islands()).any():
        poolings.append(np.append(islands, islands[-1] + 1 + np.arange(1 + echoes)))
    return np.array(poolings, np.uint8)


class Witnesses:
    """The rows that show a pair to be absent: the class's own, which have `weights`, then mentors.

    Mentors can bear out what the class is too small to show.
    """

    def __init__(self, owners: Codes, weights: Floats, least: int) -> None:
        self.own = len(weights)
        self._owners, self._weights, self._least = owners, weights, least
        # Each row is its share of a person. One row for each would hang on the order of the rows.
        views = (owners[:end] for end in {self.own, len(owners)})  # without and with mentors
        self._views = [1 / np.bincount(seen)[seen] for seen in views]

    def absent(self, pairs: Codes, shape: tuple[int, int]) -> Mask:
        """The pairs that at `least` so many people would have by chance, and hardly anyone has."""
        found = np.zeros(shape, bool)
        for shares in self._views:
            rows, people = (_counts(pairs[: len(shares)], shape, by) for by in (None, shares))
            absent = _absent(rows, people, self._least)
            if absent.any() and not self._are_a_pattern(absent.take(pairs[: self.own])):
                found |= absent
        return found

    def _are_a_pattern(self, strays: Mask) -> bool:
        """Frauds may pay in any currency but their country's, though few in any one."""
        many = self._weights[strays].sum() >= _PATTERN_SHARE * self._weights.sum()
        return bool(many) and people_in(strays, self._owners[: self.own]) >= CROWD


def find_bans(
    parents: Bytes, parent_states: list[Bytes], outcomes: Bytes, states: Bytes, seen: Witnesses
) -> Bans:
    varied = [(line, held) for line in states if np.ptp((held := line[outcomes])[: seen.own])]
    if not varied:
        return Bans.none()
    found = {}
    for place, poolings in enumerate(parent_states):
        banned = np.zeros((_CODES, states.shape[1]), bool)
        for (mine, held), theirs in product(varied, poolings):
            if np.ptp(line := theirs[parents[place]]):
                shape = int(mine.max()) + 1, int(theirs.max()) + 1
                absent = seen.absent(held.astype(np.intp) * shape[1] + line, shape)
                banned |= absent.T[np.ix_(np.resize(theirs, _CODES), mine)]
        if banned.any():
            found[place] = as_sets(~banned, -(-states.shape[1] // WORD))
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
