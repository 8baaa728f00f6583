"""Ridge logistic regression on a handful of terms, quick enough to run at every fork."""

import numpy as np

from duosynth.tables.matrix import Floats, Mask

_LONGEST_STEP, _SETTLED = 2.0, 0.02


def fit_logistic(
    design: Floats,
    answers: Mask,
    weights: Floats,
    *,
    start: Floats,
    prior: Floats,
    penalties: Floats,
    steps: int,
) -> Floats:
    """A factor for each line of `design`, by Newton's method. Penalties draw them to `prior`."""
    found, stiffness = start.copy(), np.diag(penalties)
    for _ in range(steps):
        # The logistic, several times faster than `expit`.
        chance = (1 + np.tanh(found / 2 @ design, dtype=np.float32)) / 2
        gradient = design @ (weights * (answers - chance)) - penalties * (found - prior)
        curvature = (design * (weights * (chance * (1 - chance)))) @ design.T + stiffness
        step = np.linalg.solve(curvature, gradient)
        longest = np.abs(step).max()
        found += step / max(longest / _LONGEST_STEP, 1)
        if longest < _SETTLED:
            break
    return found
