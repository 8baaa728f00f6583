"""Redraw rows that stray onto another class's ground more often than real ones do.

Where a class follows from sharp rules, chains that are fitted apart blur the line between the
classes, and a model trained on their rows learns exceptions that do not exist.

A classifier of the real rows decides what to redraw, but is never stored: its scores give away a
small class's odd members. The judge learns only the chances that follow, and only on drawn rows.
"""

from dataclasses import dataclass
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
from duosynth.engines.trees.planning import SCANT_ROWS
from duosynth.engines.trees.tree import Limits
from duosynth.engines.trees.verdicts import MOST_DRAWS, Comparison, even_chances, plain_chances
from duosynth.tables.matrix import Floats, unordered_fields

_TRIALS_FOR_EACH_ROW = 8
_TRIAL_ROWS, _TRIAL_CELLS = 16_384, 1_000_000
_LESSON_TRIALS = 4
_EVEN_BANDS = 8  # narrower ones would bring back the rows just outside a sharp limit
_LIMITS = Limits(MAX_LEAVES, leaf_rows=10.0, l2=1.0, least_gain=0.0, rate=0.3)


@dataclass(frozen=True)
class Judge:
    """A row's log-odds of being kept, from its cells in the chain."""

    start: float
    trees: Ensemble

    def keep_chance(self, codes: Bytes) -> Floats:
        usual = max(expit(self.start), 1 / MOST_DRAWS)
        return np.maximum(expit(self.start + self.trees.score(codes)), LEAST_CHANCE * usual)

    def state(self) -> State:
        return State({"start": self.start}, self.trees.arrays())

    @classmethod
    def checked(cls, state: State, fields: int) -> Self:
        start = float(state.data["start"])
        ensure(np.isfinite(start), "a judge's odds are broken")
        return cls(start, Ensemble.checked(state, fields))


def fit_judge(
    evidence: list[Evidence], class_rows: int, chain: Chain, draw: Draw, rng: np.random.Generator
) -> Judge | None:
    """None unless clearly more of the rows from `draw` look like another class than real ones."""
    compared, affordable = len(evidence[0].real), _TRIAL_CELLS // len(chain.fields)
    trial = draw(min(_TRIALS_FOR_EACH_ROW * compared, _TRIAL_ROWS, affordable), rng)
    telling = [each for each in evidence if _compare(each, trial).shows_strays()]
    if not telling:
        return None
    rows = max(_LESSON_TRIALS * len(trial), min(_LESSON_TRIALS * _TRIAL_ROWS, affordable))
    drawn = draw(rows, rng)
    codes, comparisons = chain.encode(drawn), [_compare(each, drawn) for each in telling]
    # Evening takes several draws for each row kept, which only a scant class can afford.
    if class_rows < SCANT_ROWS:
        chances = even_chances(comparisons, chain.groups(codes, _EVEN_BANDS))
    else:
        chances = plain_chances(comparisons, np.ones(rows))
    return _learn_chances(codes, unordered_fields(chain.fields), chances, rng)


def _compare(evidence: Evidence, drawn: Floats) -> Comparison:
    return Comparison(evidence.real, evidence.scorer.score(drawn))


def _learn_chances(
    codes: Bytes, unordered: list[int], chances: Floats, rng: np.random.Generator
) -> Judge | None:
    """Each row counts as partly kept and partly dropped: verdicts by lot would add noise."""
    rows, weights = np.tile(np.arange(len(chances)), 2), np.append(chances, 1 - chances)
    start = float(np.log((chances.sum() + 1) / ((1 - chances).sum() + 1)))
    kept = np.arange(len(rows)) < len(chances)
    question = Question(rows, kept, np.full(len(rows), start), weights).part(weights > 0)
    learner, held = Learner(codes, unordered, rng), hold_out(question.rows, rng)
    trees, _ = learner.fit_until_stale(question, held, _LIMITS, most=100, patience=5)
    return Judge(start, trees) if trees else None
