"""Does Divergence predict utility across runs, and does its repair predict it better?"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from duosynth.core.records import Record
from duosynth.core.seeds import stream
from duosynth.evaluation.results import Divergence, Estimate, Scope
from duosynth.tables.matrix import Floats

FEWEST_RUNS = 5
_RESAMPLES = 2000


class Prediction(Record):
    """Spearman's correlation of each Divergence with a score. A good predictor is near -1."""

    scope: Scope
    measure: str
    runs: int
    exact: float
    tolerant: float
    advantage: Estimate
    """`exact - tolerant`, with a 95% bootstrap interval over runs. Above 0 favours the repair."""


def predict_utility(
    runs: Sequence[tuple[Divergence, float]], measure: str, seed: int
) -> Prediction | None:
    """From each run's Divergence, all of one scope, and its score. None with too few runs."""
    if len(runs) < FEWEST_RUNS:
        return None
    figures = np.array([(d.exact.value, d.tolerant.value, score) for d, score in runs]).T
    resamples = stream(seed, "prediction").integers(len(runs), size=(_RESAMPLES, len(runs)))
    exact, tolerant = _rank_correlations(figures)
    low, high = np.percentile(np.subtract(*_rank_correlations(figures[:, resamples])), [2.5, 97.5])
    return Prediction(
        scope=runs[0][0].scope,
        measure=measure,
        runs=len(runs),
        exact=exact,
        tolerant=tolerant,
        advantage=Estimate(value=exact - tolerant, low=low, high=high),
    )


def _rank_correlations(figures: Floats) -> Floats:
    """Of the first two entries with the last. One that never varies predicts nothing: 0."""
    ranks = rankdata(figures, axis=-1)
    ranks -= ranks.mean(axis=-1, keepdims=True)
    lengths = np.linalg.norm(ranks, axis=-1)
    products, scales = (ranks[:2] * ranks[2]).sum(axis=-1), lengths[:2] * lengths[2]
    return np.divide(products, scales, out=np.zeros_like(products), where=scales > 0)
