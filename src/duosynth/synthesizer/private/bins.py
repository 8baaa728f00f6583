"""Bounds and bins for whole numbers of unknown size, from noisy counts alone.

A histogram over the powers of two finds where the rows lie. Values that many rows share get bins
of their own. The rest is cut more finely where the noisy counts can bear it, and measured again.
"""

from dataclasses import dataclass

import numpy as np

from duosynth.engines.dp.denoise import shrink
from duosynth.engines.dp.noise import sigma_for, threshold_for
from duosynth.engines.dp.vault import Noisy, Vault, View
from duosynth.synthesizer.private.allowance import SMALL_QUERY, Allowance
from duosynth.synthesizer.private.views import Binned
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT

PURPOSE = "bounds and bins"
_POWERS = 2.0 ** np.arange(104)
_OCTAVES = np.concatenate([1 - _POWERS[::-1], _POWERS])
"""Edges of the bins ..., -3 to -2, -1, 0, 1, 2 to 3, 4 to 7, ..."""
_MOST_POINTS = 48
_MOST_PIECES = 64
_MOST_BINS = 200
_FEW_VALUES = 100
_SPARSE = 0.25


@dataclass(frozen=True)
class Limits:
    """What is public about a column's numbers."""

    low: float
    high: float
    declared: bool
    """Whether the recipe gave both bounds, rather than the type."""
    nullable: bool | None
    """None if it must be measured."""


@dataclass(frozen=True)
class Bins:
    spans: Floats
    """The lowest and highest value of each bin. There may be gaps between bins."""
    nullable: bool
    counts: Floats | None
    """Estimated rows in each bin, then the missing ones if nullable. None if nothing was asked."""


def find_bins(
    vault: Vault,
    view: View,
    limits: Limits,
    allowance: Allowance,
    frequent: dict[float, float] | None = None,
) -> Bins | None:
    """None if the noise hides where the values lie. `frequent` spares asking for those again."""
    low, high = limits.low, limits.high
    few = high - low < _FEW_VALUES
    if few and limits.nullable is not None:
        return even_bins(low, high, _FEW_VALUES, nullable=limits.nullable)
    edges = np.unique(np.clip([*_OCTAVES, low, high + 1], low, high + 1))
    measured = _measure(vault, view, edges, allowance.rho * (SMALL_QUERY if few else 0.3))
    counts, missing, sigma = measured.counts[:-1], measured.counts[-1], _doubt(measured)
    nullable = bool(missing > 4 * sigma) if limits.nullable is None else limits.nullable
    missing = max(missing, 1.0) if nullable else None
    occupied = _occupied(edges, counts / sigma - 1.5)
    if few or (limits.declared and not occupied.any()):
        return even_bins(low, high, _FEW_VALUES, nullable=nullable)
    if not occupied.any():
        return None
    if allowance.rows - counts[occupied].sum() - (missing or 0) > 2 * sigma:
        # Many rows must be somewhere else, so weaker evidence will do for a long upper tail.
        top = np.flatnonzero(occupied)[-1] + 1
        occupied[top : top + _reach(counts[top:] / sigma)] = True
    rough = _rough_bins(edges, counts, occupied)
    frequent = _frequent(vault, view, allowance) if frequent is None else frequent
    # Past 2⁵³ a float cannot tell a value from the next, and so cannot give it a bin.
    points = dict([(v, n) for v, n in frequent.items() if abs(v) < 2**53][:_MOST_POINTS])
    return _refined(vault, view, rough, points, missing, allowance.rho * 0.35)


def even_bins(low: float, high: float, most: int, *, nullable: bool) -> Bins:
    """Bins that cost nothing."""
    return Bins(_spans(np.unique(np.ceil(np.linspace(low, high + 1, most + 1)))), nullable, None)


def _measure(vault: Vault, view: View, edges: Floats, rho: float) -> Noisy:
    return vault.histogram(PURPOSE, Binned(view, edges[:-1], nullable=True), rho)


def _doubt(measured: Noisy) -> float:
    """The noise, or more if it is so slight that a few rows alone would set a bound."""
    return max(measured.sigma, CROWD / 1.5)


def _occupied(edges: Floats, gains: Floats) -> Mask:
    """Octaves in a run whose counts together stand well clear of the noise."""
    occupied = np.zeros(len(gains), bool)
    for side in (edges[:-1] < 0, edges[:-1] == 0, edges[:-1] > 0):
        left = np.where(side, gains, -1e12)
        # Zero is one likely value, where an octave is one of a hundred places to be fooled in.
        needed = 2 if side.sum() == 1 else 4
        while left[run := _best_run(left)].sum() > needed:
            occupied[run], left[run] = True, -1e12
    return occupied


def _best_run(gains: Floats) -> slice:
    best, best_sum, start, total = slice(0, 1), -np.inf, 0, 0.0
    for index, gain in enumerate(gains.tolist()):
        if total <= 0:
            start, total = index, 0.0
        total += gain
        if total > best_sum:
            best, best_sum = slice(start, index + 1), total
    return best


def _rough_bins(edges: Floats, counts: Floats, occupied: Mask) -> tuple[Floats, Floats]:
    """The occupied octaves, each gap as one bin, and an octave to spare at each end."""
    first, last = np.flatnonzero(occupied)[[0, -1]]
    kept = np.append(occupied, False) | np.insert(occupied, 0, False)
    kept[max(first - 1, 0)] |= edges[first] not in (0, 1)
    kept[min(last + 2, len(counts))] |= edges[last + 1] != 0
    rows = np.where(occupied, counts.clip(min=1), 0)
    return edges[kept], rows[np.flatnonzero(kept)[:-1]]


