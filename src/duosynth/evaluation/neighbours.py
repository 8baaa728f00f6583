"""Nearest rows in mixed tables. The reference table is read in blocks, and never sampled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numba
import numpy as np

from duosynth.core.compiling import compiled
from duosynth.core.progress import stop_if_abandoned
from duosynth.evaluation.features import Array, Rows, Tables
from duosynth.tables.matrix import Codes, Floats

FARTHEST = 1e4
MISSING = -1e5
"""Below every value, and more than a whole unit from it."""
MOST_COLUMNS = 128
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
            stop_if_abandoned()
            yield start, self.points(rows.take(slice(start, start + _BLOCK)))

    def nearest(self, queries: Array, reference: Rows, count: int = 1) -> tuple[Array, Codes]:
        """Distances to, and places in `reference` of, the nearest rows to each of some points."""
        return _search(queries, self.blocks(reference), min(count, len(reference)), 1)


def nearest_points(queries: Array, reference: Array, count: int, tolerance: float = 1) -> Array:
    """Distances between points. A tolerance under 1 counts the cells that differ by more."""
    return _search(queries, [(0, reference)], min(count, reference.shape[1]), tolerance)[0]


def mid_ranks(values: Floats, among: Floats) -> Floats:
    """Where values fall, from 0 to 1, among sorted ones."""
    ends = np.searchsorted(among, values) + np.searchsorted(among, values, side="right")
    return ends / (2 * len(among))


def _search(
    queries: Array, blocks: Iterable[tuple[int, Array]], count: int, tolerance: float
) -> tuple[Array, Codes]:
    shape = (queries.shape[1], count)
    distances, rows = np.full(shape, np.inf, np.float32), np.zeros(shape, np.int64)
    by_row, totals = _padded(queries).T.copy(), np.empty(_TILE, np.float32)
    for first, block in blocks:
        padded = _padded(block)
        # Tile by tile, so that every query reads the reference from the processor's cache.
        for start in range(0, block.shape[1], _TILE):
            tile = padded[:, start : start + _TILE].copy()
            _scan(by_row, tile, np.float32(tolerance), totals, first + start, distances, rows)
    return distances, rows


def _padded(points: Array) -> Array:
    return np.pad(points, ((0, -len(points) % 4), (0, 0)))


@compiled()
def _scan(
    queries: Array,
    tile: Array,
    tolerance: np.float32,
    totals: Array,
    first: int,
    distances: Array,
    rows: Codes,
) -> None:
    (columns, size), last = tile.shape, distances.shape[1] - 1
    for q in range(queries.shape[0]):
        for row in range(size):
            totals[row] = 0
        # Four columns a pass: reading and writing the totals is most of the cost.
        for i in range(0, columns, 4):
            a, b, c, d = queries[q, i], queries[q, i + 1], queries[q, i + 2], queries[q, i + 3]
            for row in range(size):
                left = _gap(tile[i, row], a, tolerance) + _gap(tile[i + 1, row], b, tolerance)
                right = _gap(tile[i + 2, row], c, tolerance) + _gap(tile[i + 3, row], d, tolerance)
                totals[row] += left + right
        bar, any_nearer = distances[q, last], False
        for row in range(size):
            any_nearer |= totals[row] < bar
        for row in range(size if any_nearer else 0):
            if totals[row] < bar:
                at = last
                while at > 0 and distances[q, at - 1] > totals[row]:
                    distances[q, at], rows[q, at] = distances[q, at - 1], rows[q, at - 1]
                    at -= 1
                distances[q, at], rows[q, at] = totals[row], first + row
                bar = distances[q, last]


@numba.njit
def _gap(a: np.float32, b: np.float32, tolerance: np.float32) -> np.float32:
    gap, zero, one = abs(a - b), np.float32(0), np.float32(1)
    return one if gap > tolerance else (gap if tolerance == one else zero)
