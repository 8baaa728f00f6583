"""Cut a column into cells, none of which gives away one row's value."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from duosynth.tables.matrix import Field, Floats
from duosynth.tables.protection import CROWD, FREQUENT

MAX_CELLS = 255
_MAX_ATOMS = 80
_QUANTILES = 64


@dataclass(frozen=True)
class Cells:
    """Ordered intervals; one of no width is a frequent value. The code after the last is NaN."""

    low: Floats
    high: Floats

    @classmethod
    def learn(cls, values: Floats, field: Field) -> Self:
        if field.levels is not None:
            codes = np.arange(field.levels, dtype=float)
            return cls(codes, codes)
        known = np.sort(values[~np.isnan(values)])
        if len(known) < CROWD:
            return cls(np.empty(0), np.empty(0))
        distinct, counts = np.unique(known, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MAX_ATOMS]
        atoms = distinct[commonest[counts[commonest] >= FREQUENT]]
        knots = _knots(known[~np.isin(known, atoms)])
        if len(knots):
            knots = np.union1d(knots, atoms[(atoms > knots[0]) & (atoms < knots[-1])])
        if len(knots) == 1:
            atoms = np.union1d(atoms, knots)
        low, high = np.append(atoms, knots[:-1]), np.append(atoms, knots[1:])
        order = np.lexsort((high, low))
        return cls(low[order], high[order])

    def encode(self, values: Floats) -> NDArray[np.uint8]:
        if not len(self.low):
            return np.zeros(len(values), np.uint8)
        codes = np.searchsorted(self.high, values).clip(max=len(self.low) - 1)
        after = (codes + 1).clip(max=len(self.low) - 1)
        codes = np.where(self.high[after] == values, after, codes)
        return np.where(np.isnan(values), len(self.low), codes).astype(np.uint8)

    def draw(self, codes: NDArray[np.uint8], rng: np.random.Generator) -> Floats:
        low, high = np.append(self.low, np.nan)[codes], np.append(self.high, np.nan)[codes]
        return low + (high - low) * rng.random(len(codes))


def _knots(ordered: Floats) -> Floats:
    groups = len(ordered) // CROWD
    if not groups:
        return np.empty(0)
    means = np.array([part.mean() for part in np.array_split(ordered, groups)])
    tail = 2 ** np.arange(int(np.log2(max(groups / _QUANTILES, 1))) + 1)
    picks = np.r_[np.linspace(0, groups - 1, _QUANTILES).astype(int), tail - 1, groups - tail]
    return np.unique(means[picks])
