"""Boosted trees over byte codes as flat arrays, and the compiled code that scores them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.cells import Bytes
from duosynth.tables.matrix import Floats

Indices = NDArray[np.int32]
Singles = NDArray[np.float32]
Words = NDArray[np.uint32]

MAX_LEAVES = 31
FIRST_SET = 256
_BLOCK_ROWS = 1024
# Multiplying a power of two by this de Bruijn sequence puts a unique number in its top five bits.
_DE_BRUIJN = 0x077CB531
_BIT_POSITION = np.argsort([(_DE_BRUIJN << bit) % 2**32 >> 27 for bit in range(32)])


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

    def score(self, features: Bytes) -> Floats:
        """The sum over all trees. `features` has a line for each feature, a column for each row."""
        rows = np.arange(features.shape[1])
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


@numba.njit(nogil=True, cache=True)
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
    codes = np.empty((len(features), _BLOCK_ROWS), np.uint8)
    ruled_out = np.zeros(_BLOCK_ROWS, np.uint32)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block, sums = rows[start : start + _BLOCK_ROWS], total[start : start + _BLOCK_ROWS]
        for line in range(len(features)):
            for at in range(len(block)):
                codes[line, at] = features[line, np.uint64(block[at])]
        for tree in range(first, last):
            for split in range(first_split[tree], first_split[tree + 1]):
                seen = codes[feature[split]]
                _rule_out(ruled_out, len(block), seen, test[split], left_leaves[split], sets)
            own = np.uint64(first_split[tree] + tree)
            for at in range(len(block)):
                word = np.int64(ruled_out[at])
                first_left = np.uint64(((~word & (word + 1)) * _DE_BRUIJN & 0xFFFFFFFF) >> 27)
                sums[at] += leaves[own + np.uint64(_BIT_POSITION[first_left])]
                ruled_out[at] = 0


@numba.njit(inline="always")
def _rule_out(
    ruled_out: Words, count: int, codes: Bytes, test: int, left: int, sets: Bytes
) -> None:
    if test < FIRST_SET:
        highest_left = np.uint8(test)
        for at in range(count):
            ruled_out[at] |= left if codes[at] > highest_left else np.uint32(0)
    else:
        for at in range(count):
            ruled_out[at] |= left * sets[np.uint64(test - FIRST_SET), codes[at]]
