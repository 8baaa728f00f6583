"""The odds of each of a column's outcomes, as a binary tree of small models."""

from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.balance import Memberships, choose
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import Ensemble, Indices, Singles, add_leaves, are_offsets
from duosynth.tables.matrix import Floats

BEND = 4.0
"""Distances from a fork's centre count linearly while small, and level off at this."""


@dataclass(frozen=True)
class Forest:
    """At each fork, the log-odds of going right are a bent line in the guide, plus some trees."""

    forks: Indices
    """Left and right: a later fork, or `~outcome`."""
    lines: Singles
    """For each fork: the bias, the slope, and the guide's value at the centre."""
    first_tree: Indices
    """Fork `f` has trees `first_tree[f]` up to `first_tree[f + 1]`."""
    trees: Ensemble

    def arrays(self) -> dict[str, NDArray[Any]]:
        own = {"forks": self.forks, "lines": self.lines, "first_tree": self.first_tree}
        return own | self.trees.arrays()

    def sample(
        self, features: Bytes, guide: Floats, member_of: Memberships, uniforms: Floats
    ) -> Bytes:
        """One outcome for each row. It uses up `uniforms`."""
        outcomes = np.empty(len(uniforms), np.uint8)
        trees = self.trees.arrays().values()
        waiting = [(0, np.arange(len(uniforms)))]
        while waiting:
            fork, rows = waiting.pop()
            if fork < 0:
                outcomes[rows] = ~fork
            elif len(rows):
                odds = np.zeros(len(rows))
                first, last = self.first_tree[fork : fork + 2].tolist()
                if first < last:
                    add_leaves(odds, features, rows, first, last, *trees)
                chances = _chances_of_left(odds, rows, self.lines[fork], guide)
                lefts = choose(chances, rows, member_of, uniforms)
                left, right = self.forks[fork].tolist()
                waiting += [(left, rows[lefts]), (right, rows[~lefts])]
        return outcomes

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
        return cls(forks, state.array("lines", np.float32, len(forks), 3), first_tree, trees)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _chances_of_left(odds: Floats, rows: NDArray[np.int64], line: Singles, guide: Floats) -> Floats:
    """`odds` holds what the trees add to the line, and is overwritten."""
    for at, row in enumerate(rows):
        distance = guide[row] - line[2]
        log_odds = odds[at] + line[0] + line[1] * distance / (1 + abs(distance) / BEND)
        odds[at] = 1 / (1 + np.exp(log_odds))
    return odds
