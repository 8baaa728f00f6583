"""The heaps that set a class apart, which a column loses if it is computed from drawn ones."""

from collections.abc import Iterator

import numpy as np

from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.protection import FREQUENT

CENT = 0.01
"""The step that is taken for a column that has none."""
_WIDTH, _NARROW = 0.02, 0.15  # of a number, either way
_LEAST_ROWS, _LEAST_SHARE, _MANY = 10, 0.03, 0.1
_OVER_COMPUTED, _OVER_OTHERS = 2, 3


def share_lost(real: Floats, made: Floats, step: float, others: Floats | None = None) -> float:
    """The share of `real` in heaps that `made` lacks, as do any `others`.

    A heap lies on one number, in a narrow range or on one ending.
    """
    lines = [real, made] if others is None else [real, made, others]
    steps = [np.rint(line / step) for line in lines]
    on_a_number = _heaped(0, *steps)
    in_a_range = _heaped(_WIDTH, *steps, least_size=_size_around_zero(steps[0], steps[1]))
    on_an_ending = _heaped(0, *(line % 100 for line in steps))
    return _share(on_a_number | in_a_range | on_an_ending)


def most_lost_by_a_class(classes: list[tuple[Floats, Floats]], step: float | None) -> float:
    """Of heaps that the others lack. Each class comes as its real numbers and its computed ones."""
    losses = (share_lost(real, made, step or CENT, rest) for real, made, rest in _beside(classes))
    return max(losses, default=0.0)


def heap_lost_by_a_class(classes: list[tuple[Floats, Floats]]) -> Floats:
    """The numbers in one narrow, positive heap of which a class would lose many rows, if any."""
    for real, made, others in _beside(classes):
        heaped = _heaped(_WIDTH, real, made, others) & (real > 0)
        if heaped.any():
            middle = np.quantile(real[heaped], 0.5, method="lower")
            heaped &= np.abs(real - middle) <= _NARROW * middle
        if _share(heaped) > _MANY:
            return real[heaped]
    return np.empty(0)


def _beside(classes: list[tuple[Floats, Floats]]) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Each, with the other classes' real numbers."""
    for own in classes if len(classes) > 1 else ():
        yield *own, np.concatenate([each[0] for each in classes if each is not own])


def share_of_ratios_lost(real: Floats, made: Floats, others: Floats | None = None) -> float:
    """As `share_lost`, for ratios of two columns: frauds may spend nearly all that is available."""
    return _share(_heaped(_WIDTH, real, made, others) & (real != 0))


def _share(heaped: Mask) -> float:
    return float(heaped.mean()) if heaped.sum() >= FREQUENT else 0.0


def _size_around_zero(real: Floats, made: Floats) -> float:
    """A share of a number is no width near zero, so a signed column goes by its usual size."""
    sizes = np.abs(made[np.isfinite(made)])
    return float(np.median(sizes)) if len(sizes) and (real < 0).any() else 0.0


def _heaped(
    width: float, real: Floats, made: Floats, others: Floats | None = None, *, least_size: float = 0
) -> Mask:
    reach = width * np.abs(np.nan_to_num(real, posinf=0, neginf=0)).clip(least_size)

    def share_near(line: Floats) -> Floats:
        line = np.sort(line)
        ends = np.searchsorted(line, real - reach), np.searchsorted(line, real + reach, "right")
        return (ends[1] - ends[0]) / max(len(line), 1)

    least = np.maximum(_OVER_COMPUTED * share_near(made), _LEAST_SHARE)
    if others is not None:
        least = np.maximum(least, _OVER_OTHERS * share_near(others))
    return np.isfinite(real) & (share_near(real) >= least.clip(_LEAST_ROWS / len(real)))
