"""Which pairs of two columns' values hardly anyone has, though many would by chance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD, people_in

_STRAY_SHARE = 0.02  # of the people expected: typing slips, too few to be shared as a pattern
_PATTERN_SHARE = 0.01  # of a class; without bans, trees would add about half as many strays
_RIM_CELLS, _RIM_PEOPLE = 3, 2 * CROWD


@dataclass(frozen=True)
class States:
    """How a column's outcomes are grouped, for a ban to name them."""

    outcomes: int
    poolings: list[Codes]
    """Each gives every outcome a state. One pools all intervals, and another each island."""
    discrete: bool
    ranked: int
    """How many cells lie in order, if edges are sought among them."""

    @classmethod
    def of(cls, cells: Cells, held: Bytes, echoes: int = 0, *, edged: bool) -> Self:
        """With the poolings in which the `held` outcomes differ."""
        apart = np.append(cells.low == cells.high, np.ones(1 + echoes, bool))
        poolings = [apart.cumsum() * apart - apart.all()]
        if (islands := cells.islands()).any():
            poolings.append(np.append(islands, islands[-1] + 1 + np.arange(1 + echoes)))
        seen = np.flatnonzero(np.bincount(held))
        varied = [states for states in poolings if np.ptp(states[seen])]
        ranked = cells.missing if edged and cells.missing > _RIM_CELLS else 0
        return cls(len(apart), varied, bool(apart.all()), ranked)

    def has_edges_for(self, other: Self) -> bool:
        return bool(self.ranked) and other.discrete


class Witnesses:
    """The class's own rows, which have `weights`, then mentors.

    Mentors can bear out what the class is too small to show.
    """

    def __init__(self, owners: Codes, weights: Floats, least: int) -> None:
        self._owners, self._weights, self._least = owners[: len(weights)], weights, least
        # Each row is its share of a person. One row for each would hang on the order of the rows.
        views = (owners[:end] for end in {len(weights), len(owners)})
        self._views = [1 / np.bincount(seen)[seen] for seen in views]

    def absences(self, codes: Bytes, parent: States, outcomes: Bytes, own: States) -> list[Mask]:
        """Tables by code and outcome, of pairs that `least` people or more would have by chance."""
        edged = own.has_edges_for(parent) or parent.has_edges_for(own)
        if not (edged or (own.poolings and parent.poolings)):
            return []
        shape = parent.outcomes, own.outcomes
        pairs = codes.astype(np.intp) * own.outcomes + outcomes
        return [
            absent
            for shares in self._views
            for absent in _Tally.of(pairs, shape, shares, self._least).absences(parent, own)
            if absent.any() and not self._are_a_pattern(absent.take(pairs[: len(self._weights)]))
        ]

    def _are_a_pattern(self, strays: Mask) -> bool:
        """Frauds may pay in any currency but their country's, though few in any one."""
        many = self._weights[strays].sum() >= _PATTERN_SHARE * self._weights.sum()
        return bool(many) and people_in(strays, self._owners) >= CROWD


@dataclass(frozen=True)
class _Tally:
    """Counts, with a line for each value of one column and a place for each of another."""

    rows: Floats
    people: Floats
    least: int

    @classmethod
    def of(cls, pairs: Codes, shape: tuple[int, int], shares: Floats, least: int) -> Self:
        rows, people = (_counts(pairs[: len(shares)], shape, by) for by in (None, shares))
        return cls(rows, people, least)

    def absences(self, lines: States, places: States) -> Iterator[Mask]:
        for first, second in product(lines.poolings, places.poolings):
            yield self._pooled(first, second)._absent_pairs()[np.ix_(first, second)]
        if places.has_edges_for(lines):
            yield self._beyond_edges(places.ranked)
        if lines.has_edges_for(places):
            turned = replace(self, rows=self.rows.T, people=self.people.T)
            yield turned._beyond_edges(lines.ranked).T

    def _pooled(self, first: Codes, second: Codes) -> Self:
        shape = int(first.max()) + 1, int(second.max()) + 1
        pairs = np.add.outer(first * shape[1], second).ravel()
        rows, people = (_counts(pairs, shape, by.ravel()) for by in (self.rows, self.people))
        return replace(self, rows=rows, people=people)

    def _absent_pairs(self) -> Mask:
        """Anything but one state is a state too, which pools rare values."""
        used = np.outer(self.rows.any(axis=1), self.rows.any(axis=0))
        margins = (_with_others(self.people.sum(axis=at)) for at in (1, 0))
        held = _with_others(_with_others(self.rows).T).T
        absent = self._hardly_held(held, np.outer(*margins) / self.people.sum())
        return used & _covered(_covered(absent).T).T

    def _beyond_edges(self, cells: int) -> Mask:
        """The cells past where a line's rows stop dead, as amounts do at a channel's limit.

        A tail that only thins out has no edge: its end would be one person's.
        """
        expected = np.outer(self.people.sum(axis=1), self.people.sum(axis=0)) / self.people.sum()
        beyond, steps = np.zeros(expected.shape, bool), np.arange(cells)
        for inwards in (steps, steps[::-1]):
            rows, people, chance = (part[:, inwards] for part in (self.rows, self.people, expected))
            empty = self._hardly_held(rows.cumsum(axis=1), chance.cumsum(axis=1)) & (rows == 0)
            edge = np.where(empty, steps, -1).max(axis=1, keepdims=True)
            rim = (steps > edge) & (steps <= edge + _RIM_CELLS)
            crowded = (people * rim).sum(axis=1) >= (chance * rim).sum(axis=1).clip(_RIM_PEOPLE)
            beyond[:, inwards] |= (steps <= edge) & crowded[:, None]
        return beyond

    def _hardly_held(self, rows: Floats, expected: Floats) -> Mask:
        return (expected >= self.least) & (rows <= np.minimum(_STRAY_SHARE * expected, CROWD - 1))


def _counts(pairs: Codes, shape: tuple[int, int], weights: Floats | None) -> Floats:
    return np.bincount(pairs, weights, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def _with_others(counts: Floats) -> Floats:
    return np.concatenate([counts, counts.sum(axis=0) - counts])


def _covered(marked: Mask) -> Mask:
    """The states that are marked, themselves or as part of "anything but" another."""
    own, but = np.split(marked, 2)
    return own | (but.sum(axis=0) > but)
