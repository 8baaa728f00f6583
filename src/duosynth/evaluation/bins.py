"""Bins that are safe to print: common categories, and round numbers with a crowd on each side."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from duosynth.evaluation.features import Tables
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT, first_crowd, people_by_value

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
    place: Callable[[Floats], Codes]
    """The bin of each value that is not missing."""

    def codes(self, values: Floats) -> Codes:
        return np.where(np.isnan(values), len(self.names) - 1, self.place(values))


def safe_bins(tables: Tables, position: int) -> Bins:
    feature, train = tables.features[position], tables.train
    if feature.ordered:
        moments = feature.kind == "moment"
        names, cuts = ranges(train.column(position), train.at(tables.holders), moments=moments)
        return Bins((*names, _MISSING), lambda values: np.searchsorted(cuts, values, "right"))
    shown = pd.Index(tables.common_codes(position)[: MOST_BINS - 1])
    names = [*(feature.levels[code] for code in shown), _OTHER]
    # A code that is not shown gets -1, which wraps round to the last name.
    return Bins((*names, _MISSING), lambda codes: shown.get_indexer(codes) % len(names))


def ranges(values: Floats, holders: Codes, *, moments: bool) -> tuple[list[str], Floats]:
    """Their names, and the cuts between them."""
    rising = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    real, holders = values[rising], holders[rising]
    people = people_by_value(pd.Series(real), holders)
    frequent = np.sort(people.index[people >= FREQUENT])
    edges = _edges(real, holders, frequent, moments)
    if not len(edges):
        return ["any value"], edges
    texts = _spelled(edges, moments)
    under, over, onwards = _DATE_WORDS if moments else _NUMBER_WORDS
    names, cuts = [f"{under} {texts[0]}"], []
    for i, inside in enumerate(np.split(real, np.searchsorted(real, edges))[1:]):
        start, end = texts[i], f" to {texts[i + 1]}" if i + 1 < len(texts) else onwards
        at_edge = np.count_nonzero(inside == edges[i])
        cuts.append(edges[i])
        if edges[i] in frequent and at_edge == len(inside):
            names.append(start)
        elif edges[i] in frequent and at_edge >= _SPIKE * len(real):
            names += [start, f"{over} {start}{end.removesuffix(onwards)}"]
            cuts.append(np.nextafter(edges[i], np.inf))
        else:
            names.append(start + end)
    return names, np.array(cuts)


def _edges(real: Floats, holders: Codes, frequent: Floats, moments: bool) -> Floats:
    lowest, highest = real[first_crowd(holders)], real[::-1][first_crowd(holders[::-1])]
    if len(real) < 3 * CROWD or len(lowest) < CROWD:
        return np.empty(0)
    values, counts = np.unique(real, return_counts=True)
    if len(values) <= MOST_BINS and len(frequent):
        return frequent
    count = min(MOST_BINS, len(real) // CROWD)
    tail = max(CROWD, len(real) // 100)
    edges = _even_edges(real[tail], real[-1 - tail], count, moments)
    if np.bincount(np.searchsorted(edges, real, side="right")).max() > 0.5 * len(real):
        levelled = np.minimum(counts, (len(real) - counts.max()) // count + 1)
        edges = _quantile_edges(np.repeat(values, levelled), count, frequent, moments)
    crowded = (edges > lowest[-1]) & (edges <= highest[-1])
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
