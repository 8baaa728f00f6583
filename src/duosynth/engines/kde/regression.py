"""A pair's dependent side: a line, and the scatter around it that the paper leaves out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.kde.density import Density
from duosynth.engines.kde.structure import LEAST_RANGE
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import is_crowd

_MAX_BANDS = 16
_BAND_PEOPLE = 50


@dataclass(frozen=True)
class Regression:
    """Residuals have a density for each band of x, as their spread and shape change along it."""

    intercept: float
    slope: float
    residuals: tuple[Density, ...]

    @classmethod
    def fit(cls, x: Floats, y: Floats, bandwidth: float, owners: Codes | None) -> Self:
        centred, varies = x - x.mean(), np.ptp(x) > LEAST_RANGE
        slope = float((centred * (y - y.mean())).mean() / centred.var()) if varies else 0.0
        intercept = float(y.mean() - slope * x.mean())
        scatter = y - intercept - slope * x
        residuals = (
            Density.estimate(scatter[rows], bandwidth, None if owners is None else owners[rows])
            for rows in _bands(np.argsort(x, kind="stable"), owners)
        )
        return cls(intercept, slope, tuple(residuals))

    def draw(self, x: Floats, ranks: Floats, residual: float, rng: np.random.Generator) -> Floats:
        """`ranks` says where each x stands in its own distribution, from 0 to under 1."""
        y = self.intercept + self.slope * x
        bands = (ranks * len(self.residuals)).astype(int)
        for band, density in enumerate(self.residuals):
            rows = np.flatnonzero(bands == band)
            y[rows] += residual * density.draw(len(rows), rng)
        return y

    def state(self) -> State:
        bands = {str(band): density.state() for band, density in enumerate(self.residuals)}
        return State(arrays={"line": np.array([self.intercept, self.slope])}, parts=bands)

    @classmethod
    def restore(cls, state: State) -> Self:
        ensure(state.parts, "a pair has no residuals")
        intercept, slope = state.array("line", np.float64, 2).tolist()
        bands = (Density.restore(state.parts[str(band)]) for band in range(len(state.parts)))
        return cls(intercept, slope, tuple(bands))


def _bands(rows: Codes, owners: Codes | None) -> list[Codes]:
    """Equal parts, and few enough that none is just a handful of busy people's rows."""
    people = len(rows) if owners is None else len(np.unique(owners))
    for count in range(min(people // _BAND_PEOPLE, _MAX_BANDS), 1, -1):
        bands = np.array_split(rows, count)
        if owners is None or all(is_crowd(owners[band]) for band in bands):
            return bands
    return [rows]
