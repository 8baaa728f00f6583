"""Bins that are safe to print: common categories, and round numbers with a crowd on each side."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from duosynth.evaluation.features import Feature
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT

MOST_BINS = 16
_OTHER, _MISSING = "(other)", "(missing)"
_NUMBER_WORDS, _DATE_WORDS = ("under", "over", " or more"), ("before", "after", " or later")
_SPIKE = 0.3
"""A value with this share of the rows, as zero often has, gets a bin to itself."""
_ROUND_STEPS = (1, 2, 5, 10)
_TIME_STEPS = {86_400: "D", 60: "m", 1: "s"}


@dataclass(frozen=True)
class Bins:
    names: tuple[str, ...]
    """The last is for missing cells."""
    edges: Floats

    def codes(self, values: Floats) -> Codes:
        codes = np.searchsorted(self.edges, values, side="right")
        return np.where(np.isnan(values), len(self.names) - 1, codes)


def safe_bins(feature: Feature, real: Floats) -> Bins:
    if not feature.ordered:
        shown = feature.levels[: MOST_BINS - 1]
        return Bins((*shown, _OTHER, _MISSING), np.arange(1, len(shown) + 1, dtype=float))
    real = np.sort(real[~np.isnan(real)])
    moments = feature.kind == "moment"
    edges = _edges(real, moments)
    if not len(edges):
        return Bins(("any value", _MISSING), edges)
    texts = _spelled(edges, moments)
    under, over, onwards = _DATE_WORDS if moments else _NUMBER_WORDS
    names, cuts = [f"{under} {texts[0]}"], []
    for i, inside in enumerate(np.split(real, np.searchsorted(real, edges))[1:]):
        start, end = texts[i], f" to {texts[i + 1]}" if i + 1 < len(texts) else onwards
        at_edge = np.count_nonzero(inside == edges[i])
        cuts.append(edges[i])
        if at_edge >= FREQUENT and at_edge == len(inside):
            names.append(start)
        elif at_edge >= max(FREQUENT, _SPIKE * len(real)):
            names += [start, f"{over} {start}{end.removesuffix(onwards)}"]
            cuts.append(np.nextafter(edges[i], np.inf))
        else:
            names.append(start + end)
    return Bins((*names, _MISSING), np.array(cuts))


def _edges(real: Floats, moments: bool) -> Floats:
    if len(real) < 3 * CROWD:
        return np.empty(0)
    values, counts = np.unique(real, return_counts=True)
    frequent = values[counts >= FREQUENT]
    if len(values) <= MOST_BINS and len(frequent):
        return frequent
    count = min(MOST_BINS, len(real) // CROWD)
    tail = max(CROWD, len(real) // 100)
    edges = _even_edges(real[tail], real[-1 - tail], count, moments)
    if np.bincount(np.searchsorted(edges, real, side="right")).max() > 0.5 * len(real):
        levelled = np.minimum(counts, (len(real) - counts.max()) // count + 1)
        edges = _quantile_edges(np.repeat(values, levelled), count, frequent, moments)
    below = np.searchsorted(real, edges)
    crowded = (below >= CROWD) & (len(real) - below >= CROWD)
    return edges[crowded | np.isin(edges, frequent)]


def _even_edges(low: float, high: float, count: int, moments: bool) -> Floats:
    if high <= low:
        return np.empty(0)
    step = _round_step((high - low) / count, moments)
    return _tidy(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step)


def _quantile_edges(real: Floats, count: int, frequent: Floats, moments: bool) -> Floats:
    """For long tails. Each quantile moves to a grid as coarse as the gap below it."""
    cuts = np.unique(real[np.linspace(0, len(real) - 1, count + 1).astype(int)[:-1]])
    edges = [cut for cut in cuts if cut in frequent]
    for below, cut in pairwise(cuts):
        if cut not in frequent:
            step = _round_step((cut - below) / 2, moments)
            edges.append(_tidy(np.array([round(cut / step) * step]))[0])
    return np.unique(edges)


def _round_step(least: float, moments: bool) -> float:
    if moments:
        unit = next((unit for unit in (86_400, 3_600, 60) if least >= unit / 2), 1)
        return unit * np.ceil(least / unit)
    power = 10 ** np.floor(np.log10(least))
    return power * next((step for step in _ROUND_STEPS if step * power >= least), 10)


def _tidy(edges: Floats) -> Floats:
    """0.3 rather than 0.30000000000000004, so that a real 0.3 falls in the bin named for it."""
    return np.unique([float(f"{edge:.14g}") + 0.0 for edge in edges])


def _spelled(edges: Floats, moments: bool) -> list[str]:
    if not moments:
        return [f"{edge:,.14g}" if abs(edge) >= 10_000 else f"{edge:.14g}" for edge in edges]
    unit = next((name for step, name in _TIME_STEPS.items() if not (edges % step).any()), "s")
    stamps = edges.astype("int64").astype("datetime64[s]").astype(f"datetime64[{unit}]")
    return [str(stamp).replace("T", " ") for stamp in stamps]
