"""Empty stretches that part a column's values into islands, as cities part latitudes.

A stretch with even one stray in it is no void: a small class's strays may be its whole signal.
"""

import numpy as np

from duosynth.tables.matrix import Floats
from duosynth.tables.protection import CROWD, FREQUENT

_WIDTH_RATIO = 2


def find_voids(values: Floats, most: int) -> tuple[Floats, Floats]:
    """Where the widest start and end, in order. `values` ascend.

    A void is far wider than the run of many distinct values on either side, which neither chance
    nor a grid brings about. As a cell's edge is, each shore is an average of the nearest rows.
    """
    distinct = np.unique(values)
    last = np.arange(FREQUENT - 1, len(distinct) - FREQUENT)
    # Halved, so that no difference overflows.
    halves = distinct / 2
    width = halves[last + 1] - halves[last]
    runs = halves[last] - halves[last + 1 - FREQUENT], halves[last + FREQUENT] - halves[last + 1]
    found = np.flatnonzero(width / _WIDTH_RATIO > np.maximum(*runs))
    widest = np.sort(found[np.argsort(-width[found], kind="stable")[:most]])
    beyond = np.searchsorted(values, distinct[last[widest]], "right")[:, None]
    shore = np.arange(CROWD)
    return (values[beyond - 1 - shore] / CROWD).sum(1), (values[beyond + shore] / CROWD).sum(1)
