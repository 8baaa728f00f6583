"""Histograms by class, and the rare class's prevalence along a column."""

import numpy as np

from duosynth.evaluation.bins import Bins, safe_bins
from duosynth.evaluation.features import Array, Rows, Tables
from duosynth.evaluation.intervals import rounded
from duosynth.evaluation.results import ClassShares, Histogram, Numbers, Prevalence
from duosynth.tables.protection import CROWD

MOST_CLASSES = 6


def histogram(tables: Tables, position: int) -> Histogram:
    """For the rare class and the largest others."""
    names, real, synthetic = _counted(tables, position)
    largest = np.argsort(-real.sum(axis=1), kind="stable").tolist()
    shown = sorted(list(dict.fromkeys([tables.rare or 0, *largest]))[:MOST_CLASSES])
    labels = tables.labels or ("all rows",)
    return Histogram(
        column=tables.features[position].name,
        ordered=tables.features[position].ordered,
        bins=names,
        classes=tuple(
            ClassShares(label=labels[i], real=_shares(real[i]), synthetic=_shares(synthetic[i]))
            for i in shown
        ),
    )


def prevalence(tables: Tables, position: int) -> Prevalence:
    names, *counts = _counted(tables, position)
    real, synthetic = (
        tuple(
            rounded(rare / total) if total >= CROWD else None
            for rare, total in zip(side[tables.rare], side.sum(axis=0), strict=True)
        )
        for side in counts
    )
    column = tables.features[position].name
    return Prevalence(column=column, bins=names, real=real, synthetic=synthetic)


def _counted(tables: Tables, position: int) -> tuple[tuple[str, ...], Array, Array]:
    """The names of the bins in use, and the real and synthetic counts by class and bin."""
    bins = safe_bins(tables, position)
    classes = max(len(tables.labels), 1)
    real, synthetic = (
        _counts(t, position, bins, classes) for t in (tables.train, tables.synthetic)
    )
    used = np.flatnonzero((real + synthetic).any(axis=0))
    return tuple(bins.names[i] for i in used), real[:, used], synthetic[:, used]


def _counts(rows: Rows, position: int, bins: Bins, classes: int) -> Array:
    cells = (rows.labels + 1) * len(bins.names) + bins.codes(rows.column(position))
    counts = np.bincount(cells, minlength=(classes + 1) * len(bins.names))
    return counts.reshape(classes + 1, -1)[1:]


def _shares(counts: Array) -> Numbers | None:
    return tuple(map(rounded, counts / counts.sum())) if counts.sum() >= CROWD else None
