"""Which of a column's outcomes go left at a fork, and which right."""

from dataclasses import dataclass

import numpy as np

from duosynth.tables.matrix import Codes, Floats, Mask

_CLEARLY_BETTER = 1.5


@dataclass(frozen=True)
class OutcomeKinds:
    exact: Mask
    """For each cell, whether it is one value. Later outcomes are missing and the echoes."""
    islands: Codes
    """For each cell, the number of its island."""
    ordered: bool
    profiles: Floats | None
    """For each cell, where its rows lie among the earlier columns."""

    def go_right(self, mass: Floats) -> Mask:
        """Outcomes after the cells part first, then islands; then halves, by size or by likeness.

        Like categories stay together, so that rare ones share their trees. So do exact numbers
        that behave as codes, such as fees.
        """
        outcomes, cells = np.arange(len(mass)), len(self.exact)
        if len(mass) > cells:
            return outcomes >= cells if mass[:cells].any() else _halved(outcomes, mass)
        islands = self.islands[outcomes]
        if np.ptp(islands[mass > 0]):
            held = np.bincount(islands, mass).astype(float)
            return _halved(np.arange(len(held)), held)[islands]
        by_size = _halved(outcomes, mass)
        if self.profiles is None or np.average(self.exact[outcomes], weights=mass) < 0.5:
            return by_size
        centred = self.profiles[outcomes] - np.average(self.profiles[outcomes], 0, mass)
        axis = np.linalg.svd(centred * np.sqrt(mass)[:, None], full_matrices=False)[2][0]
        by_likeness = _halved(np.argsort(centred @ axis, kind="stable"), mass)
        like, size = (_separation(right, centred, mass) for right in (by_likeness, by_size))
        return by_size if self.ordered and like <= _CLEARLY_BETTER * size else by_likeness


def _halved(order: np.ndarray, mass: Floats) -> Mask:
    present = order[mass[order] > 0]
    last_left = np.abs(mass[present].cumsum()[:-1] - mass.sum() / 2).argmin()
    return np.bincount(present[last_left + 1 :], minlength=len(mass)) > 0


def _separation(right: Mask, centred: Floats, mass: Floats) -> float:
    """The sum of squares between the two sides."""
    pull = np.sum((mass[right] @ centred[right]) ** 2)
    return float(pull / mass[right].sum() + pull / mass[~right].sum())
