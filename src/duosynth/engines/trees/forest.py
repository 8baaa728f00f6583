"""The odds of each of a column's outcomes, as a binary tree of small models."""

import inspect
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.core.archive import State, ensure
from duosynth.core.compiling import compiled
from duosynth.engines.trees.balance import Memberships, choose
from duosynth.engines.trees.bans import WORD, Sets
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import Ensemble, Indices, Singles, add_leaves, are_offsets
from duosynth.tables.matrix import Floats, Mask

BEND = 4.0
"""Distances from a fork's centre count linearly while small, and level off at this."""
_STIFFNESS, _LEAST_STIFFNESS = 0.05, 1.0


class Inputs(NamedTuple):
    """What a forest needs to know of the rows that it draws for."""

    features: Bytes
    guide: Floats
    member_of: Memberships
    uniforms: Floats
    """A draw uses them up."""
    allowed: Sets


@dataclass(frozen=True)
class Forest:
    """At each fork, the log-odds of going right are a bent line in the guide, plus some trees.

    What earlier forks' trees gave is carried over, times a fitted factor: where a number lies
    higher than the guide says, it mostly does so at every scale.
    """

    forks: Indices
    """Left and right: a later fork, or `~outcome`."""
    lines: Singles
    """For each fork: the bias, the slope, the guide's value at the centre, and the carry."""
    first_tree: Indices
    """Fork `f` has trees `first_tree[f]` up to `first_tree[f + 1]`."""
    trees: Ensemble

    def arrays(self) -> dict[str, NDArray[Any]]:
        own = {"forks": self.forks, "lines": self.lines, "first_tree": self.first_tree}
        return own | self.trees.arrays()

    def sample(self, inputs: Inputs) -> Bytes:
        """One outcome for each row."""
        return self._descend(inputs, np.empty(0))[0]

    def trued(self, inputs: Inputs, mass: Floats) -> tuple[Self, Bytes]:
        """With biases that give these rows about each outcome's `mass`, and the rows' outcomes."""
        sides = np.empty(self.forks.shape)
        for fork, branches in reversed(list(enumerate(self.forks.tolist()))):
            sides[fork] = [sides[to].sum() if to >= 0 else mass[~to] for to in branches]
        outcomes, shifts = self._descend(inputs, sides[:, 0] / sides.sum(axis=1))
        lines = self.lines.copy()
        lines[:, 0] += shifts
        return replace(self, lines=lines), outcomes

    def _descend(self, inputs: Inputs, left_shares: Floats) -> tuple[Bytes, Floats]:
        forks, trees = (self.forks, self.lines, self.first_tree), self.trees.arrays().values()
        return _descend(*forks, tuple(trees), *inputs, left_shares)

    @classmethod
    def checked(cls, state: State, features: int, outcomes: int) -> Self:
        forks = state.array("forks", np.int32, None, 2)
        ensure(0 < len(forks) <= outcomes, "a column has the wrong number of forks")
        onward = forks > np.arange(len(forks))[:, None]
        ensure(np.where(forks < 0, ~forks < outcomes, onward).all(), "a fork leads nowhere")
        ensure(np.sort(forks[forks >= 0]).tolist() == [*range(1, len(forks))], "forks are joined")
        trees = Ensemble.checked(state, features)
        first_tree = state.array("first_tree", np.int32, len(forks) + 1)
        ensure(are_offsets(first_tree, len(trees), len(trees)), "a fork has unknown trees")
        lines = state.array("lines", np.float32, len(forks), None)
        if lines.shape[1] == 3:  # formats 1 to 3
            lines = np.pad(lines, ((0, 0), (0, 1)))
        ensure(lines.shape[1] == 4, "a fork's line is broken")
        return cls(forks, lines, first_tree, trees)


def _recompiled_with(*callees: Any) -> Callable[[Any], Any]:
    """Numba's cache holds copies of callees, but misses a change to one in another file.

    It is filed under the function's name, so that name gets a checksum of their files.
    """

    def rename(function: Any) -> Any:
        sources = b"".join(Path(inspect.getfile(each.py_func)).read_bytes() for each in callees)
        function.__qualname__ += f"_{zlib.crc32(sources):x}"
        return function

    return rename


