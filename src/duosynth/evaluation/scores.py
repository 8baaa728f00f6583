"""A classifier's figures, each with a bootstrap interval.

The bootstrap gives every test row a Poisson(1) weight. Sums of such weights are Poisson too, so
all the negatives between two thresholds take one draw, and the cost follows the rare class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from duosynth.evaluation.features import Array
from duosynth.evaluation.intervals import curve, estimate
from duosynth.evaluation.results import ClassScore, Curve, Estimate, Pairing, Score
from duosynth.recipe.audit import Classifier
from duosynth.tables.matrix import Codes, Floats

REPLICATES = 200
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Predictions:
    labels: Codes
    chances: Floats
    """One column for each class."""
    stands_for: Floats
    """For each class, how many of the table's rows one of these stands for."""
    amounts: Floats | None


def score_predictions(
    found: Predictions,
    names: Sequence[str],
    rare: int,
    about: tuple[Classifier, Pairing],
    rng: np.random.Generator,
) -> Score:
    ranking = _Ranking(found, rare, rng)
    size = len(names)
    cells = np.bincount(found.labels * size + found.chances.argmax(axis=1), minlength=size**2)
    confusion = _replicated(cells, rng).reshape(-1, size, size) * found.stands_for[:, None]
    right = confusion.diagonal(axis1=1, axis2=2)
    actual, guessed = confusion.sum(axis=2), confusion.sum(axis=1)
    precision, recall = _share(right, guessed), _share(right, actual)
    return Score(
        classifier=about[0],
        pairing=about[1],
        f1=_spread(_share(2 * right, actual + guessed)[:, rare]),
        pr_auc=_spread(ranking.average_precision()),
        tpr_at_5pct=_spread(ranking.caught(0.05)),
        tpr_at_1pct=_spread(ranking.caught(0.01)),
        tpr_at_01pct=_spread(ranking.caught(0.001)),
        amount_recall=None
        if found.amounts is None
        else _spread(ranking.caught(0.05, found.amounts)),
        accuracy=_spread(_share(right.sum(axis=1), actual.sum(axis=1))),
        classes=tuple(
            ClassScore(label=name, precision=_spread(precision[:, i]), recall=_spread(recall[:, i]))
            for i, name in enumerate(names)
        ),
        precision_recall=ranking.precision_recall(),
    )


class _Ranking:
    """Counts at each positive's score, from the highest down. Row 0 is the test set as it is."""

    def __init__(self, found: Predictions, rare: int, rng: np.random.Generator) -> None:
        scores = -found.chances[:, rare]
        positives = np.flatnonzero(found.labels == rare)
        self.positives = positives[np.argsort(scores[positives], kind="stable")]
        thresholds, self.starts = np.unique(scores[self.positives], return_index=True)
        self.weights = _replicated(np.ones(len(positives)), rng) * found.stands_for[rare]
        self.true = self._cumulative(self.weights)
        false = np.zeros((REPLICATES + 1, len(thresholds) + 1))
        for stands_for in np.unique(found.stands_for):
            alike = (found.labels != rare) & (found.stands_for[found.labels] == stands_for)
            counts = np.bincount(thresholds.searchsorted(scores[alike]), minlength=false.shape[1])
            false += _replicated(counts, rng) * stands_for
        self.false, self.negatives = false.cumsum(axis=1)[:, :-1], false.sum(axis=1)

    def _cumulative(self, weights: Floats) -> Floats:
        return np.add.reduceat(weights, self.starts, axis=1).cumsum(axis=1)

    def average_precision(self) -> Floats:
        precision = np.nan_to_num(_share(self.true, self.true + self.false))
        gained = np.diff(self.true, axis=1, prepend=0)
        return _share((gained * precision).sum(axis=1), self.true[:, -1])

    def caught(self, fpr: float, amounts: Floats | None = None) -> Floats:
        true = self.true
        if amounts is not None:
            true = self._cumulative(self.weights * amounts[self.positives])
        allowed = self.false <= fpr * self.negatives[:, None]
        return _share((true * allowed).max(axis=1), true[:, -1])

    def precision_recall(self) -> Curve:
        true, false = self.true[0], self.false[0]
        shown = np.unique(np.linspace(0, len(true) - 1, _CURVE_POINTS).astype(int))
        precision = (true / (true + false))[shown]
        return curve(np.r_[0, true[shown] / true[-1]], np.r_[precision[0], precision])


def _replicated(counts: Array, rng: np.random.Generator) -> Floats:
    return np.vstack([counts, rng.poisson(counts, (REPLICATES, len(counts)))]).astype(np.float64)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def _spread(values: Floats) -> Estimate | None:
    return (
        None
        if np.isnan(values[0])
        else estimate(values[0], *np.nanquantile(values, [0.025, 0.975]))
    )
