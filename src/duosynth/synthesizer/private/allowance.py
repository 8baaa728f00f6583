"""How the budget for finding out what the columns hold is shared among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from duosynth.core.errors import notify
from duosynth.engines.dp.accountant import Accountant
from duosynth.engines.dp.noise import sigma_for

SMALL_QUERY = 0.15
"""The part of a column's allowance that a question with a yes or no for an answer gets."""
_WEAK_SIGNAL = 100
"""Rows for each standard deviation of noise, were a column to get all of its share."""
_LABELS_DELTA_SHARE = 0.2
_COLUMNS_DELTA_SHARE = 0.79


@dataclass(frozen=True)
class Allowance:
    """What one step plans to spend. What it does not need goes to the marginals."""

    rho: float
    delta: float
    """For each threshold."""
    rows: float
    """The noisy number of rows that it is planned for."""


def labels_delta(accountant: Accountant) -> float:
    """For each of two attempts to find the class labels."""
    return accountant.delta * _LABELS_DELTA_SHARE / 2


def share_out(accountant: Accountant, rows: float, weights: Sequence[float]) -> Allowance:
    """The allowance for a column of weight 1. Each column may use one threshold.

    A small table needs a larger share to lift its bounds and categories above the noise. Under
    half is planned, and a column that needs refining takes at most twice its plan.
    """
    units, left = max(1, sum(weights)), accountant.left()
    signal = rows / sigma_for(left / units)
    if signal < _WEAK_SIGNAL and sum(weights) >= 1:
        notify(
            "The table is small for this ε and this many columns: expect narrowed ranges and lost "
            "categories. Declare min, max and categories in the recipe, or raise epsilon."
        )
    share = np.interp(np.log10(signal), [2, 3, 4], [0.45, 0.22, 0.15])
    delta = accountant.delta * _COLUMNS_DELTA_SHARE / max(1, len(weights))
    return Allowance(float(share * left / units), delta, rows)
