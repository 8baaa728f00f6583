"""Boosted trees for a yes-or-no outcome, over byte codes.

A table takes thousands of small fits, for which LightGBM needs about three times as long. It also
only estimates the rows in a leaf, which here is a limit that privacy rests on.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from duosynth.core.compiling import compiled
from duosynth.core.progress import stop_if_abandoned
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import FIRST_SET, Ensemble
from duosynth.engines.trees.tree import (
    FEW_LEVELS,
    MANY_LEVELS,
    MOST_ROWS,
    ORDERED,
    UNUSED,
    Limits,
    Pupils,
    Tree,
    grow,
)
from duosynth.tables.matrix import Floats, Mask

Rows = NDArray[np.int64]

_LEAST_GAIN = 1e-5
_PROBES, _PROBE_LEAVES, _PROBE_HELD_ROWS = 3, 8, 100
_PROBE_GAIN = 3.0  # in log-likelihood, summed over held rows: chance seldom gives so much
_MOST_FEW_LEVELS = 64
_SUREST_ODDS, _LARGEST_EXPONENT = 30, 700
_SAFE_FACTOR = 1e150  # two of them do not overflow


@dataclass(frozen=True)
class Question:
    """A yes-or-no outcome to learn on some rows, starting from the log-odds `start`."""

    rows: Rows
    answers: Mask
    start: Floats
    weights: Floats

    def part(self, chosen: Mask | Rows) -> "Question":
        return Question(*(column[chosen] for column in vars(self).values()))

    def loss(self, added: Floats | float = 0) -> float:
        """The log-loss once this is `added` to `start`, summed over the rows."""
        odds = self.start + added
        against = np.where(self.answers, -odds, odds)
        return _log_loss(np.exp(against.clip(max=_LARGEST_EXPONENT)), self.weights)


class Learner:
    """Each fit takes some of the rows. If `halved`, a tree sees a random half of the features."""

    def __init__(
        self, features: Bytes, unordered: list[int], rng: np.random.Generator, halved: bool = False
    ) -> None:
        self._codes, self._rng, self._halved = np.ascontiguousarray(features.T), rng, halved
        levels = features.max(axis=1).astype(np.uint32) + 1
        self._bounds = np.append(0, levels.cumsum()).astype(np.uint32)
        self._kinds = np.full(len(features), ORDERED, np.uint8)
        few = levels[unordered] <= _MOST_FEW_LEVELS
        self._kinds[unordered] = np.where(few, FEW_LEVELS, MANY_LEVELS)

    def fit(self, question: Question, course: list[Limits]) -> Ensemble:
        """A tree for each step of `course`."""
        pupils = self._pupils(question, len(question.rows))
        return self._ensemble([self._grow(pupils, limits) for limits in course])

    def fit_until_stale(
        self, question: Question, held: Mask, limits: Limits, most: int, patience: int
    ) -> tuple[Ensemble, list[Limits]]:
        """The trees that do best on the `held` rows, fitted without them, and their course.

        Greedy trees miss a relation that no one feature shows, as in "a equals b". So when they
        stall, a few features are tried as the forced first split.
        """
        fitted = int(np.count_nonzero(~held))
        pupils = self._pupils(question.part(np.argsort(held, kind="stable")), fitted)
        trees = self._improve(pupils, limits, most, patience)
        course = [limits] * len(trees)
        probes = _PROBES if len(held) - fitted >= _PROBE_HELD_ROWS else 0
        for root in self._rng.permutation(len(self._kinds))[:probes].tolist():
            if self._pays(pupils, forced := limits._replace(root=root)):
                trees += self._improve(pupils, forced, most - len(trees), patience)
                course += [forced] * (len(trees) - len(course))
        return self._ensemble(trees), course

    def _improve(self, pupils: Pupils, limits: Limits, most: int, patience: int) -> list[Tree]:
        """Trees up to the best on the held rows. The pupils' odds are left as of that one."""
        trial = pupils._replace(doubts=pupils.doubts.copy())
        step = _LEAST_GAIN * pupils.weights[pupils.fitted :].sum()
        trees: list[Tree] = []
        best, kept = _held_loss(trial), 0
        while len(trees) < min(most, kept + patience):
            trees.append(self._grow(trial, limits))
            if (loss := _held_loss(trial)) < best - step:
                best, kept, pupils.doubts[:] = loss, len(trees), trial.doubts
            elif not (len(trees[-1].feature) or self._halved):
                break  # nothing has changed, so the next tree would find no split either
        return trees[:kept]

    def _pays(self, pupils: Pupils, limits: Limits) -> bool:
        trial = pupils._replace(doubts=pupils.doubts.copy())
        self._grow(trial, limits._replace(leaves=min(limits.leaves, _PROBE_LEAVES)))
        return _held_loss(trial) < _held_loss(pupils) - _PROBE_GAIN

    def _pupils(self, question: Question, fitted: int) -> Pupils:
        if not 0 < fitted <= MOST_ROWS:
            raise ValueError(f"Trees are fitted to between 1 and {MOST_ROWS:,} rows.")
        signs = question.answers * 2.0 - 1
        doubts = np.exp((-signs * question.start).clip(-_SUREST_ODDS, _SUREST_ODDS))
        codes = self._codes.take(question.rows, axis=0)
        return Pupils(codes, signs, question.weights, doubts, fitted)

    def _grow(self, pupils: Pupils, limits: Limits) -> Tree:
        stop_if_abandoned()
        kinds = self._kinds.copy()
        if self._halved:
            unseen = self._rng.permutation(len(kinds))[: len(kinds) // 2]
            kinds[unseen[unseen != limits.root]] = UNUSED
        return grow(pupils, kinds, self._bounds, limits)

    def _ensemble(self, trees: list[Tree]) -> Ensemble:
        trees = [tree for tree in trees if len(tree.feature)]
        if not trees:
            return Ensemble.joined([])
        feature, test, left_leaves, right, leaves = map(np.concatenate, zip(*trees, strict=True))
        on_set = self._kinds[feature] != ORDERED
        test[on_set] = FIRST_SET + np.arange(on_set.sum())
        first_split = np.cumsum([0, *(len(tree.feature) for tree in trees)], dtype=np.int32)
        return Ensemble(first_split, feature, test, left_leaves, right[on_set], leaves)


def _held_loss(pupils: Pupils) -> float:
    held = slice(pupils.fitted, None)
    return _log_loss(pupils.doubts[held], pupils.weights[held])


@compiled(error_model="numpy")
def _log_loss(doubts: Floats, weights: Floats) -> float:
    """Summed over rows with these odds against their answers.

    Logarithms are slow, so rows of weight 1 share one.
    """
    total, product = 0.0, 1.0
    for row in range(len(doubts)):
        if weights[row] == 1 and doubts[row] < _SAFE_FACTOR:
            product *= 1 + doubts[row]
        else:
            total += weights[row] * np.log1p(doubts[row])
        if product >= _SAFE_FACTOR:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)
