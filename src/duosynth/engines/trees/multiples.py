"""A number that is nearly a fixed multiple of another, or one of a few, as between currencies."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from duosynth.engines.trees.cells import Cells
from duosynth.engines.trees.rounding import round_within
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT

# Two distances from the usual log-ratio: to find a source, and to be drawn as its multiple.
_CLOSE, _NEAR = 0.03, 0.2
_SLACK = 1e-3  # the outer edges are averages, and a fixed multiple is blurred by rounding
_TIE = 1e-9
_MOST_RANGES, _FEWEST_FOR_A_RATE = 16, 4
_ROWS_PER_RANGE = 40
_MOST_RATES = 12
_LEAST_RATE_SHARE = 0.002
_SHARPNESS = 4
_CLEARLY_TIGHTER = 0.8


@dataclass(frozen=True)
class Multiples:
    ratios: Floats
    """The edges of the ranges that a multiple is drawn from."""

    def __len__(self) -> int:
        return len(self.ratios) - 1

    @classmethod
    def learn(cls, ratios: Floats, ranges: int) -> Self:
        """From one ratio for each person, rising, so that no edge is one customer's own rate."""
        # The outer ranges hold fewer rows, since strays make them wide.
        shares = (1 - np.cos(np.linspace(0, np.pi, ranges + 1))) / 2
        starts = np.rint(shares * (len(ratios) - CROWD)).astype(int)
        if ranges >= _FEWEST_FOR_A_RATE:
            last = starts[-1]
            starts[1] = _past_strays(ratios, starts[1])
            starts[-2] = last - _past_strays(ratios[::-1], last - starts[-2])
        return cls(np.array([ratios[start : start + CROWD].mean() for start in starts]))

    def range_of(self, ratios: Floats) -> Codes:
        """Or -1 outside them all."""
        lowest, highest = self.ratios[[0, -1]] * [1 - _SLACK, 1 + _SLACK]
        # An exact multiple makes several edges equal. It belongs between them, not beside.
        tied = np.searchsorted(self.ratios[1:-1], np.outer([1 - _TIE, 1 + _TIE], ratios))
        return np.where((ratios >= lowest) & (ratios <= highest), tied.sum(axis=0) // 2, -1)

    def draw(
        self,
        sources: Floats,
        ranges: Codes,
        step: float | None,
        cells: Cells,
        rng: np.random.Generator,
    ) -> Floats:
        limits = cells.low.min(), cells.high.max()
        place = ranges + rng.random(len(sources))
        drawn = (sources * np.interp(place, np.arange(len(self.ratios)), self.ratios)).clip(*limits)
        if step is None:
            return drawn
        # Rounding may move a multiple as far as most real ones scatter, so an exact one stays.
        quarter = len(self.ratios) // 4
        reach = [np.minimum(ranges, quarter), np.maximum(ranges + 1, len(self) - quarter)]
        low, high = np.sort(sources * self.ratios[reach], axis=0).clip(*limits)
        return round_within(drawn, low, high, step, cells.round_shares, rng)


def find_multiples(logs: Floats, owners: Codes, room: int) -> list[Multiples]:
    """One for each sharp rate if there are several, or else one round the usual ratio.

    They are rising, and have at most `room` ranges in all.
    """
    rates = _sharp_rates(logs, owners)[: room // _FEWEST_FOR_A_RATE]
    if len(rates) > 1:
        limits = _FEWEST_FOR_A_RATE, min(_MOST_RANGES, room // len(rates))
        return [
            Multiples.learn(ratios, int(np.clip(len(ratios) // _ROWS_PER_RANGE, *limits)))
            for ratios in sorted(rates, key=np.min)
        ]
    near = np.flatnonzero(np.abs(logs - densest(logs)[0]) < _NEAR)
    ratios = _one_each(logs, owners, near)
    ranges = min(_MOST_RANGES, len(near) // _ROWS_PER_RANGE, len(ratios) // CROWD, room)
    return [Multiples.learn(ratios, ranges)] if ranges > 1 and len(ratios) >= FREQUENT else []


def are_coincidence(multiples: list[Multiples], own: Floats, logs: Floats, cells: Cells) -> bool:
    """Whether a number's island says about as much of it as these do.

    In any one city, longitude is nearly a fixed multiple of latitude. Drawn so, it would stray.
    """
    if not (islands := cells.islands()).any():
        return False
    ratios = np.exp(logs)
    inside = np.array([each.range_of(ratios) >= 0 for each in multiples])
    rows = inside.any(axis=0)
    pairs = pd.DataFrame({"own": np.log(np.abs(own[rows])), "ratio": logs[rows]})
    groups = pairs.groupby([islands[cells.encode(own[rows])], inside.argmax(axis=0)[rows]])
    spread = (pairs - groups.transform("median")).abs().mean()
    return bool(spread["ratio"] > _CLEARLY_TIGHTER * spread["own"])


def _past_strays(ratios: Floats, end: int) -> int:
    """Where an outer range ends: sooner, if a few strays would spread most of its rows outwards."""
    way, width = np.abs(ratios[:end] - ratios[0]), abs(ratios[end] - ratios[0])
    lead = (way - width * np.arange(end) / end)[CROWD:]
    return CROWD + int(lead.argmax()) if lead.max(initial=0) > width / 2 else end


def _sharp_rates(logs: Floats, owners: Codes) -> list[Floats]:
    """The people's ratios in each narrow window that holds far more than its two sides do."""
    logs, rates = logs.copy(), list[Floats]()
    while len(rates) < _MOST_RATES and not np.isnan(logs).all():
        window = np.abs(logs - densest(logs)[0]) <= _CLOSE + _TIE
        away = np.abs(logs - np.median(logs[window]))
        inside, around = np.flatnonzero(away < _CLOSE), away < 2 * _CLOSE
        ratios = _one_each(logs, owners, inside)
        sharp = len(inside) > _SHARPNESS * (around.sum() - len(inside))
        if not sharp or len(ratios) < FREQUENT or len(inside) < _LEAST_RATE_SHARE * len(logs):
            break
        rates.append(ratios)
        logs[inside] = np.nan
    return rates


def _one_each(logs: Floats, owners: Codes, rows: Codes) -> Floats:
    return np.sort(np.exp(logs[rows[~pd.Index(owners[rows]).duplicated()]]))


def densest(logs: Floats) -> tuple[float, int]:
    """The middle of the narrow window that holds most of these, and how many it holds."""
    logs = np.sort(logs[~np.isnan(logs)])
    if not len(logs):
        return 0.0, 0
    counts = np.searchsorted(logs, logs + 2 * _CLOSE) - np.arange(len(logs))
    return float(logs[counts.argmax()] + _CLOSE), int(counts.max())


def log_ratios(own: Floats, source: Floats) -> Floats:
    """NaN where the ratio is not a positive number."""
    with np.errstate(all="ignore"):
        logs = np.log(own / source)
    return np.where(np.isfinite(logs), logs, np.nan)
