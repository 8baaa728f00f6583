"""Each drawn row's chance of being kept, so that kept rows score as a class's real ones do."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.critic import LEAST_CHANCE
from duosynth.tables.matrix import Floats

_CLEAR_GAIN = 4.0  # in log-likelihood, summed over real and drawn rows
_DOUBTED_SHARES = np.geomspace(0.001, 0.7, 25)
_SLOPES = (0.25, 0.5, 1.0, 2.0, 4.0)
_SCORE_STEP = 0.02
_EVENING_ROUNDS = 6
_STEADYING_ROWS = 20  # added to a group's count, so that a few drawn rows cannot sway it
_SURE_SHARE = 0.002
MOST_DRAWS = 10
"""For each row that is kept, on average."""


class Comparison:
    """One classifier's scores of a class's real rows, and of rows drawn for it."""

    def __init__(self, real: Floats, drawn: Floats) -> None:
        steps, at = np.unique(np.append(real, drawn) // _SCORE_STEP, return_inverse=True)
        self._drawn, self._drawn_steps = drawn, at[len(real) :]
        self._scores = (steps + 0.5) * _SCORE_STEP
        self._real_rows = np.bincount(at[: len(real)], minlength=len(steps))
        # Drawn rows' quantiles alone would skip the gap between the strays and the real rows.
        marks = np.union1d(*(np.quantile(scores, _DOUBTED_SHARES) for scores in (drawn, real)))
        self._bars = [_Bar(*choice) for choice in product(_SLOPES, marks.tolist())]

    def shows_strays(self) -> bool:
        """Whether clearly more of the drawn rows look like another class."""
        return self._best_bar(np.ones(len(self._drawn)))[1] > _CLEAR_GAIN

    def chances(self, weights: Floats) -> Floats:
        """For the drawn rows, if each is first counted as its weight."""
        return self._best_bar(weights)[0].chances(self._drawn)

    def _best_bar(self, weights: Floats) -> tuple["_Bar", float]:
        """With what it gains over keeping every row."""
        real = self._real_rows
        drawn = np.bincount(self._drawn_steps, weights / weights.mean(), len(real))

        def loss(bar: _Bar) -> float:
            # If kept rows lie as real ones do, a row's odds of being real follow its chance.
            chances = bar.chances(self._scores)
            odds = chances * real.sum() / np.sum(drawn * chances)
            return float(np.sum((real + drawn) * np.log1p(odds) - real * np.log(odds)))

        best = min(self._bars, key=loss)
        return best, loss(_Bar(0, 0)) - loss(best)


@dataclass(frozen=True)
class _Bar:
    """A row that scores the mark is kept. Below it, the log of its chance falls by the slope."""

    slope: float
    mark: float

    def chances(self, scores: Floats) -> Floats:
        return np.exp(
            (self.slope * (scores - self.mark)).clip(np.log(LEAST_CHANCE / MOST_DRAWS), 0)
        )


def plain_chances(comparisons: list[Comparison], weights: Floats) -> Floats:
    return np.prod([each.chances(weights) for each in comparisons], axis=0)


def even_chances(comparisons: list[Comparison], groups: Bytes) -> Floats:
    """Chances under which each group, in each line of `groups`, keeps its share of the rows.

    A chain blurs a class's smaller patterns most, so a bar alone would drop nearly all their rows.
    Here the best of those rows stand in for the rest.
    """
    tilt = np.ones(groups.shape[1])
    for _ in range(_EVENING_ROUNDS):
        weights = tilt * plain_chances(comparisons, tilt)
        for line in groups:
            kept = np.bincount(line, weights / weights.mean())
            factors = ((np.bincount(line) + _STEADYING_ROWS) / (kept + _STEADYING_ROWS))[line]
            weights, tilt = weights * factors, tilt * factors
    sure = np.quantile(weights, 1 - _SURE_SHARE)
    while np.minimum(weights / sure, 1).mean() < 1 / MOST_DRAWS:
        sure *= 0.9
    return np.minimum(weights / sure, 1)
