"""Plain figures from plain arrays."""

import numpy as np

from duosynth.evaluation.features import Array
from duosynth.tables.matrix import Floats, Mask


def roc(truth: Mask, scores: Array) -> tuple[Floats, Floats]:
    """False- and true-positive rates at every threshold, from (0, 0) up."""
    _, level = np.unique(-np.asarray(scores), return_inverse=True)
    truth = np.asarray(truth, bool)
    flagged = [np.r_[0, np.bincount(level, side).cumsum()] for side in (~truth, truth)]
    return flagged[0] / max(flagged[0][-1], 1), flagged[1] / max(flagged[1][-1], 1)


def tpr_at_fpr(truth: Mask, scores: Array, fpr: float = 0.05) -> float:
    """The best recall of any threshold that flags at most `fpr` of the negatives."""
    false_rates, true_rates = roc(truth, scores)
    return float(true_rates[false_rates <= fpr].max())


def ks_distance(first: Floats, second: Floats) -> float:
    """The largest gap between two cumulative distributions, missing cells aside."""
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
