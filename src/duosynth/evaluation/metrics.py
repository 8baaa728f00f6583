"""Plain figures from plain arrays."""

import numpy as np

from duosynth.evaluation.features import Array
from duosynth.tables.matrix import Floats


def ks_distance(first: Floats, second: Floats) -> float:
    """The largest gap between two cumulative distributions, missing cells aside.

    SciPy's test takes several times as long on large columns.
    """
    a, b = (np.sort(values[~np.isnan(values)]) for values in (first, second))
    if not len(a) or not len(b):
        return np.nan
    steps = np.r_[a, b]
    below = [np.searchsorted(values, steps, side="right") / len(values) for values in (a, b)]
    return float(np.abs(below[0] - below[1]).max())


def tv_distance(first: Array, second: Array) -> float:
    """Total variation distance between two samples of small non-negative codes."""
    if not len(first) or not len(second):
        return np.nan
    size = max(first.max(), second.max()) + 1
    a, b = (np.bincount(codes, minlength=size) / len(codes) for codes in (first, second))
    return float(np.abs(a - b).sum() / 2)
