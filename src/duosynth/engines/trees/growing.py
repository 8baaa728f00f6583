"""Fit a column's forest: a line in the guide at each fork, then trees for what that misses."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from duosynth.engines.trees.boosting import EnsembleBuilder, Learner, Mask, Question, Rows
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import MAX_LEAVES
from duosynth.engines.trees.forest import BEND, Forest
from duosynth.engines.trees.parting import OutcomeKinds
from duosynth.engines.trees.settings import TreesSettings
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD

_HELD_SHARE = 0.15
_FORK_ROWS = 40_000
_SLOPE_PENALTY = 2.0
_NARROWEST_SHARE = 1 / 24
_PATIENCE = 5


@dataclass(frozen=True)
class Examples:
    """What one column's forest learns from."""

    features: Bytes
    unordered: list[int]
    guide: Floats
    outcomes: Bytes
    kinds: OutcomeKinds
    weights: Floats
    owners: Codes


@dataclass(frozen=True)
class Effort:
    """How closely a chain's forests follow their rows."""

    settings: TreesSettings
    least_gain: float
    """Of a split, as a chi-square."""
    refit: bool
    """Once validation rows have set the number of trees, fit again with those rows too."""


class Grower:
    def __init__(self, seen: Examples, effort: Effort, rng: np.random.Generator) -> None:
        settings = effort.settings
        self._seen, self._settings, self._refit, self._rng = seen, settings, effort.refit, rng
        self._forks: list[list[int]] = []
        self._lines: list[tuple[float, float, float]] = []
        self._trees, self._first_tree = EnsembleBuilder(), [0]
        self._learner = None
        # Lent rows are light, so more of them must stand behind a leaf.
        leaf = round(settings.leaf_rows / seen.weights.mean())
        if settings.rounds and len(seen.features) and len(seen.outcomes) >= 2 * settings.leaf_rows:
            self._learner = Learner(
                seen.features,
                seen.unordered,
                learning_rate=settings.learning_rate,
                min_data_in_leaf=leaf,
                min_data_per_group=settings.leaf_rows,
                lambda_l2=3,
                min_gain_to_split=effort.least_gain,
            )

    def forest(self) -> Forest:
        if (only := self._grow(np.arange(len(self._seen.outcomes)))) < 0:
            self._forks, self._lines, self._first_tree = [[only, only]], [(0, 0, 0)], [0, 0]
        return Forest(
            np.array(self._forks, np.int32),
            np.array(self._lines, np.float32),
            np.array(self._first_tree, np.int32),
            self._trees.build(),
        )

    def _grow(self, rows: Rows) -> int:
        outcomes, weights = self._seen.outcomes[rows], self._seen.weights[rows]
        mass = np.bincount(outcomes, weights).astype(float)
        if np.count_nonzero(mass) == 1:
            return ~int(outcomes[0])
        right, index = self._seen.kinds.go_right(mass)[outcomes], len(self._forks)
        line, start = _fit_line(self._seen.guide[rows], right, weights)
        self._forks.append([])
        self._lines.append(line)
        if self._learner is not None and self._deserves_trees(outcomes, right):
            self._boost(self._learner, Question(rows, right, start, weights))
        self._first_tree.append(len(self._trees))
        self._forks[index] = [self._grow(rows[~right]), self._grow(rows[right])]
        return index

    def _deserves_trees(self, outcomes: Bytes, right: Mask) -> bool:
        """Narrow stretches of a smooth column differ too little to be worth the time."""
        if (
            len(right) < 2 * self._settings.leaf_rows
            or not CROWD <= right.sum() <= len(right) - CROWD
        ):
            return False
        exact = np.append(self._seen.kinds.exact, True).take(outcomes, mode="clip")
        return len(right) >= len(self._seen.outcomes) * _NARROWEST_SHARE or exact.mean() > 0.5

    def _boost(self, learner: Learner, question: Question) -> None:
        if len(question.rows) > _FORK_ROWS:
            chosen = self._rng.random(len(question.rows)) < _FORK_ROWS / len(question.rows)
            question = question.part(chosen)
        held = hold_out(self._seen.owners[question.rows], self._rng)
        if held.all() or not held.any():
            return
        # Small trees on few rows predict as well as large ones, and remember less.
        leaves = int(np.clip(np.sqrt(len(question.rows)) / 6, 3, MAX_LEAVES))
        most = self._settings.rounds
        booster, rounds = learner.fit_until_stale(question, held, leaves, most, _PATIENCE)
        if self._refit:
            # More rows bear more trees, and a few validation rows often stop too soon.
            rounds = min(rounds + rounds // 4 + 2, most)
            booster = learner.fit(question, leaves, rounds)
        self._trees.add(booster, rounds)


def hold_out(owners: Codes, rng: np.random.Generator) -> Mask:
    """Validation rows, as whole people: remembering a person then earns a model nothing."""
    return (rng.random(owners.max() + 1) < _HELD_SHARE)[owners]


def _fit_line(
    guide: Floats, right: Mask, weights: Floats
) -> tuple[tuple[float, float, float], Floats]:
    """Ridge logistic regression by Newton's method: the line, and each row's log-odds by it."""
    bias = float(np.log(weights[right].sum() / weights[~right].sum()))
    if min(right.sum(), (~right).sum()) < CROWD or not guide.any():
        return (bias, 0, 0), np.full(len(right), bias)
    centre = (guide[right].mean() + guide[~right].mean()) / 2
    design = np.vstack([np.ones(len(right)), (guide - centre) / (1 + abs(guide - centre) / BEND)])
    line, penalty = np.array([bias, 0.0]), np.diag([1e-3, _SLOPE_PENALTY])
    for _ in range(8):
        chance = expit(line @ design)
        gradient = design @ (weights * (right - chance)) - penalty @ line
        curvature = (design * (weights * chance * (1 - chance))) @ design.T + penalty
        step = np.linalg.solve(curvature, gradient)
        line += step / max(np.abs(step).max() / 2, 1)
        if np.abs(step).max() < 0.02:
            break
    return (line[0], line[1], centre), line @ design
