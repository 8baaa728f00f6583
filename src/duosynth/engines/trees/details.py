"""Learn the columns that describe a person, such as an age or an income, from people and not rows.

To trees, twenty rows with one customer's details are a pattern, and they would learn it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.engines.trees.boosting import Learner, Question, Rows
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.classifier import folds_of_people
from duosynth.engines.trees.logistic import fit_logistic
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD

_LEAST_ROWS_EACH = 1.5  # of a usual row's person
_MOST_CHANGE = 0.5  # between two of a person's rows, beside that between any two
_MOST_COMPARED = _MOST_FITTED = 20_000
_ROWS_EACH = 8  # enough for a detail that sometimes changes; lighter rows would round to nothing
_LIMITS = Limits(leaves=4, leaf_rows=2.0 * CROWD, l2=2.0, least_gain=1.0, rate=0.3)


@dataclass(frozen=True)
class Roll:
    """The rows that a link learns from."""

    rows: Rows | slice
    weights: Floats
    own: int
    """Those from this one on are mentors."""


class People:
    """Whose a lesson's rows are. `whole` has them all, and `personal` is as in a `Matrix`."""

    def __init__(
        self, whole: Roll, owners: Codes, personal: Mask | None, rng: np.random.Generator
    ) -> None:
        self._weights, self._own, self._owners, self._rng = whole.weights, whole.own, owners, rng
        self._personal = np.zeros(len(owners), bool) if personal is None else personal
        self._trios = self._draw_trios(np.flatnonzero(self._personal[: whole.own]))

    def _draw_trios(self, rows: Rows) -> Rows:
        """Two rows of one person, and a third of anyone's. None where few people repeat."""
        weights, rng = self._weights[rows], self._rng
        repeats = (np.bincount(self._owners[rows], weights) ** 2).sum()
        if repeats <= _LEAST_ROWS_EACH * (weights**2).sum():
            return np.empty((3, 0), np.int64)
        rows = rng.permutation(rows)
        rows = rows[np.argsort(self._owners[rows], kind="stable")]
        at = rng.permutation(np.flatnonzero(np.diff(self._owners[rows]) == 0))[:_MOST_COMPARED]
        return np.array([rows[at], rows[at + 1], rng.choice(rows, len(at))])

    def details(self, codes: Bytes) -> list[int]:
        """The lines in which a person's rows mostly agree, and others do not."""
        one, own, anyones = (codes[:, rows] for rows in self._trios)
        changes, by_chance = (np.sum(one != other, axis=1) for other in (own, anyones))
        return np.flatnonzero(changes + CROWD < _MOST_CHANGE * by_chance).tolist()

    def roll(self, codes: Bytes, unordered: list[int]) -> Roll:
        """A row for each person, or a few if these lines change within their rows."""
        own, mentors = np.split(np.arange(len(self._owners)), [self._own])
        parts = [self._part(rows, codes, unordered) for rows in (own, mentors)]
        rows, weights = map(np.concatenate, zip(*parts, strict=True))
        return Roll(rows, weights, own=len(parts[0][0]))

    def _part(self, rows: Rows, codes: Bytes, unordered: list[int]) -> tuple[Rows, Floats]:
        shared, personal = (rows[self._personal[rows] == side] for side in (False, True))
        if not len(personal):
            return rows, self._weights[rows]
        merged, mass = self._merged(personal, codes)
        people = np.unique(self._owners[merged], return_inverse=True)[1]
        even = mass / np.maximum(np.bincount(people, mass) / self._weights[rows].max(), 1)[people]
        even *= _usual_activity(codes[:, merged], unordered, people, mass, even, self._rng)
        # Scaled to sum to the effective number of people, which is what the penalties assume.
        even *= even.sum() / (np.bincount(people, even) ** 2).sum()
        # An account that many share keeps its share, as so many people of weight 1.
        shared = shared[np.argsort(self._owners[shared], kind="stable")]
        worth = self._weights[shared].cumsum() * even.sum() / mass.sum()
        steps = np.diff(worth.round(), prepend=0)
        return np.append(merged, shared[steps > 0]), np.append(even, steps[steps > 0])

    def _merged(self, rows: Rows, codes: Bytes) -> tuple[Rows, Floats]:
        """A few of each person's rows, no two alike, with the weight of all that they stand for."""
        shuffled = self._rng.permutation(rows)
        few = np.sort(pd.Series(shuffled).groupby(self._owners[shuffled]).head(_ROWS_EACH))
        who = kinds = self._owners[few]
        for line in codes:
            kinds = pd.factorize(kinds * 256 + line[few])[0]
        before, now = (np.bincount(self._owners[at], self._weights[at])[who] for at in (rows, few))
        mass = np.bincount(kinds, self._weights[few] * before / now).astype(float)
        return few[np.unique(kinds, return_index=True)[1]], mass


def _usual_activity(
    codes: Bytes,
    unordered: list[int],
    people: Codes,
    mass: Floats,
    even: Floats,
    rng: np.random.Generator,
) -> Floats:
    """How many rows other people with such details have, up to a factor.

    It is the odds that tell the rows as weighed by `mass` from the same rows weighed evenly.
    So a busy kind of customer keeps its share of the rows, but no one busy customer does.
    """
    learner, odds = Learner(codes, unordered, rng), np.zeros(len(mass))
    some = rng.permutation(len(mass))[:_MOST_FITTED]
    rows, by_mass = np.tile(some, 2), np.arange(2 * len(some)) < len(some)
    weights = np.append(mass[some] * even[some].sum() / mass[some].sum(), even[some])
    question = Question(rows, by_mass, np.zeros(len(rows)), weights)
    for held in folds_of_people(people, rng):
        if held[some].any() and not held[some].all():
            trees, _ = learner.fit_until_stale(question, held[rows], _LIMITS, most=100, patience=5)
            odds[held] = trees.score(codes, np.flatnonzero(held))
    return np.exp(odds * _stretch(odds[rows], question))


def _stretch(odds: Floats, question: Question) -> float:
    """Trees stop short of the truth, which would cost a busy kind a tenth of its rows."""
    design, prior = np.vstack([np.ones(len(odds)), odds]), np.array([0.0, 1.0])
    _, factor = fit_logistic(
        design,
        question.answers,
        question.weights,
        start=prior,
        prior=prior,
        penalties=np.array([1e-3, 2]),
        steps=8,
    )
    return max(float(factor), 0)
