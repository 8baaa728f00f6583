"""People choose round amounts. Each may be too rare to keep, but not the habit of rounding.

Shares have a line for each decade of a column's grid (1 to 9 steps, 10 to 99, and so on), and an
entry for the numbers rounded to 10 steps, one for those rounded to 100, and so on.
"""

import numpy as np

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT

DECADES = 15  # a float holds no more digits
_SURE_ERRORS = 3
_WHOLE = 1 + 1e-9


def learn_round_shares(values: Floats, people: Floats, step: float | None) -> Floats:
    """Only rounding that many people do, and far more often than by chance.

    Amounts in cents get their endings from the `money` kind, and would be rounded twice.
    """
    if step is None or step < 1:
        return np.zeros((DECADES, 0))
    usable = (values != 0) & (np.abs(values) < step * 10.0**DECADES)
    steps, people = np.rint(values[usable] / step).astype(np.int64), people[usable]
    decades, at_least = _decade(steps), np.zeros((DECADES, DECADES))
    everyone = coarser = np.bincount(decades, people, DECADES)
    for zeros in range(decades.max(initial=0)):
        whole = steps % 10 == 0
        steps, people, decades = steps[whole] // 10, people[whole], decades[whole]
        finer, coarser = coarser, np.bincount(decades, people, DECADES)
        excess = coarser - finer / 10
        sure = (coarser >= FREQUENT) & (excess > _SURE_ERRORS * np.sqrt(0.09 * finer))
        at_least[sure, zeros] = excess[sure] / 0.9 / everyone[sure]
    at_least = np.maximum.accumulate(at_least[:, ::-1], axis=1)[:, ::-1]
    return -np.diff(at_least[:, at_least.any(axis=0)], append=0)


def two_digit_shares(share: float) -> Floats:
    """Shares for whole numbers, if this share of every decade is rounded to two digits."""
    return share * np.eye(DECADES, DECADES - 2 if share else 0, k=-2)


def are_round_shares(shares: Floats) -> bool:
    each_is_a_share = ((shares >= 0) & (shares < _WHOLE)).all()
    return bool(shares.shape[1] < DECADES and each_is_a_share and shares.sum(1).max() < _WHOLE)


def round_within(
    values: Floats, low: Floats, high: Floats, step: float, shares: Floats, rng: np.random.Generator
) -> Floats:
    """Onto the grid, and as often as `shares` say to a round number between `low` and `high`."""
    if not shares.size:
        return np.round(values / step) * step
    units = step * 10.0 ** np.arange(shares.shape[1] + 1)[:, None]
    first, last = np.ceil(low / units), np.floor(high / units)
    # A range that holds a round number draws its share of them from the ranges that hold none.
    weights = np.vstack([1 - shares.sum(axis=1), shares.T]).clip(min=0)[:, _decade(values / step)]
    reach = np.cumsum(weights * (last - first + 1) * units, axis=0)
    zeros = np.sum(reach[:-1] < rng.random(len(values)) * reach[-1], axis=0)
    unit, rows = units[zeros, 0], np.arange(len(values))
    nearest = np.round(values / unit)
    return np.where(zeros, nearest.clip(first[zeros, rows], last[zeros, rows]), nearest) * unit


def _decade(steps: Floats | Codes) -> Codes:
    return np.searchsorted(10.0 ** np.arange(1, DECADES), np.abs(steps), "right")
