"""Pairs of values that never go together, such as a spouse's income and no spouse.

Trees shrink a chance towards zero but never reach it, and in a small class they stop far short.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.ensemble import Indices
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import CROWD

_CODES = 256
_STRAY_SHARE = 0.02  # of the people expected: typing slips, too few to be shared as a pattern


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
    features: Bytes, states: list[Bytes], outcomes: Bytes, owners: Codes, own: int, least: int
) -> Bans | None:
    """Pairs that at `least` so many people would have by chance, and hardly anyone has.

    `states` are the first features', then the outcomes'. Rows from `own` on are mentors, who can
    bear out what the class is too small to show.
    """
    mine = states[-1][outcomes]
    if not np.ptp(mine[:own]):
        return None
    firsts = np.unique(owners, return_index=True)[1]
    views = {end: firsts[firsts < end] for end in (own, len(outcomes))}
    found = {}
    for place, theirs in enumerate(states[:-1]):
        if not np.ptp(line := theirs[features[place]]):
            continue
        shape = int(states[-1].max()) + 1, int(theirs.max()) + 1
        pairs, banned = mine.astype(np.intp) * shape[1] + line, np.zeros(shape, bool)
        for end, people in views.items():
            banned |= _absent(_counts(pairs[:end], shape), _counts(pairs[people], shape), least)
        if banned.any():
            bits = np.packbits(banned[np.ix_(states[-1], theirs)], axis=0, bitorder="little")
            found[place] = np.pad(bits, ((0, 0), (0, _CODES - len(theirs))))
    return Bans(np.array(list(found), np.int32), np.array(list(found.values()))) if found else None


def _counts(pairs: Codes, shape: tuple[int, int]) -> Codes:
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)


def _absent(rows: Codes, people: Codes, least: int) -> Mask:
    """From counts by two states. "Anything but this" is a state too, which pools rare values."""
    used = np.outer(rows.any(axis=1), rows.any(axis=0))
    expected = np.outer(*(_with_others(people.sum(axis=at)) for at in (1, 0))) / people.sum()
    held = _with_others(_with_others(rows).T).T
    absent = (expected >= least) & (held <= np.minimum(_STRAY_SHARE * expected, CROWD - 1))
    return used & _covered(_covered(absent).T).T


def _with_others(counts: Codes) -> Codes:
    return np.concatenate([counts, counts.sum(axis=0) - counts])


def _covered(marked: Mask) -> Mask:
    """The states that are marked, themselves or as part of "anything but" another."""
    own, but = np.split(marked, 2)
    return own | (but.sum(axis=0) > but)
