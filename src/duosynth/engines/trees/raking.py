"""Reweight lent rows wherever their shares clearly differ from the class's own.

A classifier's chances can miss one mark, and exaggerate another.
Differences that chance could explain are left, since damping those is what a loan is for.
"""

import numpy as np
from scipy.special import rel_entr

from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.classifier import Classifier
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.protection import CROWD

_SWEEPS = 4
_CLEAR_GAIN = 3.0  # in log-likelihood, for one column: the best of many gains more by chance
_MOST_PEOPLE = 500  # a difference that only more people show is slight, and sharpens the signal


def raked(shares: Floats, found: Classifier) -> Floats:
    """`shares` has one for each of the classifier's rows, and sums to 1. So does the result."""
    for _ in range(_SWEEPS):
        for cells, line in zip(found.scorer.cells, found.codes, strict=True):
            shares = shares * _factors(_groups(cells), line, shares, found)[line]
    return shares


def _factors(groups: Mask, line: Bytes, shares: Floats, found: Classifier) -> Floats:
    """For each code of a column, what mends the group whose share is most clearly wrong."""
    own = _within(groups, line[found.member]) / found.member.sum()
    lent = _within(groups, line, shares).clip(1e-9, 1 - 1e-9)
    gains = min(found.people, _MOST_PEOPLE) * (rel_entr(own, lent) + rel_entr(1 - own, 1 - lent))
    # Raising a group of a few people would single them out.
    inside = _within(groups, line[found.firsts])
    gains[np.where(own > lent, inside, found.people - inside) < CROWD] = 0
    if gains[worst := gains.argmax()] < _CLEAR_GAIN + np.log(len(found.codes)):
        return np.ones(groups.shape[1])
    wanted = own[worst].clip(0.5 / found.people, 1 - 0.5 / found.people)
    return np.where(groups[worst], wanted / lent[worst], (1 - wanted) / (1 - lent[worst]))


def _groups(cells: Cells) -> Mask:
    """A line for each exact value, for missing, and for each range from a number's lowest cell."""
    exact, size = np.append(cells.low == cells.high, True), cells.missing + 1
    ranges = np.tri(0 if exact.all() else size - 2, size, dtype=bool)
    return np.vstack([np.eye(size, dtype=bool)[exact], ranges])


def _within(groups: Mask, line: Bytes, weights: Floats | None = None) -> Floats:
    return (groups * np.bincount(line, weights, groups.shape[1])).sum(axis=1)
