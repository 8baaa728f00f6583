"""Hall's correlation-based feature selection, searched as WEKA searches it."""

import heapq
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from duosynth.engines.kde.discretise import discretise, entropy
from duosynth.tables.matrix import Codes, Floats

_STALE_EXPANSIONS = 5
_LEAST_GAIN = 1e-5

Redundancy = Callable[[int], Floats]
"""One feature's correlation with every feature. A search asks for few of these rows."""


def select_features(values: Floats, labels: Codes) -> list[int]:
    """The columns that say much about the label and little about each other."""
    # A column left as one interval tells nothing, so it can never be selected.
    binned = ((index, discretise(column, labels)) for index, column in enumerate(values.T))
    informative = {index: codes for index, codes in binned if codes.any()}
    indices, columns = list(informative), list(informative.values())
    relevance = np.array([symmetrical_uncertainty(column, labels) for column in columns])

    @cache
    def redundancy(feature: int) -> Floats:
        return np.array([symmetrical_uncertainty(columns[feature], other) for other in columns])

    chosen = add_locally_predictive(best_first(relevance, redundancy), relevance, redundancy)
    return sorted(indices[feature] for feature in chosen)


def symmetrical_uncertainty(first: Codes, second: Codes) -> float:
    """2·I / (Hx + Hy): 0 for independent columns, 1 where each determines the other."""
    apart = entropy(np.bincount(first)) + entropy(np.bincount(second))
    together = entropy(np.bincount(first * (second.max() + 1) + second))
    return float(2 * (apart - together) / apart) if apart else 0.0


def merits(subset: Sequence[int], relevance: Floats, redundancy: Redundancy) -> Floats:
    """Σr_cf / √(k + 2Σr_ff) for the subset grown by each feature in turn."""
    members = list(subset)
    with_members = sum((redundancy(member) for member in members), np.zeros(len(relevance)))
    # Among the members, each pair appears twice and each member once with itself: k + 2Σr_ff.
    spread = with_members[members].sum() + 1 + 2 * with_members
    return (relevance[members].sum() + relevance) / np.sqrt(spread)


def best_first(relevance: Floats, redundancy: Redundancy) -> list[int]:
    """Grow the most promising subset so far, until several in a row bring nothing better."""
    best: tuple[int, ...] = ()
    best_merit, stale = 0.0, 0
    queue, seen = [(0.0, best)], {best}
    while queue and stale < _STALE_EXPANSIONS:
        _, subset = heapq.heappop(queue)
        stale += 1
        for feature, merit in enumerate(merits(subset, relevance, redundancy).tolist()):
            grown = tuple(sorted({*subset, feature}))
            if grown in seen:
                continue
            seen.add(grown)
            heapq.heappush(queue, (-merit, grown))
            if merit > best_merit + _LEAST_GAIN:
                best, best_merit, stale = grown, merit, 0
    return list(best)


def add_locally_predictive(
    subset: Sequence[int], relevance: Floats, redundancy: Redundancy
) -> list[int]:
    """Add each feature that correlates no more with a chosen one than with the label."""
    chosen = list(subset)
    for feature in np.argsort(-relevance, kind="stable").tolist():
        if feature not in chosen and all(
            redundancy(member)[feature] <= relevance[feature] for member in chosen
        ):
            chosen.append(feature)
    return chosen