@compiled(error_model="numpy")
@_recompiled_with(add_leaves, choose)
def _descend(
    forks: Indices,
    lines: Singles,
    first_tree: Indices,
    trees: tuple[NDArray[Any], ...],
    features: Bytes,
    guide: Floats,
    member_of: Memberships,
    uniforms: Floats,
    allowed: Sets,
    left_shares: Floats,
) -> tuple[Bytes, Floats]:
    """The outcomes and, if there are `left_shares`, the shift towards each fork's.

    Compiled whole: between thousands of short calls, threads would queue for the interpreter.
    """
    shifts = np.zeros(len(left_shares))
    outcomes, order = np.empty(len(uniforms), np.uint8), np.arange(len(uniforms))
    # The rows at each fork are one stretch of `order`, which an earlier fork has set.
    spans = np.zeros((len(forks), 2), np.int64)
    spans[0, 1], carried = len(order), np.zeros(len(order))
    behind = _outcomes_behind(forks, len(allowed))
    for fork in range(len(forks)):
        start, end = spans[fork, 0], spans[fork, 1]
        rows, odds = order[start:end], np.empty(end - start)
        for at in range(len(rows)):
            odds[at] = lines[fork, 3] * carried[np.uint64(rows[at])]
        if first_tree[fork] < first_tree[fork + 1]:
            add_leaves(odds, features, rows, first_tree[fork], first_tree[fork + 1], *trees)
        for at in range(len(rows)):
            carried[np.uint64(rows[at])] = odds[at]
        chances = _chances_of_left(odds, rows, lines[fork], guide)
        if len(allowed):
            _bar_banned_sides(chances, rows, allowed, behind[fork])
        if len(left_shares):
            shifts[fork] = _shift_towards(left_shares[fork], chances)
        middle = start + _put_first(rows, choose(chances, rows, member_of, uniforms))
        for branch, low, high in ((forks[fork, 0], start, middle), (forks[fork, 1], middle, end)):
            if branch >= 0:
                spans[branch, 0], spans[branch, 1] = low, high
            else:
                for row in order[low:high]:
                    outcomes[row] = ~branch
    return outcomes, shifts


@numba.njit(inline="always")
def _outcomes_behind(forks: Indices, words: int) -> Sets:
    """For each side of each fork."""
    behind = np.zeros((len(forks), 2, words), np.uint64)
    for fork in range(len(forks) - 1, -1, -1):
        for side in range(2):
            branch = forks[fork, side]
            for word in range(words):
                if branch >= 0:
                    behind[fork, side, word] = behind[branch, 0, word] | behind[branch, 1, word]
                elif ~branch // WORD == word:
                    behind[fork, side, word] = np.uint64(1) << np.uint64(~branch % WORD)
    return behind


@numba.njit(inline="always")
def _bar_banned_sides(chances: Floats, rows: NDArray[np.int64], allowed: Sets, sides: Sets) -> None:
    ways = np.zeros(len(rows), np.uint8)
    for word in range(len(allowed)):
        line, left, right = allowed[word], sides[0, word], sides[1, word]
        for at in range(len(rows) if left | right else 0):
            own = line[np.uint64(rows[at])]
            ways[at] |= (own & left != 0) + 2 * (own & right != 0)
    for at in range(len(rows)):
        chances[at] = 1.0 if ways[at] == 1 else 0.0 if ways[at] == 2 else chances[at]


@numba.njit(inline="always")
def _put_first(rows: NDArray[np.int64], chosen: Mask) -> int:
    """Move the chosen rows to the front, keeping the order of both parts, and count them."""
    others, count = np.empty(len(rows), np.int64), 0
    for at in range(len(rows)):
        # Writing to both sides is cheaper than a branch that no processor can predict.
        rows[count] = others[at - count] = rows[at]
        count += chosen[at]
    for at in range(count, len(rows)):
        rows[at] = others[at - count]
    return count


@numba.njit(inline="always")
def _chances_of_left(odds: Floats, rows: NDArray[np.int64], line: Singles, guide: Floats) -> Floats:
    """`odds` holds what the trees add to the line, and is overwritten."""
    bias, slope, centre = line[0], line[1], line[2]
    for at in range(len(rows)):
        distance = guide[np.uint64(rows[at])] - centre
        odds[at] = odds[at] + bias + slope * distance / (1 + abs(distance) / BEND)
    # `exp` has no vector form here. In a loop of its own, it lets the divisions have theirs.
    for at in range(len(odds)):
        odds[at] = np.exp(odds[at])
    for at in range(len(odds)):
        odds[at] = 1 / (1 + odds[at])
    return odds


@numba.njit(inline="always")
def _shift_towards(share: float, chances: Floats) -> float:
    """Move the `chances` of left to average nearly `share`; return the log-odds that this adds.

    The shift meets resistance, or it would blur a fork whose answers are all but certain.
    """
    stiffness = _LEAST_STIFFNESS + _STIFFNESS * share * (1 - share) * len(chances)
    shift = 0.0
    for _ in range(3):
        surplus, spread = -share * len(chances) - stiffness * shift, stiffness
        for at in range(len(chances)):
            surplus += chances[at]
            spread += chances[at] * (1 - chances[at])
        step = min(max(surplus / spread, -0.5), 0.5)
        shift, factor = shift + step, np.exp(step)
        for at in range(len(chances)):
            chances[at] /= chances[at] + (1 - chances[at]) * factor
    return shift
