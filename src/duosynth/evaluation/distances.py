"""Distances between the distributions of single columns, and of pairs of columns."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from duosynth.evaluation.features import Array, Feature, Tables, some, varies
from duosynth.evaluation.intervals import optional
from duosynth.evaluation.metrics import ks_distance, tv_distance
from duosynth.evaluation.results import ColumnDistance, Distance
from duosynth.tables.matrix import Floats

_DECILES = np.linspace(0.1, 0.9, 9)
_MOST_LEVELS = 100
_MOST_PAIRED = 32
_NOT_APPLICABLE = Distance(synthetic=None, holdout=None)


def distance(synthetic: float, holdout: float) -> Distance:
    return Distance(synthetic=optional(synthetic), holdout=optional(holdout))


def mean_distance(distances: Iterable[Distance]) -> Distance:
    sides = np.array([(d.synthetic, d.holdout) for d in distances], float).reshape(-1, 2)
    return (
        distance(*np.ma.masked_invalid(sides).mean(axis=0).filled(np.nan))
        if len(sides)
        else _NOT_APPLICABLE
    )


def column_distances(
    tables: Tables, rng: np.random.Generator
) -> tuple[tuple[ColumnDistance, ...], Distance]:
    """Each column's distances, and the mean total variation distance over pairs of columns."""
    parts = tables.train, tables.synthetic, tables.holdout
    paired = some(tables.columns, _MOST_PAIRED, rng)
    columns, cells = [], []
    for position in tables.columns:
        feature = tables.features[position]
        ks = tv = _NOT_APPLICABLE
        # A real constant that the synthetic rows break is scored.
        if len(tables.train) and varies(position, *parts):
            real, *others = (rows.column(position) for rows in parts)
            codes = [_coarse(values, real, feature) for values in (real, *others)]
            tv = distance(*(tv_distance(codes[0], other) for other in codes[1:]))
            if feature.ordered:
                ks = distance(*(ks_distance(real, other) for other in others))
            if position in paired:
                cells.append(codes)
        columns.append(ColumnDistance(column=feature.name, ks=ks, tv=tv))
    return tuple(columns), mean_distance(_pair(*pair) for pair in combinations(cells, 2))


def _coarse(values: Floats, real: Floats, feature: Feature) -> Array:
    """Deciles of the real rows, or the commonest categories. 0 stands for a missing cell."""
    if feature.ordered:
        known = real[~np.isnan(real)]
        edges = np.unique(np.quantile(known, _DECILES, method="lower")) if len(known) else known
        # A value that fills several deciles, such as zero, must not share a bin with those below.
        lowest = (values >= edges[0]) * (known.min() == edges[0]) if len(edges) else 0
        codes = np.searchsorted(edges, values) + lowest
    else:
        codes = np.minimum(values, _MOST_LEVELS)
    return np.where(np.isnan(values), 0, codes + 1).astype(np.int16)


def _pair(first: list[Array], second: list[Array]) -> Distance:
    real, *others = (a * (_MOST_LEVELS + 2) + b for a, b in zip(first, second, strict=True))
    return distance(*(tv_distance(real, other) for other in others))
