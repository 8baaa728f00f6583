"""Numbers that echo an earlier column: a payment equals its bill, a balance stays near the last.

Cells are far too coarse to hold two numbers that close together, so such a number is drawn as a
copy of its source, or as a multiple of it.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.rounding import round_within
from duosynth.tables.matrix import Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT

_MOST_COPIED = 3
_COMMON_SHARE = 0.05
_LEAST_COPIED = 0.01
_SCREEN_ROWS = 4_000
_LEAST_CLOSE = 0.04
# Two distances from the usual log-ratio: to find a source, and to be drawn as its multiple.
_CLOSE, _NEAR = 0.03, 0.2
_SLACK = 1e-3  # the outer edges are averages, and a fixed multiple is blurred by rounding
_TIE = 1e-9
_MOST_RATIOS = 16
_ROWS_PER_RATIO = 40
_LAST_OUTCOME = 255


@dataclass(frozen=True)
class Echoes:
    """Echo 0 is none. Next come a copy of each of `copied`, then multiples of `scaled`."""

    copied: list[int] = field(default_factory=list)
    scaled: int | None = None
    ratios: Floats = field(default_factory=lambda: np.empty(0))
    """The edges of the ranges that a multiple is drawn from."""

    def __len__(self) -> int:
        return len(self.copied) + max(len(self.ratios) - 1, 0)

    def encode(self, values: Floats, column: int, cells: Cells) -> Bytes:
        """Each row's echo."""
        own, echoes = values[:, column], np.zeros(len(values), np.uint8)
        if self.scaled is not None:
            ratios = np.exp(_log_ratios(own, values[:, self.scaled]))
            lowest, highest = self.ratios[[0, -1]] * [1 - _SLACK, 1 + _SLACK]
            near = (ratios >= lowest) & (ratios <= highest) & _is_smooth(own, cells)
            # An exact multiple makes several edges equal. It belongs between them, not beside.
            tied = np.searchsorted(self.ratios[1:-1], np.outer([1 - _TIE, 1 + _TIE], ratios[near]))
            echoes[near] = len(self.copied) + 1 + tied.sum(axis=0) // 2
        if self.copied:
            equal = (values[:, self.copied] == own[:, None]) & _is_telling(own)[:, None]
            echoes = np.where(equal.any(axis=1), 1 + equal.argmax(axis=1), echoes).astype(np.uint8)
        return echoes

    def draw(
        self, echoes: Bytes, earlier: Floats, form: Field, cells: Cells, rng: np.random.Generator
    ) -> Floats:
        """The value of each row that echoes. `earlier` has a line for each column."""
        rows = np.flatnonzero(echoes)
        which, sources = echoes[rows].astype(np.intp) - 1, [*self.copied, self.scaled or 0]
        values = earlier[np.take(sources, which, mode="clip"), rows]
        at = np.flatnonzero(which >= len(self.copied))
        if len(at):
            ranges = which[at] - len(self.copied)
            values[at] = self._multiples(values[at], ranges, form.step, cells, rng)
        # A source may be missing where its echo may not be.
        return values if form.nullable else np.nan_to_num(values, nan=np.median(cells.low))

    def _multiples(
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
        reach = [
            np.minimum(ranges, quarter),
            np.maximum(ranges + 1, len(self.ratios) - 1 - quarter),
        ]
        low, high = np.sort(sources * self.ratios[reach], axis=0).clip(*limits)
        return round_within(drawn, low, high, step, cells.round_shares, rng)

    def state(self) -> State:
        return State({"copied": self.copied, "scaled": self.scaled}, {"ratios": self.ratios})

    @classmethod
    def checked(cls, state: State, earlier: set[int], cells: Cells) -> Self:
        ratios = state.array("ratios", np.float64, None)
        scaled = int(state.data["scaled"]) if len(ratios) else None
        echoes = cls(list(map(int, state.data["copied"])), scaled, ratios)
        ensure({*echoes.copied, scaled} <= {*earlier, None}, "an echo has no source")
        ensure(not echoes or 0 < cells.missing <= _LAST_OUTCOME - len(echoes), "echoes are broken")
        return echoes


def find_echoes(
    values: Floats, owners: Codes, column: int, candidates: list[int], cells: Cells
) -> Echoes:
    """What `column` echoes far more often than by chance."""
    own = values[:, column]
    copies = Echoes(_copied_columns(values, own, candidates))
    free = (copies.encode(values, column, cells) == 0) & _is_smooth(own, cells)
    scaled = _closest_source(values, own, free, candidates)
    if scaled is None:
        return copies
    logs = _log_ratios(np.where(free, own, np.nan), values[:, scaled])
    near = np.flatnonzero(np.abs(logs - _densest(logs)[0]) < _NEAR)
    # One ratio for each person, so that no edge is one customer's own rate.
    ratios = np.sort(np.exp(logs[near[~pd.Index(owners[near]).duplicated()]]))
    room = _LAST_OUTCOME - cells.missing - len(copies)
    ranges = min(_MOST_RATIOS, len(near) // _ROWS_PER_RATIO, len(ratios) // CROWD, room)
    if ranges < 2 or len(ratios) < FREQUENT:
        return copies
    # The outer ranges hold fewer rows, since strays make them wide.
    shares = (1 - np.cos(np.linspace(0, np.pi, ranges + 1))) / 2
    starts = np.rint(shares * (len(ratios) - CROWD)).astype(int)
    edges = np.array([ratios[start : start + CROWD].mean() for start in starts])
    return Echoes(copies.copied, scaled, edges)


def _is_smooth(own: Floats, cells: Cells) -> Mask:
    return ~np.isin(own, [*cells.low[cells.low == cells.high], *cells.spikes])


def _is_telling(own: Floats) -> Mask:
    """A common value, such as 0, is often equal in two columns for other reasons."""
    _, which, counts = np.unique(own, return_inverse=True, return_counts=True)
    return counts[which] < _COMMON_SHARE * len(own)


def _copied_columns(values: Floats, own: Floats, candidates: list[int]) -> list[int]:
    unexplained = _is_telling(own)
    shifted = np.roll(np.where(unexplained, own, np.nan), len(own) // 2)
    chance = [3 * np.count_nonzero(values[:, other] == shifted) for other in candidates]
    equal = [values[:, other] == own for other in candidates]
    sources: list[int] = []
    while candidates and len(sources) < _MOST_COPIED:
        excess = np.subtract([np.count_nonzero(same & unexplained) for same in equal], chance)
        if excess.max() < max(FREQUENT, _LEAST_COPIED * len(own)):
            break
        sources.append(candidates[excess.argmax()])
        unexplained &= ~equal[excess.argmax()]
    return sources


def _closest_source(values: Floats, own: Floats, free: Mask, candidates: list[int]) -> int | None:
    """The column of which this one is most often nearly the same multiple."""
    every = -(-len(own) // _SCREEN_ROWS)
    own = np.where(free, own, np.nan)[::every]
    best, most = None, max(FREQUENT, _LEAST_CLOSE * len(own))
    for other in candidates:
        source = values[::every, other]
        if (close := _densest(_log_ratios(own, source))[1]) > most:
            by_chance = _densest(_log_ratios(np.roll(own, len(own) // 2), source))[1]
            best, most = (other, close) if close > 3 * by_chance else (best, most)
    return best


def _densest(logs: Floats) -> tuple[float, int]:
    """The middle of the narrow window that holds most of these, and how many it holds."""
    logs = np.sort(logs[~np.isnan(logs)])
    if not len(logs):
        return 0.0, 0
    counts = np.searchsorted(logs, logs + 2 * _CLOSE) - np.arange(len(logs))
    return float(logs[counts.argmax()] + _CLOSE), int(counts.max())


def _log_ratios(own: Floats, source: Floats) -> Floats:
    """NaN where the ratio is not a positive number."""
    with np.errstate(all="ignore"):
        logs = np.log(own / source)
    return np.where(np.isfinite(logs), logs, np.nan)
