"""The heaps that set a class apart, which a column loses if it is computed from drawn ones."""

import numpy as np

from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.protection import FREQUENT

_WIDTH = 0.02  # of a number, either way
_LEAST_ROWS, _LEAST_SHARE = 10, 0.03
_OVER_COMPUTED, _OVER_OTHERS = 2, 3


def share_lost(real: Floats, made: Floats, step: float, others: Floats | None = None) -> float:
    """The share of `real` in heaps that `made` lacks, as do any `others`.

    A heap lies on one number, in a narrow range or on one ending.
    """
    heaped = np.zeros(len(real), bool)
    for width, ending in ((0, False), (_WIDTH, False), (0, True)):
        lines = [real, made] if others is None else [real, made, others]
        steps = [np.rint(line / step) for line in lines]
        heaped |= _heaped(width, *(line % 100 if ending else line for line in steps))
    return _share(heaped)


def share_of_ratios_lost(real: Floats, made: Floats, others: Floats | None = None) -> float:
    """As `share_lost`, for ratios of two columns: frauds may spend nearly all that is available."""
    return _share(_heaped(_WIDTH, real, made, others) & (real != 0))


def _share(heaped: Mask) -> float:
    return float(heaped.mean()) if heaped.sum() >= FREQUENT else 0.0


def _heaped(width: float, real: Floats, made: Floats, others: Floats | None = None) -> Mask:
    def share_near(line: Floats) -> Floats:
        line, reach = np.sort(line), width * np.abs(np.nan_to_num(real, posinf=0, neginf=0))
        ends = np.searchsorted(line, real - reach), np.searchsorted(line, real + reach, "right")
        return (ends[1] - ends[0]) / max(len(line), 1)

    least = np.maximum(_OVER_COMPUTED * share_near(made), _LEAST_SHARE)
    if others is not None:
        least = np.maximum(least, _OVER_OTHERS * share_near(others))
    return np.isfinite(real) & (share_near(real) >= least.clip(_LEAST_ROWS / len(real)))
