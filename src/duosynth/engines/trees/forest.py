"""One column's model as flat arrays, and the compiled walk that samples from them."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from duosynth.core.archive import State, ensure
from duosynth.tables.matrix import Floats


@dataclass(frozen=True)
class Forest:
    """A binary tree of forks that ends in cells; boosted trees give the odds at each fork.

    In `forks`, `roots` and `children`, a negative entry `~i` is an end: cell or leaf number `i`.
    """

    forks: NDArray[np.int32]
    bias: NDArray[np.float32]
    first_tree: NDArray[np.int32]
    roots: NDArray[np.int32]
    feature: NDArray[np.int32]
    goes_left: NDArray[np.uint8]
    children: NDArray[np.int32]
    leaves: NDArray[np.float32]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def sample(self, features: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
        return _walk(features, rng.random(len(features)), *self.arrays().values())

    @classmethod
    def checked(cls, state: State, features: int, cells: int) -> Self:
        forks = state.array("forks", np.int32, None, 2)
        children = state.array("children", np.int32, None, 2)
        forest = cls(
            forks,
            state.array("bias", np.float32, len(forks)),
            state.array("first_tree", np.int32, len(forks) + 1),
            state.array("roots", np.int32, None),
            state.array("feature", np.int32, len(children)),
            state.array("goes_left", np.uint8, len(children), 32),
            children,
            state.array("leaves", np.float32, None),
        )
        for links, ends in ((forks, cells), (children, len(forest.leaves))):
            onward = (links > np.arange(len(links))[:, None]) & (links < len(links))
            ensure(np.where(links < 0, ~links < ends, onward).all(), "a tree is broken")
        ensure(len(forks), "a column has no fork")
        ensure(_within(forest.feature, features), "a tree reads an unknown column")
        ensure(_within(forest.roots, len(children)), "a tree has no root")
        ensure(_within(forest.first_tree, len(forest.roots) + 1), "a fork has unknown trees")
        return forest


def _within(indices: NDArray[np.int32], size: int) -> bool:
    return bool(((indices >= 0) & (indices < size)).all())


@numba.njit(nogil=True, cache=True)
def _walk(
    features: NDArray[np.uint8],
    uniforms: Floats,
    forks: NDArray[np.int32],
    bias: NDArray[np.float32],
    first_tree: NDArray[np.int32],
    roots: NDArray[np.int32],
    feature: NDArray[np.int32],
    goes_left: NDArray[np.uint8],
    children: NDArray[np.int32],
    leaves: NDArray[np.float32],
) -> NDArray[np.uint8]:
    cells = np.empty(len(features), np.uint8)
    for row in range(len(features)):
        fork, uniform = 0, uniforms[row]
        while fork >= 0:
            score = bias[fork]
            for tree in range(first_tree[fork], first_tree[fork + 1]):
                node = roots[tree]
                while node >= 0:
                    code = features[row, feature[node]]
                    node = children[node, 1 - (goes_left[node, code >> 3] >> (code & 7) & 1)]
                score += leaves[~node]
            left = 1 / (1 + np.exp(score))
            if uniform < left or left == 1:
                fork, uniform = forks[fork, 0], uniform / left
            else:
                fork, uniform = forks[fork, 1], (uniform - left) / (1 - left)
        cells[row] = ~fork
    return cells
