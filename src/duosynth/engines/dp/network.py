"""A fitted model as a chain of conditional tables, which NumPy alone can sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.tables.matrix import Codes, Floats


@dataclass(frozen=True)
class Step:
    parents: tuple[int, ...]
    children: tuple[int, ...]
    table: Floats
    """A row of probabilities for each combination of the parents, over those of the children."""

    @classmethod
    def from_joint(cls, parents: tuple[int, ...], children: tuple[int, ...], joint: Floats) -> Self:
        positive = joint.astype(np.float64) + 1e-30
        return cls(parents, children, positive / positive.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Network:
    sizes: tuple[int, ...]
    steps: tuple[Step, ...]

    def sample(self, rows: int, rng: np.random.Generator) -> Codes:
        """One array row of codes for each variable."""
        codes = np.zeros((len(self.sizes), rows), np.int64)
        for step in self.steps:
            given = np.zeros(rows, np.int64)
            for parent in step.parents:
                given = given * self.sizes[parent] + codes[parent]
            drawn = draw(step.table, given, rng)
            codes[list(step.children)] = np.unravel_index(drawn, self._shape(step.children))
        return codes

    def refined(self, groups: Sequence[Codes], shares: Sequence[Floats]) -> Self:
        """Take each variable as a group of cells, and put a variable for the cells before it."""

        def moved(variables: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(variable + len(groups) for variable in variables)

        steps = [Step(moved(s.parents), moved(s.children), s.table) for s in self.steps]
        for index, (own, share) in enumerate(zip(groups, shares, strict=True)):
            within = (own == np.arange(self.sizes[index])[:, None]) * (share + 1e-15)
            steps.append(Step.from_joint(moved((index,)), (index,), within))
        return type(self)((*map(len, groups), *self.sizes), tuple(steps))

    def state(self) -> State:
        links = [[list(step.parents), list(step.children)] for step in self.steps]
        tables = {f"table{i}": step.table for i, step in enumerate(self.steps)}
        return State({"sizes": list(self.sizes), "links": links}, tables)

    @classmethod
    def restore(cls, state: State) -> Self:
        sizes = tuple(state.data["sizes"])
        ensure(all(type(size) is int and size > 0 for size in sizes), "a variable has no values")
        steps: list[Step] = []
        drawn: list[int] = []
        for i, (parents, children) in enumerate(state.data["links"]):
            ensure(all(type(v) is int for v in parents + children), "a link is not a variable")
            ensure(children and set(parents) <= set(drawn), "a variable comes before its parent")
            shape = [math.prod(sizes[v] for v in side) for side in (parents, children)]
            table = state.array(f"table{i}", np.float64, *shape)
            ensure(is_distribution(table), "a table does not hold probabilities")
            steps.append(Step(tuple(parents), tuple(children), table))
            drawn += children
        ensure(sorted(drawn) == list(range(len(sizes))), "the variables are not each drawn once")
        return cls(sizes, tuple(steps))

    def _shape(self, variables: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.sizes[variable] for variable in variables)


def draw(table: Floats, given: Codes, rng: np.random.Generator) -> Codes:
    """For each entry of `given`, a column index drawn from that row of probabilities."""
    height, width = table.shape
    # With row r's cumulative sums shifted into [r, r + 1], one search serves every row.
    ladder = np.minimum(table.cumsum(axis=1), 1) + np.arange(height)[:, None]
    found = np.searchsorted(ladder.ravel(), given + rng.random(len(given)), side="right")
    return (found - given * width).clip(0, width - 1)


def is_distribution(table: Floats) -> bool:
    return bool((table >= 0).all() and np.allclose(table.sum(axis=1), 1))
