"""A classifier's figures, each with a bootstrap interval.

The bootstrap gives every tested person a Poisson(1) weight, which all of their rows share.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from duosynth.core.recall import FPR
from duosynth.evaluation.features import Array
from duosynth.evaluation.intervals import Rate, curve, estimate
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
    people: Codes


def score_predictions(
    found: Predictions,
    names: Sequence[str],
    rare: int,
    about: tuple[Classifier, Pairing],
    rng: np.random.Generator,
) -> Score:
    draws, size, guesses = _Bootstrap(found.people, rng), len(names), found.chances.argmax(axis=1)
    ranking, rare_people = _Ranking(found, rare, draws), found.people[found.labels == rare]
    cells = draws.counts(slice(None), found.labels * size + guesses, size**2)
    confusion = cells.reshape(-1, size, size) * found.stands_for[:, None]
    right = confusion.diagonal(axis1=1, axis2=2)
    actual, guessed = confusion.sum(axis=2), confusion.sum(axis=1)
    precision, recall = _share(right, guessed), _share(right, actual)
    return Score(
        classifier=about[0],
        pairing=about[1],
        f1=_spread(_share(2 * right, actual + guessed)[:, rare], rare_people),
        pr_auc=_spread(ranking.average_precision(), rare_people),
        tpr_at_5pct=_spread(ranking.caught(FPR), rare_people),
        tpr_at_1pct=_spread(ranking.caught(0.01), rare_people),
        tpr_at_01pct=_spread(ranking.caught(0.001), rare_people),
        amount_recall=None
        if found.amounts is None
        else _spread(ranking.caught(FPR, found.amounts), rare_people),
        accuracy=_spread(_share(right.sum(axis=1), actual.sum(axis=1)), found.people),
        classes=tuple(
            ClassScore(
                label=name,
                precision=_spread(precision[:, i], found.people[guesses == i]),
                recall=_spread(recall[:, i], found.people[found.labels == i]),
            )
            for i, name in enumerate(names)
        ),
        precision_recall=ranking.precision_recall(),
    )


class _Bootstrap:
    def __init__(self, people: Codes, rng: np.random.Generator) -> None:
        distinct, self.person = np.unique(people, return_inverse=True)
        repeated = len(distinct) < len(people)
        self.weights = _weights(len(distinct), rng) if repeated else None
        self.rng = rng

    def counts(self, rows: Array | slice, cells: Codes, size: int) -> Floats:
        """For each draw, how many of these rows fall in each of `size` cells."""
        if self.weights is None:
            # Sums of Poisson weights are Poisson too, so a cell of unrelated rows takes one draw.
            return _replicated(np.bincount(cells, minlength=size), self.rng)
        places, shape = (cells, self.person[rows]), (size, len(self.weights))
        members = coo_array((np.ones(len(cells), np.float32), places), shape)
        return np.ascontiguousarray((members @ self.weights).T, np.float64)


class _Ranking:
    """Counts at each positive's score, from the highest down. Row 0 is the test set as it is."""

    def __init__(self, found: Predictions, rare: int, draws: _Bootstrap) -> None:
        scores = -found.chances[:, rare]
        positives = np.flatnonzero(found.labels == rare)
        self.positives = positives[np.argsort(scores[positives], kind="stable")]
        thresholds, self.starts = np.unique(scores[self.positives], return_index=True)
        each = np.arange(len(positives))
        self.weights = draws.counts(self.positives, each, len(each)) * found.stands_for[rare]
        self.true = self._cumulative(self.weights)
        false = np.zeros((REPLICATES + 1, len(thresholds) + 1))
        for stands_for in np.unique(found.stands_for):
            alike = (found.labels != rare) & (found.stands_for[found.labels] == stands_for)
            steps = thresholds.searchsorted(scores[alike])
            false += draws.counts(alike, steps, false.shape[1]) * stands_for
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


def _weights(people: int, rng: np.random.Generator) -> Array:
    """One column for each draw, made one by one to spare memory. The first is the test set."""
    weights = np.ones((people, REPLICATES + 1), np.float32)
    for draw in weights.T[1:]:
        draw[:] = rng.poisson(1, people)
    return weights


def _replicated(counts: Array, rng: np.random.Generator) -> Floats:
    return np.vstack([counts, rng.poisson(counts, (REPLICATES, len(counts)))]).astype(np.float64)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def _spread(values: Floats, people: Codes) -> Estimate | None:
    if np.isnan(values[0]):
        return None
    found = estimate(values[0], *np.nanquantile(values, [0.025, 0.975]))
    if found.low < found.high:
        return found
    # No draw can hold a miss, or a hit, that the test rows lack.
    return Rate(found.value, len(np.unique(people))).interval()
