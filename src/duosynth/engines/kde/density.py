"""A Gaussian kernel density, kept as masses on a grid so that it holds no row's value."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from duosynth.core.archive import State, ensure
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, crowd_averages

_CELLS = 256
_KERNEL_REACH = 4
"""Bandwidths by which the grid extends past the outermost kernels."""


@dataclass(frozen=True)
class Density:
    edges: Floats
    mass: Floats

    @classmethod
    def estimate(cls, values: Floats, bandwidth: float, owners: Codes | None = None) -> Self:
        """`bandwidth` is a multiple of Silverman's rule of thumb."""
        centres, weights, people = _crowds(values, owners)
        spread = _spread(values)
        width = bandwidth * 0.9 * spread * people**-0.2
        reach = _KERNEL_REACH * width
        middle = float(np.median(centres))
        if not spread:
            return cls(np.full(2, middle), np.ones(1))
        edges = _grid(centres[0] - reach, centres[-1] + reach, middle, spread)
        centres, weights = _merged(centres, weights, np.searchsorted(edges, centres))
        below = (ndtr((edges[:, None] - centres) / width) * weights).sum(axis=1)
        mass = np.diff(below).clip(min=0)
        return cls(edges, mass / mass.sum())

    def quantiles(self, shares: Floats) -> Floats:
        return np.interp(shares, np.append(0, self.mass.cumsum()), self.edges)

    def draw(self, rows: int, rng: np.random.Generator) -> Floats:
        return self.quantiles(rng.random(rows))

    def state(self) -> State:
        return State(arrays={"edges": self.edges, "mass": self.mass})

    @classmethod
    def restore(cls, state: State) -> Self:
        mass = state.array("mass", np.float64, None)
        edges = state.array("edges", np.float64, len(mass) + 1)
        ensure((mass >= 0).all() and np.isclose(mass.sum(), 1), "a density does not sum to 1")
        ensure((edges[1:] >= edges[:-1]).all(), "a density's grid is out of order")
        return cls(edges, mass)


def _crowds(values: Floats, owners: Codes | None) -> tuple[Floats, Floats, int]:
    """Kernels sit on averages of neighbours: one on a person's value would show as a bump."""
    if owners is not None:
        order = np.argsort(values, kind="stable")
        return crowd_averages(values[order], owners[order])
    ordered = np.sort(values)
    crowds = max(len(ordered) // CROWD, 1)
    members = np.arange(len(ordered)) * crowds // len(ordered)
    return *_merged(ordered, np.ones(len(ordered)), members), len(ordered)


def _merged(points: Floats, weights: Floats, groups: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Each group's weighted mean and total weight."""
    totals = np.bincount(groups, weights).astype(float)
    used = totals > 0
    return np.bincount(groups, points * weights)[used] / totals[used], totals[used]


def _spread(values: Floats) -> float:
    """The smaller of Silverman's two measures, leaving out one that is only rounding error."""
    low, high = np.percentile(values, [25, 75])
    rounding = 1e-13 * np.abs(values).max()
    return float(min((s for s in (values.std(), (high - low) / 1.34) if s > rounding), default=0))


def _grid(low: float, high: float, middle: float, spread: float) -> Floats:
    """Fine around the middle and coarser outwards, so that a long tail does not blur the bulk."""
    ends = np.arcsinh((np.array([low, high]) - middle) / spread)
    return middle + spread * np.sinh(np.linspace(ends[0], ends[1], _CELLS + 1))
