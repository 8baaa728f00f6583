"""Empty stretches that part a column's values into islands, as cities part latitudes.

A stretch with even one stray in it is no void: a small class's strays may be its whole signal.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT

_WIDTH_RATIO = 2


@dataclass(frozen=True)
class Voids:
    """Each array has a pair for each void in turn: one value below it, and one above."""

    shores: Floats
    """Averages of the nearest people's nearest values."""
    reaches: Floats
    """As far inland as an average of neighbouring rows can share a row with the shore."""

    @classmethod
    def find(cls, values: Floats, owners: Codes, most: int) -> Self:
        """The widest of those with many people on either side. `values` ascend."""
        beyond = _empty_stretches(values)
        crowded = np.array([len(pd.unique(part)) >= FREQUENT for part in np.split(owners, beyond)])
        beyond = beyond[crowded[:-1] & crowded[1:]]
        widest = np.argsort(values[beyond - 1] / 2 - values[beyond] / 2, kind="stable")[:most]
        shores, reaches = [], []
        for first in np.sort(beyond[widest]):
            for inland in (slice(first - 1, None, -1), slice(first, None)):
                rows = _nearest_people(owners[inland])
                shores.append(np.sum(values[inland][rows] / CROWD))
                reaches.append(values[inland][rows[-1] + CROWD])
        return cls(np.array(shores), np.array(reaches))

    def hold(self, points: Floats) -> NDArray[np.bool_]:
        return _between(points, self.shores)

    def among(self, knots: Floats) -> Floats:
        """The shores, in place of the knots near them, whose difference would give away a row."""
        return np.union1d(knots[~_between(knots, self.reaches)], self.shores)


def _empty_stretches(values: Floats) -> Codes:
    """The row after each that is far wider than the run of many distinct values on either side.

    Neither chance nor a grid brings that about.
    """
    distinct, rows = np.unique(values, return_index=True)
    halves = distinct / 2  # so that no difference overflows
    last = np.arange(FREQUENT - 1, len(distinct) - FREQUENT)
    runs = halves[last] - halves[last + 1 - FREQUENT], halves[last + FREQUENT] - halves[last + 1]
    return rows[last + 1][(halves[last + 1] - halves[last]) / _WIDTH_RATIO > np.maximum(*runs)]


def _nearest_people(owners: Codes) -> Codes:
    """The first row of each of the first few people."""
    return np.flatnonzero(~pd.Index(owners).duplicated())[:CROWD]


def _between(points: Floats, pairs: Floats) -> NDArray[np.bool_]:
    return np.searchsorted(pairs[::2], points) > np.searchsorted(pairs[1::2], points, "right")
