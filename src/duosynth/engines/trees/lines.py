"""The log-odds that a fork starts from: a bent line in the guide, and what other trees found."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from duosynth.engines.trees.forest import BEND
from duosynth.engines.trees.logistic import fit_logistic
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.protection import CROWD

# Of the bias, the slope, the carry and the trust: where each is drawn to, and how hard.
_PRIOR = np.array([0, 0, 0, 0.8])
_PENALTY = np.array([1e-3, 2, 8, 8])


@dataclass(frozen=True)
class Line:
    bias: float
    slope: float
    centre: float
    carry: float
    """The factor by which the earlier forks' trees count."""
    trust: float
    """The factor by which the advice counts."""
    odds: Floats
    """Of each row that it was fitted to."""


def fit_line(
    guide: Floats,
    right: Mask,
    weights: Floats,
    carried: Floats | float = 0,
    advice: Floats | float = 0,
) -> Line:
    """`carried` is each row's log-odds by earlier forks' trees, and `advice` by the mentors'."""
    rights, lefts = np.flatnonzero(right), np.flatnonzero(~right)
    bias = float(np.log(weights[rights].sum() / weights[lefts].sum()))
    used = np.array([True, guide.any(), np.any(carried), np.any(advice)])
    if min(len(rights), len(lefts)) < CROWD or used.sum() == 1:
        return Line(bias, 0, 0, 0, 0, np.full(len(right), bias))
    centre = (guide[rights].mean() + guide[lefts].mean()) / 2
    bent = (guide - centre) / (1 + abs(guide - centre) / BEND)
    design = np.vstack(list(compress([np.ones(len(right)), bent, carried, advice], used)))
    found = np.zeros(len(used))
    prior, penalties = _PRIOR[used], _PENALTY[used]
    start = np.append(bias, prior[1:])
    found[used] = fit_logistic(
        design, right, weights, start=start, prior=prior, penalties=penalties, steps=8
    )
    return Line(found[0], found[1], centre, found[2], found[3], found[used] @ design)
