"""From a number's cell back to a value."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.tables.matrix import Codes, Field, Floats

_STEEPEST = 3.0


@dataclass(frozen=True)
class Spans:
    bounds: Floats
    """The lowest and highest value of each cell."""
    tilts: Floats
    """How much the log of the density rises across each cell."""

    @classmethod
    def tilted(cls, bounds: Floats, shares: Floats, step: float | None) -> Self:
        """Cells that lean towards their denser neighbours, so that a wide tail thins out."""
        lows, highs = bounds.T
        wide, tilts = highs > lows, np.zeros(len(bounds))
        if wide.sum() > 1:
            widths = (highs - lows + (step or 0))[wide]
            density = np.log(shares[: len(bounds)][wide] / widths)
            tilts[wide] = np.gradient(density, ((lows + highs) / 2)[wide]) * widths
        return cls(bounds, np.nan_to_num(tilts).clip(-_STEEPEST, _STEEPEST))

    def draw(self, cells: Codes, step: float | None, rng: np.random.Generator) -> Floats:
        """A value in each cell, or NaN for the cell after the last."""
        lows, highs = np.vstack([self.bounds, [np.nan, np.nan]])[cells].T
        tilts = np.append(self.tilts, 0)[cells]
        tilts[np.abs(tilts) < 1e-6] = 1e-6
        along = np.log1p(rng.random(len(cells)) * np.expm1(tilts)) / tilts
        offsets = along * (highs - lows + (step or 0))
        return np.minimum(lows + (np.floor(offsets / step) * step if step else offsets), highs)

    def state(self) -> State:
        return State(arrays={"bounds": self.bounds, "tilts": self.tilts})

    @classmethod
    def restore(cls, state: State, field: Field, cells: int) -> Self:
        count = cells - field.nullable
        bounds = state.array("bounds", np.float64, count, 2)
        tilts = state.array("tilts", np.float64, count)
        ensure((bounds[:, 0] <= bounds[:, 1]).all(), "a bin ends before it starts")
        ensure((np.abs(tilts) <= _STEEPEST).all(), "a bin is too steep")
        return cls(bounds, tilts)
