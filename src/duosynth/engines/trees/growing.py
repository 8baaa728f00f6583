"""Fit a column's forest: a line in the guide at each fork, then trees for what that misses."""

from dataclasses import dataclass

import numpy as np

from duosynth.engines.trees.bans import Sets, as_sets
from duosynth.engines.trees.boosting import Learner, Question, Rows
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.ensemble import MAX_LEAVES, Ensemble
from duosynth.engines.trees.forest import Forest
from duosynth.engines.trees.lines import fit_line
from duosynth.engines.trees.parting import OutcomeKinds
from duosynth.engines.trees.settings import TreesSettings
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD

_HELD_SHARE = 0.15
_FORK_ROWS = 40_000
_NARROWEST_SHARE = 1 / 24
_PATIENCE = 4
_L2 = 10.0  # a weaker penalty predicts new rows no better, and remembers more of the old


@dataclass(frozen=True)
class Examples:
    """What one column's forest learns from."""

    features: Bytes
    unordered: list[int]
    guide: Floats
    outcomes: Bytes
    kinds: OutcomeKinds
    allowed: Sets
    weights: Floats
    owners: Codes
    own: int
    """Rows from this one on are mentors."""


@dataclass(frozen=True)
class Effort:
    """How closely a chain's forests follow their rows."""

    settings: TreesSettings
    least_gain: float
    """Of a split, as a chi-square."""
    refit: bool
    """Once validation rows have set the number of trees, fit again with those rows too."""
    tight: bool
    """Guides discount strays, and forks carry over. Few people would leak more for both."""


