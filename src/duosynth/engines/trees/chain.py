"""A table's columns in order, each drawn given the ones before it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.balance import BANDS, choose, groups_of, memberships
from duosynth.engines.trees.cells import Bytes, Cells, encode_rows
from duosynth.engines.trees.forest import Inputs
from duosynth.engines.trees.link import Link
from duosynth.engines.trees.planning import MAX_PARENTS
from duosynth.tables.matrix import Field, Floats, Mask

Draw = Callable[[int, np.random.Generator], Floats]
"""Gives that many rows."""
_MOST_BALANCED = 255  # columns, so that their groups can be numbered in 16 bits


@dataclass(frozen=True)
class Chain:
    """Columns are numbered as the fields are; one past the last is the segment, if there is one."""

    fields: tuple[Field, ...]
    order: list[int]
    parents: list[list[int]]
    links: list[Link]

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Floats, Bytes]:
        """Values, with a row for each row, and their cells, with a line for each field."""
        batch = _Batch(self, rows, rng)
        for column, parents, link in zip(self.order, self.parents, self.links, strict=True):
            batch.add(column, link, link.forest.sample(batch.inputs(link, parents)))
        return batch.values[: len(self.fields)].T, batch.codes[: len(self.fields)]

    def trued(self, masses: list[Floats], rows: int, rng: np.random.Generator) -> Self:
        """With each column's outcomes brought to their `masses` on this many drawn rows.

        A link is fitted to real earlier columns. Given drawn ones, its shares drift.
        """
        batch, links = _Batch(self, rows, rng), []
        for column, parents, link in zip(self.order, self.parents, self.links, strict=True):
            forest, outcomes = link.forest.trued(batch.inputs(link, parents), masses[column])
            batch.add(column, link, outcomes)
            links.append(replace(link, forest=forest))
        return replace(self, links=links)

    def encode(self, values: Floats) -> Bytes:
        return encode_rows(self._cells(), values)

    def groups(self, codes: Bytes, bands: int = BANDS) -> Bytes:
        pairs = zip(self._cells(), codes, strict=True)
        return np.array([groups_of(cells, line, bands) for cells, line in pairs])

    def thinned(self, codes: Bytes, chances: Floats, rng: np.random.Generator) -> Mask:
        """Which drawn rows are kept, by a draw that leaves them as balanced as they came."""
        rows, groups = np.arange(len(chances)), self.groups(codes)[:_MOST_BALANCED]
        return choose(chances, rows, memberships(groups), rng.random(len(rows)))

    def _cells(self) -> list[Cells]:
        links = dict(zip(self.order, self.links, strict=True))
        return [links[column].cells for column in range(len(self.fields))]

    def state(self) -> State:
        parts = {str(place): link.state() for place, link in enumerate(self.links)}
        return State({"order": self.order, "parents": self.parents}, parts=parts)

    @classmethod
    def checked(cls, state: State, fields: tuple[Field, ...]) -> Self:
        order = list(map(int, state.data["order"]))
        complete = sorted(order) == [*range(len(order))] and 0 <= len(order) - len(fields) <= 1
        ensure(complete, "the column order is broken")
        parents = [list(map(int, columns)) for columns in state.data["parents"]]
        ensure(len(parents) == len(order), "a column has no parents listed")
        links: dict[int, Link] = {}
        for place, (column, seen) in enumerate(zip(order, parents, strict=True)):
            ensure(len(seen) <= MAX_PARENTS + 1 and set(seen) <= set(links), "a parent is unknown")
            features = len(seen) + sum(bool(links[parent].echoes) for parent in seen)
            earlier = set(seen) if column < len(fields) else set()
            links[column] = Link.checked(state.parts[str(place)], features, earlier)
        return cls(fields, order, parents, list(links.values()))


class _Batch:
    """Rows in the making, with a line for each column."""

    def __init__(self, chain: Chain, rows: int, rng: np.random.Generator) -> None:
        self._fields, self._rng = chain.fields, rng
        self.values = np.empty((len(chain.order), rows))
        self.codes, self._groups = np.empty((2, *self.values.shape), np.uint8)
        self._echoed: dict[int, Bytes] = {}

    def inputs(self, link: Link, parents: list[int]) -> Inputs:
        features = features_of(self.codes, self._echoed, parents)
        return link.inputs(features, self._groups[parents], self._rng)

    def add(self, column: int, link: Link, outcomes: Bytes) -> None:
        values, codes, cells, rng = self.values, self.codes, link.cells, self._rng
        step = self._fields[column].step if column < len(self._fields) else None
        codes[column], values[column] = outcomes, cells.draw(outcomes, step, rng)
        if link.echoes:
            echoed = self._echoed[column] = np.maximum(outcomes, cells.missing) - cells.missing
            at = np.flatnonzero(echoed)
            values[column, at] = link.echoes.draw(echoed, values, self._fields[column], cells, rng)
            codes[column, at] = cells.encode(values[column, at])
        self._groups[column] = groups_of(cells, codes[column])


def features_of(codes: Bytes, echoed: dict[int, Bytes], parents: list[int]) -> Bytes:
    """The parents' cells, then the echo of each parent that can have one."""
    return np.vstack([codes[parents], *(echoed[parent] for parent in parents if parent in echoed)])
