"""Fayyad and Irani's supervised discretisation, stopped by minimum description length."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from duosynth.tables.matrix import Codes, Floats


def entropy(counts: NDArray[np.int64]) -> Floats:
    """In bits, of the counts along the last axis."""
    return entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1) / np.log(2)


def discretise(values: Floats, labels: Codes) -> Codes:
    """Each value's interval. A column that says nothing of the label becomes one interval."""
    distinct, rank = np.unique(values, return_inverse=True)
    classes = int(labels.max()) + 1
    counts = np.bincount(rank * classes + labels, minlength=len(distinct) * classes)
    counts = counts.reshape(-1, classes)
    cuts, spans = [], [(0, len(distinct))]
    while spans:
        start, end = spans.pop()
        if (offset := _accepted_cut(counts[start:end])) is not None:
            cuts.append(start + offset)
            spans += [(start, start + offset), (start + offset, end)]
    return np.searchsorted(sorted(cuts), rank, side="right")


def _accepted_cut(counts: NDArray[np.int64]) -> int | None:
    """How many of these distinct values lie left of the best cut, if it pays for itself."""
    if len(counts) < 2:
        return None
    whole = counts.sum(axis=0)
    rows = whole.sum()
    left = counts.cumsum(axis=0)[:-1]
    right = whole - left
    remaining = (left.sum(axis=1) * entropy(left) + right.sum(axis=1) * entropy(right)) / rows
    best = int(remaining.argmin())
    before, *after = (np.count_nonzero(c) * entropy(c) for c in (whole, left[best], right[best]))
    coding = np.log2(3.0 ** np.count_nonzero(whole) - 2) - (before - sum(after))
    gain = entropy(whole) - remaining[best]
    return best + 1 if gain > (np.log2(rows - 1) + coding) / rows else None
