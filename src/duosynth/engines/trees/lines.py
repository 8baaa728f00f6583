"""The log-odds that a fork starts from: a bent line in the guide, and the mentors' advice."""

from dataclasses import dataclass

import numpy as np

from duosynth.engines.trees.boosting import Mask
from duosynth.engines.trees.forest import BEND
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import CROWD

# Of the bias, the slope and the trust: where each is drawn to, and how hard.
_PRIOR = np.array([0, 0, 0.8])
_PENALTY = np.array([1e-3, 2, 8])


@dataclass(frozen=True)
class Line:
    bias: float
    slope: float
    centre: float
    trust: float
    """The factor by which the advice counts."""
    odds: Floats
    """Of each row that it was fitted to."""


def fit_line(guide: Floats, right: Mask, weights: Floats, advice: Floats | None = None) -> Line:
    """`advice` is each row's log-odds by the mentors' trees."""
    rights, lefts = np.flatnonzero(right), np.flatnonzero(~right)
    bias = float(np.log(weights[rights].sum() / weights[lefts].sum()))
    if min(len(rights), len(lefts)) < CROWD or (advice is None and not guide.any()):
        return Line(bias, 0, 0, 0, np.full(len(right), bias))
    centre = (guide[rights].mean() + guide[lefts].mean()) / 2
    terms = [np.ones(len(right)), (guide - centre) / (1 + abs(guide - centre) / BEND)]
    design = np.vstack(terms if advice is None else [*terms, advice])
    found = _logistic(design, right, weights, bias)
    return Line(found[0], found[1], centre, 0 if advice is None else found[2], found @ design)


def _logistic(design: Floats, right: Mask, weights: Floats, bias: float) -> Floats:
    """Ridge logistic regression by Newton's method."""
    prior, penalty = _PRIOR[: len(design)], np.diag(_PENALTY[: len(design)])
    found = np.append(bias, prior[1:])
    for _ in range(8):
        chance = (1 + np.tanh(found / 2 @ design)) / 2  # the logistic, but faster than `expit`
        gradient = design @ (weights * (right - chance)) - penalty @ (found - prior)
        curvature = (design * (weights * chance * (1 - chance))) @ design.T + penalty
        step = np.linalg.solve(curvature, gradient)
        found += step / max(np.abs(step).max() / 2, 1)
        if np.abs(step).max() < 0.02:
            break
    return found
