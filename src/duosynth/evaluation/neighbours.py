"""Nearest rows in mixed tables. The reference table is read in blocks, and never sampled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numba
import numpy as np

from duosynth.evaluation.features import Array, Rows, Tables
from duosynth.tables.matrix import Codes, Floats

FARTHEST = 1e4
MISSING = -1e5
"""Below every value, and more than a whole unit from it."""
SPREAD = 4
"""Standard deviations that count as much as a different category."""
_BLOCK = 32_768
_TILE = 512
_FITTED_ON = 20_000


@dataclass(frozen=True)
class Space:
    """Columns scaled so that a cell's distance is min(|a − b|, 1), whatever its kind.

    Training and held-out rows shape it alike, so that it favours neither.
    """

    positions: tuple[int, ...]
    scales: dict[int, tuple[float, float]]
    quantiles: dict[int, tuple[Floats, Floats]]
    by_rank: bool = False

    @classmethod
    def fit(cls, tables: Tables, positions: Sequence[int], rng: np.random.Generator) -> Self:
        share = min(1, _FITTED_ON / (len(tables.train) + len(tables.holdout)))
        parts = [t.sample(round(share * len(t)), rng) for t in (tables.train, tables.holdout)]
        scales, quantiles = {}, {}
        for position in positions:
            values = np.concatenate([part.column(position) for part in parts])
            values = np.sort(values[~np.isnan(values)])
            if tables.features[position].ordered and len(values):
                scales[position] = (values.mean(), SPREAD * values.std() or 1.0)
                knots = np.unique(values[np.linspace(0, len(values) - 1, 513).astype(int)])
                quantiles[position] = (knots, mid_ranks(knots, values))
        return cls(tuple(positions), scales, quantiles)

    @property
    def ranked(self) -> Self:
        """The same columns with numbers as ranks, which tells rows apart under a long tail."""
        return replace(self, by_rank=True)

    def only(self, positions: Sequence[int]) -> Self:
        return replace(self, positions=tuple(positions))

    def points(self, rows: Rows) -> Array:
        """One row for each column, which is the order in which the search reads them."""
        points = np.empty((len(self.positions), len(rows)), np.float32)
        for place, position in enumerate(self.positions):
            values = rows.column(position)
            if position in self.scales and self.by_rank:
                values = np.where(
                    np.isnan(values), np.nan, np.interp(values, *self.quantiles[position])
                )
            elif position in self.scales:
                centre, spread = self.scales[position]
                values = np.clip((values - centre) / spread, -FARTHEST, FARTHEST)
            points[place] = np.where(np.isnan(values), MISSING, values)
        return points

    def blocks(self, rows: Rows) -> Iterator[tuple[int, Array]]:
        for start in range(0, len(rows), _BLOCK):
            yield start, self.points(rows.take(slice(start, start + _BLOCK)))

    def nearest(self, queries: Array, reference: Rows, count: int = 1) -> tuple[Array, Codes]:
        """Distances to, and places in `reference` of, the nearest rows to each of some points."""
        found = _nothing_found(queries, min(count, len(reference)))
        by_row = np.ascontiguousarray(queries.T)
        for start, block in self.blocks(reference):
            _scan(by_row, block, start, np.float32(-1), *found)
        return found


def nearest_points(queries: Array, reference: Array, count: int, tolerance: float = -1) -> Array:
    """Distances between points. With a tolerance, they count the cells that differ by more."""
    found = _nothing_found(queries, min(count, reference.shape[1]))
    layouts = np.ascontiguousarray(queries.T), np.ascontiguousarray(reference)
    _scan(*layouts, 0, np.float32(tolerance), *found)
    return found[0]


def mid_ranks(values: Floats, among: Floats) -> Floats:
    """Where values fall, from 0 to 1, among sorted ones."""
    ends = np.searchsorted(among, values) + np.searchsorted(among, values, side="right")
    return ends / (2 * len(among))


def _nothing_found(queries: Array, count: int) -> tuple[Array, Codes]:
    shape = (queries.shape[1], count)
    return np.full(shape, np.inf, np.float32), np.zeros(shape, np.int64)


@numba.njit(nogil=True, cache=True)
def _scan(
    queries: Array, block: Array, first: int, tolerance: float, distances: Array, rows: Codes
) -> None:
    totals = np.empty(_TILE, np.float32)
    for start in range(0, block.shape[1], _TILE):
        size = min(_TILE, block.shape[1] - start)
        for query in range(len(queries)):
            _measure(queries[query], block, start, size, tolerance, totals)
            _keep_nearest(totals, size, first + start, distances[query], rows[query])


@numba.njit(nogil=True, inline="always")
def _measure(
    query: Array, block: Array, start: int, size: int, tolerance: float, totals: Array
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for row in range(size):
        totals[row] = zero
    for column in range(len(query)):
        value, cells = query[column], block[column, start : start + size]
        if tolerance < 0:
            for row in range(size):
                gap = abs(cells[row] - value)
                totals[row] += gap if gap < one else one
        else:
            for row in range(size):
                totals[row] += one if abs(cells[row] - value) > tolerance else zero


@numba.njit(nogil=True, inline="always")
def _keep_nearest(totals: Array, size: int, first: int, distances: Array, rows: Codes) -> None:
    last = len(distances) - 1
    bar = distances[last]
    for row in range(size):
        if totals[row] < bar:
            place = last
            while place > 0 and distances[place - 1] > totals[row]:
                distances[place], rows[place] = distances[place - 1], rows[place - 1]
                place -= 1
            distances[place], rows[place] = totals[row], first + row
            bar = distances[last]
