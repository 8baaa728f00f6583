"""Redraw rows that stray onto another class's ground more often than real ones do.

Where a class follows from sharp rules, chains that are fitted apart blur the line between the
classes, and a model trained on their rows learns exceptions that do not exist.

A classifier of the real rows decides what to redraw, but is never stored: its scores give away a
small class's odd members. The judge learns only its verdicts, and only on drawn rows.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import expit

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.boosting import Learner, Question
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.chain import Chain, Draw
from duosynth.engines.trees.classifier import Evidence
from duosynth.engines.trees.critic import LEAST_CHANCE
from duosynth.engines.trees.ensemble import MAX_LEAVES, Ensemble
from duosynth.engines.trees.growing import hold_out
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Floats, Mask, unordered_fields

_CLEAR_GAIN = 4.0  # in log-likelihood, summed over real and drawn rows
_DOUBTED_SHARES = np.geomspace(0.001, 0.7, 25)
_SLOPES = (0.25, 0.5, 1.0, 2.0, 4.0)
_TRIALS_FOR_EACH_ROW = 8
_TRIAL_ROWS, _TRIAL_CELLS = 16_384, 1_000_000
_LESSON_TRIALS = 4
_LIMITS = Limits(MAX_LEAVES, leaf_rows=20.0, l2=2.0, least_gain=1.0, rate=0.2)


@dataclass(frozen=True)
class Judge:
    """A row's log-odds of being kept, from its cells in the chain."""

    start: float
    trees: Ensemble

    def keep_chance(self, codes: Bytes) -> Floats:
        return np.maximum(expit(self.start + self.trees.score(codes)), LEAST_CHANCE)

    def state(self) -> State:
        return State({"start": self.start}, self.trees.arrays())

    @classmethod
    def checked(cls, state: State, fields: int) -> Self:
        start = float(state.data["start"])
        ensure(np.isfinite(start), "a judge's odds are broken")
        return cls(start, Ensemble.checked(state, fields))


@dataclass(frozen=True)
class _Bar:
    """A row that scores the mark is kept. Below it, the log of its chance falls by the slope."""

    slope: float
    mark: float

    def log_chance(self, scores: Floats) -> Floats:
        return (self.slope * (scores - self.mark)).clip(np.log(LEAST_CHANCE), 0)


def fit_judge(
    evidence: list[Evidence], chain: Chain, draw: Draw, rng: np.random.Generator
) -> Judge | None:
    """None unless clearly more of the rows from `draw` look like another class than real ones."""
    most = min(_TRIAL_ROWS, _TRIAL_CELLS // len(chain.fields))
    trial = draw(min(_TRIALS_FOR_EACH_ROW * len(evidence[0].real), most), rng)
    tried = ((each.scorer, _set_bar(each.real, each.scorer.score(trial))) for each in evidence)
    bars = [(scorer, bar) for scorer, bar in tried if bar]
    if not bars:
        return None
    drawn = draw(_LESSON_TRIALS * len(trial), rng)
    chance = np.exp(sum(bar.log_chance(scorer.score(drawn)) for scorer, bar in bars))
    kept = rng.random(len(drawn)) < chance
    return _learn_verdicts(chain.encode(drawn), unordered_fields(chain.fields), kept, rng)


def _set_bar(real: Floats, drawn: Floats) -> _Bar | None:
    """The bar under which the drawn rows that are kept score most as real ones do."""
    scores = np.append(real, drawn)
    rows, ones = np.arange(len(scores)), np.ones(len(scores))

    def loss(bar: _Bar) -> float:
        # If kept rows are distributed as real ones, a row's odds of being real follow its chance.
        log_chance = bar.log_chance(scores)
        odds = log_chance + np.log(len(real) / np.exp(log_chance[len(real) :]).sum())
        return Question(rows, rows < len(real), odds, ones).loss()

    marks = np.unique(np.quantile(drawn, _DOUBTED_SHARES)).tolist()
    best = min((_Bar(*choice) for choice in product(_SLOPES, marks)), key=loss)
    return best if loss(_Bar(0, 0)) - loss(best) > _CLEAR_GAIN else None


def _learn_verdicts(
    codes: Bytes, unordered: list[int], kept: Mask, rng: np.random.Generator
) -> Judge | None:
    rows = np.arange(len(kept))
    start = float(np.log((kept.sum() + 1) / ((~kept).sum() + 1)))
    question = Question(rows, kept, np.full(len(rows), start), np.ones(len(rows)))
    learner = Learner(codes, unordered, rng)
    trees, _ = learner.fit_until_stale(question, hold_out(rows, rng), _LIMITS, most=100, patience=5)
    return Judge(start, trees) if trees else None
