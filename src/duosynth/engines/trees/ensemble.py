"""Boosted trees over byte codes as flat arrays, and the compiled code that scores them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.core.archive import State, ensure
from duosynth.core.compiling import compiled
from duosynth.engines.trees.cells import Bytes
from duosynth.tables.matrix import Floats

Indices = NDArray[np.int32]
Singles = NDArray[np.float32]
Words = NDArray[np.uint32]

MAX_LEAVES = 31
FIRST_SET = 256
_VECTOR_ROWS = 128  # a loop over a multiple of this has no slow remainder
_BLOCK_ROWS = 8 * _VECTOR_ROWS  # so that a padded block fits its buffers


@dataclass(frozen=True)
class Ensemble:
    first_split: Indices
    """Tree `t` has splits `first_split[t]` up to `first_split[t + 1]`, and one leaf more."""
    feature: NDArray[np.uint16]
    test: Indices
    """Codes above this go right; or, from `FIRST_SET` up, the codes marked in that set."""
    left_leaves: Words
    """For each split, a bit for each leaf that going right rules out. Leaves run left to right."""
    sets: Bytes
    leaves: Singles

    def __len__(self) -> int:
        return len(self.first_split) - 1

    def arrays(self) -> dict[str, NDArray[Any]]:
        return vars(self).copy()

    def score(self, features: Bytes, rows: NDArray[np.int64] | None = None) -> Floats:
        """The sum over all trees. `features` has a line for each feature, a column for each row."""
        rows = np.arange(features.shape[1]) if rows is None else rows
        total = np.zeros(len(rows))
        add_leaves(total, features, rows, 0, len(self), *self.arrays().values())
        return total

    def scaled(self, factor: float) -> Self:
        return replace(self, leaves=self.leaves * np.float32(factor))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """All their trees in turn. A set that several splits test is stored once."""
        numbers: dict[bytes, int] = {}
        tests: list[NDArray[Any]] = [np.empty(0, np.int32)]
        for part in parts:
            known = [numbers.setdefault(flags.tobytes(), len(numbers)) for flags in part.sets]
            renumbered = np.append(np.arange(FIRST_SET), FIRST_SET + np.array(known, np.int32))
            tests.append(renumbered[part.test])
        splits = np.concatenate([[0], *(np.diff(part.first_split) for part in parts)])
        return cls(
            splits.cumsum(dtype=np.int32),
            np.concatenate([np.empty(0, np.uint16), *(part.feature for part in parts)]),
            np.concatenate(tests, dtype=np.int32),
            np.concatenate([np.empty(0, np.uint32), *(part.left_leaves for part in parts)]),
            np.frombuffer(bytearray().join(numbers), np.uint8).reshape(-1, 256),
            np.concatenate([np.empty(0, np.float32), *(part.leaves for part in parts)]),
        )

    @classmethod
    def checked(cls, state: State, features: int) -> Self:
        """Compiled code checks no bounds, so every index is checked here."""
        first_split = state.array("first_split", np.int32, None)
        feature = state.array("feature", np.uint16, None)
        ensure(are_offsets(first_split, len(feature), MAX_LEAVES - 1), "a tree has unknown splits")
        trees = cls(
            first_split,
            feature,
            state.array("test", np.int32, len(feature)),
            state.array("left_leaves", np.uint32, len(feature)),
            state.array("sets", np.uint8, None, 256),
            state.array("leaves", np.float32, len(feature) + len(first_split) - 1),
        )
        ensure((feature < features).all(), "a tree reads an unknown column")
        known_test = (trees.test >= 0) & (trees.test < FIRST_SET + len(trees.sets))
        ensure(known_test.all() and (trees.sets <= 1).all(), "a tree has an unknown test")
        splits = np.diff(first_split)
        last_leaf_stays = trees.left_leaves >> np.repeat(splits, splits) == 0
        ensure(last_leaf_stays.all(), "a tree has unknown leaves")
        return trees


def are_offsets(starts: Indices, total: int, longest: int) -> bool:
    lengths = np.diff(starts.astype(np.int64))
    spans_all = starts[0] == 0 and starts[-1] == total
    return bool(spans_all and ((lengths >= 0) & (lengths <= longest)).all())


@compiled()
def add_leaves(
    total: Floats,
    features: Bytes,
    rows: NDArray[np.int64],
    first: int,
    last: int,
    first_split: Indices,
    feature: NDArray[np.uint16],
    test: Indices,
    left_leaves: Words,
    sets: Bytes,
    leaves: Singles,
) -> None:
    """Add the leaves of trees `first` up to `last` to `total`, which has an entry for each row.

    No row walks down a tree. Each split that sends it right rules out the leaves on the left, and
    its leaf is the first that remains (QuickScorer's idea), so the loops become vector code.
    """
    codes = np.zeros((len(features) + 1, _BLOCK_ROWS), np.uint8)
    ruled_out = np.zeros((4, _BLOCK_ROWS), np.uint8)
    slots, worth = np.empty(_BLOCK_ROWS, np.uint8), np.zeros(32)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block, sums = rows[start : start + _BLOCK_ROWS], total[start : start + _BLOCK_ROWS]
        count = -(-len(block) // _VECTOR_ROWS) * _VECTOR_ROWS
        _gather(codes, features, block, feature[first_split[first] : first_split[last]])
        for tree in range(first, last):
            for split in range(first_split[tree], first_split[tree + 1]):
                line, highest_left = np.int64(feature[split]), np.int64(test[split])
                if highest_left >= FIRST_SET:  # a spare last line takes the set's answers
                    for at in range(len(block)):
                        codes[len(features), at] = sets[highest_left - FIRST_SET, codes[line, at]]
                    line, highest_left = np.int64(len(features)), np.int64(0)
                _rule_out(ruled_out, count, codes, line, np.uint8(highest_left), left_leaves[split])
            for leaf in range(first_split[tree + 1] - first_split[tree] + 1):
                slot = leaf // 8 * 8 + np.int64(_slot(np.uint8(1 << leaf % 8)))
                worth[slot] = leaves[first_split[tree] + tree + leaf]
            _take_first_leaves(ruled_out, count, slots)
            for at in range(len(block)):
                sums[at] += worth[slots[at]]


@numba.njit(inline="always")
def _gather(codes: Bytes, features: Bytes, rows: NDArray[np.int64], lines: NDArray[Any]) -> None:
    """Copy these rows of the features that are read, once each, to the start of `codes`."""
    copied = np.zeros(len(features), np.bool_)
    for line in lines:
        if not copied[line]:
            copied[line] = True
            for at in range(len(rows)):
                codes[line, at] = features[line, np.uint64(rows[at])]


@numba.njit(inline="always")
def _rule_out(
    ruled_out: Bytes, count: int, codes: Bytes, line: np.int64, highest_left: np.uint8, left: int
) -> None:
    """`ruled_out` has a line for each byte of a row's leaves, since most splits touch only one."""
    for part in range(4):
        bits = np.uint8(left >> 8 * part)
        if bits:
            for at in range(count):
                ruled_out[part, at] |= bits if codes[line, at] > highest_left else np.uint8(0)


@numba.njit(inline="always")
def _take_first_leaves(ruled_out: Bytes, count: int, slots: Bytes) -> None:
    """Note each row's first remaining leaf, and clear `ruled_out` for the next tree."""
    for at in range(count):
        # Every step stays within a byte, so that one vector holds as many rows as it can.
        byte, before = ruled_out[3, at], np.uint8(24)
        for part in range(2, -1, -1):
            here = ruled_out[part, at]
            byte, before = (here, np.uint8(8 * part)) if here != 255 else (byte, before)
        slots[at] = before + _slot(np.uint8(~byte & np.uint8(byte + 1)))
    for part in range(4):
        for at in range(count):
            ruled_out[part, at] = 0


@numba.njit(inline="always")
def _slot(bit: np.uint8) -> np.uint8:
    """A different number under 8 for each bit of a byte, by a de Bruijn sequence."""
    return np.uint8(bit * 0x17) >> np.uint8(5)