def _frequent(vault: Vault, view: View, allowance: Allowance) -> dict[float, float]:
    rho = allowance.rho * 0.25
    if threshold_for(rho, allowance.delta) > allowance.rows / 4:
        return {}
    return vault.frequent("frequent numbers", view, rho, allowance.delta, FREQUENT)


def _refined(
    vault: Vault,
    view: View,
    rough: tuple[Floats, Floats],
    points: dict[float, float],
    missing: float | None,
    rho: float,
) -> Bins:
    edges, counts = _with_points(*rough, points)
    # Where most rows share a few values, the rest need less noise more than they need a third look.
    sparse = counts[np.diff(edges) > 1].sum() < _SPARSE * counts.sum()
    for share in (2, 1) if sparse else (1, 1, 1):
        sigma = max(sigma_for(rho * share), CROWD / 1.5)
        edges, expected = _split(edges, counts, sigma)
        measured = _measure(vault, view, edges, rho * share)
        expected = np.append(expected, missing or 0) + 1e-3
        # Rows outside the bins so far are counted at the ends, so the total may have grown.
        expected *= max(1, measured.counts.sum() / expected.sum())
        estimate = shrink(measured, expected)
        edges, counts = _trimmed(edges, estimate[:-1], measured.counts[:-1] / sigma)
        # Values far from zero for their spread, such as years, are still all in one bin.
        crowded = counts[np.diff(edges) > 1].max(initial=0)
        if crowded < max(0.3 * counts.sum(), 10 * sigma):
            break
    spans = _spans(edges)
    others = ~np.isin(edges[:-1], list(points))
    if not others.all() and counts[others].sum() < 2 * sigma:
        spans, counts = spans[~others], counts[~others]
    if missing is None:
        return Bins(spans, False, counts)
    return Bins(spans, True, np.append(counts, max(estimate[-1], 1)))


def _with_points(
    edges: Floats, counts: Floats, points: dict[float, float]
) -> tuple[Floats, Floats]:
    values, rows = np.array([*points], float), np.array([*points.values()], float)
    cut = np.unique([*edges, *values, *(values + 1)])
    if len(values) >= 5 and rows.sum() > 0.7 * counts.sum():
        # The few rows beyond the points are likely to be near them, wherever the octave ends.
        away = np.ceil(np.median(np.diff(np.sort(values)))) * _POWERS[:12]
        outer = np.concatenate([values.min() - away, values.max() + 1 + away])
        cut = np.union1d(cut, outer.clip(cut[0], cut[-1]))
    parent = np.searchsorted(edges, cut[:-1], side="right")
    exact = np.zeros(len(parent))
    exact[np.searchsorted(cut[:-1], values).clip(max=len(exact) - 1)] = rows
    # What a bin's points leave of its rows is spread evenly over the rest of it.
    bins, widths = len(edges) + 1, np.where(exact > 0, 0, np.diff(cut))
    rest = (np.pad(counts, 1) - np.bincount(parent, exact, bins)).clip(min=0)
    density = rest / np.bincount(parent, widths, bins).clip(min=1)
    return cut, exact + density[parent] * widths


def _split(edges: Floats, counts: Floats, sigma: float) -> tuple[Floats, Floats]:
    """Equal pieces of each bin, and the rows that each would hold if they were evenly spread."""
    wide = np.where(np.diff(edges) > 1, counts, 0)
    # Finer bins fit better, but each brings noise of its own. The root balances the two.
    most = np.clip(np.sqrt(counts.sum() / sigma), 1, _MOST_PIECES)
    pieces = (wide // max(sigma, wide.sum() / most)).astype(int)
    # The ends set the bounds, and a crowded bin is seldom evenly filled.
    ends = np.flatnonzero(counts > 0)[[0, -1]]
    pieces[ends] = np.maximum(pieces[ends], np.where(counts[ends] > 4 * sigma, 6, 2))
    pieces[(wide > 0.8 * counts.sum()) & (pieces < 8)] = 8
    if len(counts) + pieces.sum() > _MOST_BINS:
        return edges, counts
    cuts = map(np.linspace, edges[:-1], edges[1:], pieces.clip(min=1) + 1)
    finer = np.unique(np.ceil(np.concatenate(list(cuts))))
    parent = np.searchsorted(edges, finer[:-1], side="right") - 1
    return finer, counts[parent] * np.diff(finer) / np.diff(edges)[parent]


def _trimmed(edges: Floats, counts: Floats, evidence: Floats) -> tuple[Floats, Floats]:
    """Without the ends that may be only noise. Rows out there count towards the last bin kept."""
    first, last = np.flatnonzero(evidence >= min(4.5, evidence.max()))[[0, -1]]
    first, last = first - _reach(evidence[:first][::-1]), last + _reach(evidence[last + 1 :])
    kept = counts[first : last + 1] + 1e-3
    kept[0] += counts[:first].sum()
    kept[-1] += counts[last + 1 :].sum()
    return edges[first : last + 2], kept


def _reach(evidence: Floats) -> int:
    """How many bins of a tail hold more, taken together, than noise would put there."""
    return int(np.argmax(np.append(1.5, np.cumsum(evidence - 0.7))))


def _spans(edges: Floats) -> Floats:
    return np.column_stack([edges[:-1], edges[1:] - 1])
