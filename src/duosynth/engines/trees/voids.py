"""Empty stretches that part a column's values into islands, as cities part latitudes.

A stretch with even one stray in it is no void: a small class's strays may be its whole signal.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT, first_crowd

_WIDTH_RATIO = 2


@dataclass(frozen=True)
class Voids:
    """Each array has a pair for each void in turn: one value below it, and one above."""

    shores: Floats
    """Averages of the nearest people's nearest values."""
    reaches: Floats
    """As far inland as an average of neighbouring rows can share a row with the shore."""

    def __len__(self) -> int:
        return len(self.shores) // 2

    @classmethod
    def find(cls, values: Floats, owners: Codes, most: int) -> Self:
        """The widest of those with many people on either side. `values` ascend."""
        beyond = _empty_stretches(values)
        if not len(beyond):
            return cls(np.empty(0), np.empty(0))
        islands = np.split(np.arange(len(values)), beyond)
        crowded = np.array([len(pd.unique(owners[rows])) >= FREQUENT for rows in islands])
        voids = np.flatnonzero(crowded[:-1] & crowded[1:])
        widths = values[beyond[voids]] / 2 - values[beyond[voids] - 1] / 2
        shores, reaches = [], []
        for void in np.sort(voids[np.argsort(-widths, kind="stable")[:most]]):
            for inland in (islands[void][::-1], islands[void + 1]):
                nearest = first_crowd(owners[inland])
                shores.append(np.sum(values[inland[nearest]] / CROWD))
                reaches.append(values[inland[nearest[-1] + CROWD]])
        return cls(np.array(shores), np.array(reaches))

    def hold(self, points: Floats) -> Mask:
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


def _between(points: Floats, pairs: Floats) -> Mask:
    return np.searchsorted(pairs[::2], points) > np.searchsorted(pairs[1::2], points, "right")