class Grower:
    def __init__(self, seen: Examples, effort: Effort, rng: np.random.Generator) -> None:
        settings = effort.settings
        self._seen, self._settings, self._effort, self._rng = seen, settings, effort, rng
        self._forks: list[list[int]] = []
        self._lines: list[tuple[float, float, float, float]] = []
        self._carried = np.zeros(seen.own)
        self._trees: list[Ensemble] = []
        self._first_tree = [0]
        self._learner = None
        if settings.rounds and len(seen.features) and len(seen.outcomes) >= 2 * settings.leaf_rows:
            self._learner = Learner(seen.features, seen.unordered, rng)

    def forest(self) -> Forest:
        outcomes, own = self._seen.outcomes, self._seen.own
        usable = np.isin(outcomes[own:], outcomes[:own])
        if (only := self._grow(np.arange(own), own + np.flatnonzero(usable))) < 0:
            self._forks, self._lines, self._first_tree = [[only, only]], [(0, 0, 0, 0)], [0, 0]
        return Forest(
            np.array(self._forks, np.int32),
            np.array(self._lines, np.float32),
            np.array(self._first_tree, np.int32),
            Ensemble.joined(self._trees),
        )

    def _grow(self, rows: Rows, mentors: Rows) -> int:
        outcomes = self._seen.outcomes
        mass = np.bincount(outcomes[rows], self._seen.weights[rows]).astype(float)
        if np.count_nonzero(mass) == 1:
            return ~int(outcomes[rows[0]])
        sides, index = self._seen.kinds.go_right(mass), len(self._forks)
        right, mentors_right = sides.take(outcomes[rows]), sides.take(outcomes[mentors])
        self._forks.append([])
        ways = np.array([~sides, sides]) & (mass > 0)
        asked = self._free(mentors, mentors_right, ways)
        taught = self._ask_mentors(mentors[asked], mentors_right[asked])
        self._fit_fork(rows, right, self._free(rows, right, ways), taught)
        self._forks[index] = [
            self._grow(rows.compress(~right), mentors.compress(~mentors_right)),
            self._grow(rows.compress(right), mentors.compress(mentors_right)),
        ]
        return index

    def _free(self, rows: Rows, right: Mask, ways: Mask) -> Mask | slice:
        """The rows that no ban sends one way; or all, if those would show only one answer."""
        if not (words := len(self._seen.allowed)):
            return slice(None)
        allowed = self._seen.allowed.take(rows, axis=1)
        open_sides = (np.any(allowed & side[:, None], axis=0) for side in as_sets(ways, words))
        free: Mask = np.logical_and(*open_sides)
        both = 0 < np.count_nonzero(right & free) < np.count_nonzero(free)
        return free if both and not free.all() else slice(None)

    def _ask_mentors(self, mentors: Rows, right: Mask) -> Ensemble | None:
        if not self._deserves_trees(mentors, right, len(self._seen.outcomes) - self._seen.own):
            return None
        weights = self._seen.weights[mentors]
        start = fit_line(self._seen.guide[mentors], right, weights).odds
        return self._boost(Question(mentors, right, start, weights), refit=False)

    def _fit_fork(
        self, reached: Rows, right: Mask, free: Mask | slice, taught: Ensemble | None
    ) -> None:
        advice = np.broadcast_to(self._score(taught, reached), len(reached))
        rows, right = reached[free], right[free]
        weights = self._seen.weights[rows]
        line = fit_line(self._seen.guide[rows], right, weights, self._carried[rows], advice[free])
        self._lines.append((line.bias, line.slope, line.centre, line.carry))
        own = None
        if self._deserves_trees(rows, right, self._seen.own):
            own = self._boost(Question(rows, right, line.odds, weights), refit=self._effort.refit)
        trees = [taught.scaled(line.trust)] if taught and line.trust else []
        trees += [own] if own else []
        self._trees += trees
        self._first_tree.append(self._first_tree[-1] + sum(map(len, trees)))
        # No held-out rows are needed: within one side, what these trees overfit hardly varies.
        if self._effort.tight and self._seen.kinds.ordered:
            added = line.trust * advice + self._score(own, reached)
            self._carried[reached] = line.carry * self._carried[reached] + added

    def _score(self, trees: Ensemble | None, rows: Rows) -> Floats | float:
        return trees.score(self._seen.features, rows) if trees else 0

    def _deserves_trees(self, rows: Rows, right: Mask, out_of: int) -> bool:
        """Narrow stretches of a smooth column differ too little to be worth the time.

        Those at its ends do differ: they are few rows, but far apart.
        """
        enough = len(rows) >= 2 * self._settings.leaf_rows
        if not (enough and CROWD <= right.sum() <= len(rows) - CROWD):
            return False
        if len(rows) >= out_of * _NARROWEST_SHARE:
            return True
        outcomes, exact = self._seen.outcomes[rows], self._seen.kinds.exact
        at_an_end = outcomes.min() <= 1 or outcomes.max() >= len(exact) - 2
        return at_an_end or np.append(exact, True).take(outcomes, mode="clip").mean() > 0.5

    def _boost(self, question: Question, *, refit: bool) -> Ensemble | None:
        if self._learner is None:
            return None
        if len(question.rows) > _FORK_ROWS:
            chosen = self._rng.random(len(question.rows)) < _FORK_ROWS / len(question.rows)
            question = question.part(chosen)
        held = hold_out(self._seen.owners[question.rows], self._rng)
        if held.all() or not held.any():
            return None
        # Small trees on few rows predict as well as large ones, and remember less.
        leaves = int(np.clip(np.sqrt(len(question.rows)) / 6, 3, MAX_LEAVES))
        settings, gain = self._settings, float(self._effort.least_gain)
        limits = Limits(leaves, float(settings.leaf_rows), _L2, gain, settings.learning_rate)
        most = settings.rounds
        trees, course = self._learner.fit_until_stale(question, held, limits, most, _PATIENCE)
        if not refit:
            return trees
        # More rows bear more trees, and a few validation rows often stop too soon.
        return self._learner.fit(question, (course + [limits] * (len(course) // 4 + 2))[:most])


def hold_out(owners: Codes, rng: np.random.Generator) -> Mask:
    """Validation rows, as whole people: remembering a person then earns a model nothing."""
    return rng.integers(256, size=owners.max() + 1, dtype=np.uint8)[owners] < 256 * _HELD_SHARE
