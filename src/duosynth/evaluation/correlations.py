"""Correlations between columns, and between each column and the rare class."""

from typing import Literal

import numpy as np
import pandas as pd

from duosynth.evaluation.distances import distance
from duosynth.evaluation.features import Rows, Tables, some
from duosynth.evaluation.intervals import optional
from duosynth.evaluation.neighbours import mid_ranks
from duosynth.evaluation.results import Correlations, Distance, Grid, LabelCorrelation
from duosynth.tables.matrix import Floats

MOST_COLUMNS = 60
_CLEAR_OF_ZERO = 3
"""Standard errors from zero, within which a real correlation has no sign to keep."""

Method = Literal["pearson", "spearman"]


def correlation_matrices(tables: Tables, rng: np.random.Generator) -> tuple[Correlations, ...]:
    """Categories enter as their rank by frequency, and the target as "is in the rare class"."""
    positions = some(tables.columns, MOST_COLUMNS, rng)
    names = [tables.features[i].name for i in positions]
    frames = [
        pd.DataFrame(t.matrix(positions)) for t in (tables.train, tables.synthetic, tables.holdout)
    ]
    if tables.target is not None:
        names.append(tables.target)
        for frame, rows in zip(
            frames, (tables.train, tables.synthetic, tables.holdout), strict=True
        ):
            frame[len(positions)] = (rows.labels == tables.rare).astype(float)
    pearson = _compared("pearson", names, frames)
    spearman = _compared("spearman", names, [frame.rank() for frame in frames])
    all_ordered = all(tables.features[i].ordered for i in positions)
    return (pearson, spearman) if all_ordered else (spearman, pearson)


def _compared(method: Method, names: list[str], frames: list[pd.DataFrame]) -> Correlations:
    real, synthetic, holdout = (frame.corr().to_numpy() for frame in frames)
    pairs = np.triu(~np.isnan(real), 1)
    # A column that has become constant has lost its correlations, which counts against it.
    gaps = [np.abs(real - np.nan_to_num(other))[pairs] for other in (synthetic, holdout)]
    return Correlations(
        method=method,
        columns=tuple(names),
        real=_grid(real),
        synthetic=_grid(synthetic),
        mean_difference=distance(*(gap.mean() if len(gap) else np.nan for gap in gaps)),
    )


def _grid(matrix: Floats) -> Grid:
    return tuple(tuple(map(optional, row)) for row in matrix.round(4))


def label_correlations(
    whole: Tables, sample: Tables, rare: Tables
) -> tuple[tuple[LabelCorrelation, ...], Distance]:
    """Each feature's correlation with the rare class, and the share of signs that held."""
    sides = [
        (getattr(sample, name), getattr(rare, name), _prevalence(getattr(whole, name), whole))
        for name in ("train", "synthetic", "holdout")
    ]
    values = np.array(
        [
            [_with_label(*side, position) for side in sides]
            for position in range(len(whole.features))
        ]
    ).reshape(-1, 3)
    signed = np.abs(values[:, 0]) > _CLEAR_OF_ZERO / np.sqrt(len(whole.train))
    held = np.sign(values[:, 1:]) == np.sign(values[:, :1])
    found = tuple(
        LabelCorrelation(
            column=feature.name,
            real=optional(values[i, 0]),
            synthetic=optional(values[i, 1]),
            holdout=optional(values[i, 2]),
            sign_held=bool(held[i, 0]) if signed[i] else None,
        )
        for i, feature in enumerate(whole.features)
    )
    return found, distance(*(held[signed].mean(axis=0) if signed.any() else (np.nan, np.nan)))


def _prevalence(rows: Rows, tables: Tables) -> float:
    return float((rows.labels == tables.rare).mean())


def _with_label(everyone: Rows, rare: Rows, prevalence: float, position: int) -> float:
    """Spearman's ρ from the rare rows' mean rank, so that sampling need not lose rare rows."""
    among, values = (np.sort(rows.column(position)) for rows in (everyone, rare))
    among, values = among[~np.isnan(among)], values[~np.isnan(values)]
    if not len(values) or not len(among) or among[0] == among[-1] or prevalence == 1:
        return np.nan
    share = min(prevalence * (len(values) / len(rare)) / (len(among) / len(everyone)), 1)
    if share > 1 - 1e-9:
        return np.nan
    lift = (mid_ranks(values, among).mean() - 0.5) / mid_ranks(among, among).std()
    return float(np.clip(lift * np.sqrt(share / (1 - share)), -1, 1))
