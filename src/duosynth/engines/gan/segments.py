"""Broad kinds of row, which the LSTM generator is told before it writes one.

Along many continuous columns, a generator left to itself misses small clusters of unusual rows,
and a classifier then takes such rows for the rare class.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from duosynth.core.archive import State, ensure
from duosynth.engines.gan.settings import MAX_SEGMENTS
from duosynth.tables.matrix import Codes, Floats, Matrix
from duosynth.tables.protection import CROWD, first_holdings

_LEAST_COLUMNS, _LEAST_VALUES = 6, 100
_USUAL_ROWS, _LEAST_PEOPLE = 100, 4 * CROWD
_FIT_ROWS = 50_000
_DEVIATIONS = 4  # of a normal column, in its middle 95%


@dataclass(frozen=True)
class Segments:
    sizes: Floats = field(default_factory=lambda: np.ones(1))
    members: Codes = field(default_factory=lambda: np.empty(0, np.int64))
    """The segment of each training row. It is never stored."""

    def __len__(self) -> int:
        return len(self.sizes)

    @classmethod
    def find(cls, table: Matrix, most: int, rng: np.random.Generator) -> Self:
        """K-means over the continuous columns. With too few of those, or of rows, there is one."""
        count = min(most, len(table) // _USUAL_ROWS)
        if count < 2 or len(columns := _continuous(table)) < _LEAST_COLUMNS:
            return cls()
        points = np.column_stack([_tamed(column) for column in columns])
        members = _cluster(points, table.people(), count, int(rng.integers(2**32)))
        return cls(np.bincount(members).astype(float), members)

    def state(self) -> State:
        return State(arrays={"sizes": self.sizes})

    @classmethod
    def restore(cls, state: State) -> Self:
        sizes = state.array("sizes", np.float64, None)
        ensure(1 <= len(sizes) <= MAX_SEGMENTS, "it has too many segments, or none")
        ensure(((sizes >= 1) & (sizes < 2**53)).all(), "a segment's size is impossible")
        return cls(sizes)


def _continuous(table: Matrix) -> list[Floats]:
    numbers = (v for f, v in zip(table.fields, table.values.T, strict=True) if f.levels is None)
    return [column for column in numbers if len(np.unique(column)) >= _LEAST_VALUES]


def _tamed(column: Floats) -> Floats:
    """Unlike ranks, asinh keeps a far tail apart from a near one. Strays cannot set the scale."""
    low, centre, high = np.nanquantile(np.unique(column), [0.025, 0.5, 0.975])
    with np.errstate(over="ignore"):
        return np.arcsinh(np.nan_to_num((column - centre) / (high - low) * _DEVIATIONS))


def _cluster(points: Floats, owners: Codes, count: int, seed: int) -> Codes:
    """A cluster too small to hide in is dissolved, and its rows join the nearest others."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances_argmin

    distinct = np.unique(points[:: -(-len(points) // _FIT_ROWS)], axis=0)
    count = min(count, len(distinct))
    with threadpool_limits(1):  # its sums round differently on more threads
        means = KMeans(count, n_init=1, max_iter=50, random_state=seed)
        centres = means.fit(distinct).cluster_centers_
        nearest = pairwise_distances_argmin(points, centres)
        people = np.bincount(nearest[first_holdings(nearest, owners)], minlength=count)
        kept = centres[people >= _LEAST_PEOPLE] if people.max() >= _LEAST_PEOPLE else centres[:1]
        return pairwise_distances_argmin(points, kept).astype(np.int64)
