"""What a page shows of a wide table: the worst or the weightiest columns. The JSON has them all."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from duosynth.evaluation.results import (
    ClassScore,
    ClassShares,
    Correlations,
    Fidelity,
    Histogram,
    Importance,
    LabelCorrelation,
    Reappearance,
)
from duosynth.report.subject import Origin

Item = TypeVar("Item")
Class = TypeVar("Class", ClassScore, ClassShares)

TABLE_ROWS = 32
HISTOGRAMS = 32
CLASSES = 3
MATRIX_COLUMNS = 20
BARS = 14
PREVALENCES = 6
GENERATORS = 4


def distant_columns(fidelity: Fidelity, most: int = TABLE_ROWS) -> list[str]:
    """The columns that stray farthest, in any scope, beyond what held-out rows do."""
    excess: dict[str, float] = {}
    for scope in fidelity.resemblance:
        for column in scope.columns:
            beyond = (column.tv.synthetic or 0) - (column.tv.holdout or 0)
            excess[column.column] = max(beyond, excess.get(column.column, -1))
    return _greatest(list(excess), excess.__getitem__, most)


def histograms(fidelity: Fidelity) -> list[Histogram]:
    distant = set(distant_columns(fidelity, HISTOGRAMS))
    drawable = [histogram for histogram in fidelity.histograms if histogram.bins]
    return _greatest(drawable, lambda histogram: histogram.column in distant, HISTOGRAMS)


def classes(found: Sequence[Class], rare_label: str | None, most: int = CLASSES) -> list[Class]:
    """The rare class, and the first of the others."""
    return _greatest(found, lambda one: one.label == rare_label, most)


def correlated_columns(correlations: Correlations) -> list[int]:
    """Where the strongest correlations are, in either table."""
    both = np.abs(np.array([correlations.real, correlations.synthetic], dtype=float))
    strongest = np.nan_to_num(both).max(axis=0)
    np.fill_diagonal(strongest, 0)
    return _greatest(range(len(strongest)), lambda at: strongest[at].max(), MATRIX_COLUMNS)


def importances(found: Sequence[Importance]) -> list[Importance]:
    return sorted(found, key=lambda row: -max(row.real, row.synthetic))[:BARS]


def label_correlations(found: Sequence[LabelCorrelation]) -> list[LabelCorrelation]:
    """Those whose sign turned, and then the strongest."""
    return sorted(found, key=lambda row: (row.sign_held is not False, -abs(row.real or 0)))[:BARS]


def reappearances(found: Sequence[Reappearance]) -> list[Reappearance]:
    """Those surely beyond chance, and then those farthest beyond it."""

    def excess(row: Reappearance) -> tuple[bool, float]:
        if row.holdout is None:
            return False, 0
        return row.train.low > row.holdout.high, row.train.value - row.holdout.value

    return sorted(found, key=excess, reverse=True)[:BARS]


def trained_generators(origin: Origin) -> dict[str, dict[str, Any]]:
    """The first few generators that recorded losses, by the rows that each one learned."""
    names = ["All rows"] if origin.single else [f"Class {label}" for label in origin.classes]
    named = zip(names[:GENERATORS], origin.generators, strict=False)
    return {name: generator for name, generator in named if generator.get("history")}


def _greatest(items: Sequence[Item], weight: Callable[[Item], float], most: int) -> list[Item]:
    """The weightiest items, in their own order."""
    ranked = sorted(range(len(items)), key=lambda at: -weight(items[at]))
    return [items[at] for at in sorted(ranked[:most])]
