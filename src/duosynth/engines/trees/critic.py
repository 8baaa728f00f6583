"""A classifier of real against drawn rows. Rows that it finds unlike real ones are redrawn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State
from duosynth.core.executor import run_tasks
from duosynth.core.seeds import derive, stream
from duosynth.engines.trees.boosting import Learner, Question
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.chain import Chain
from duosynth.engines.trees.ensemble import MAX_LEAVES, Ensemble
from duosynth.engines.trees.growing import hold_out
from duosynth.engines.trees.planning import SCANT_ROWS
from duosynth.engines.trees.settings import TreesSettings
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Floats, Matrix, unordered_fields

LEAST_CHANCE = 0.02
"""Of being kept, beside a usual row's. It bounds the cost of redrawing."""
_SURE_ODDS = 1.5
_LEAST_GAIN = 0.003  # of log-loss on held-out rows; a weaker critic is not worth its redraws
_LEAST_LEAF_SHARE = 0.01  # smaller leaves remember more of the real rows
_MOST_ROWS = 50_000
_MOST_FIELDS = 100
# Drawn rows are cheap, and it takes many to show a place where no real row lies.
_DRAWN_FOR_EACH_ROW, _DRAWN_VALUES = 4, 2_000_000
_DRAW_ROWS = 8_192


@dataclass(frozen=True)
class Critic:
    trees: Ensemble
    """They give a row's log-odds of being real."""

    def keep_chance(self, codes: Bytes) -> Floats:
        """In proportion to those odds, up to a cap that bounds the cost and the leak."""
        return np.exp((self.trees.score(codes) - np.log(_SURE_ODDS)).clip(np.log(LEAST_CHANCE), 0))

    def state(self) -> State:
        return State(arrays=self.trees.arrays())

    @classmethod
    def checked(cls, state: State, fields: int) -> Self:
        return cls(Ensemble.checked(state, fields))


def draw_fakes(chain: Chain, table: Matrix, seed: int) -> Bytes | None:
    """The cells of the rows for a critic to tell from the table's. None if it can have none."""
    if len(table) < SCANT_ROWS or len(chain.fields) > _MOST_FIELDS:
        return None
    real, seed = min(len(table), _MOST_ROWS), derive(seed, "fakes")
    rows = min(_DRAWN_FOR_EACH_ROW * real, max(_DRAWN_VALUES // len(chain.fields), real))

    def block(start: int) -> Bytes:
        return chain.sample(min(_DRAW_ROWS, rows - start), stream(seed, start))[1]

    return np.hstack(list(run_tasks(block, range(0, rows, _DRAW_ROWS), local=True)))


def fit_critic(
    chain: Chain, table: Matrix, fakes: Bytes, settings: TreesSettings, seed: int
) -> Critic | None:
    """None if it can hardly tell the fakes from the table's rows."""
    rng = stream(seed, "critic")
    real = table.take(np.sort(rng.permutation(len(table))[:_MOST_ROWS]))
    codes, drawn = np.hstack([chain.encode(real.values), fakes]), fakes.shape[1]
    rows, ones, ratio = np.arange(codes.shape[1]), np.ones(codes.shape[1]), drawn / len(real)
    question = Question(rows, rows < len(real), -np.log(ratio) * ones, ones)
    held = np.append(hold_out(real.people(), rng), hold_out(rows[:drawn], rng))
    leaf_rows = max(2 * settings.leaf_rows, _LEAST_LEAF_SHARE * len(real))
    # Drawn rows count towards a leaf too.
    limits = Limits(MAX_LEAVES, leaf_rows * (1 + ratio), l2=5.0, least_gain=0.0, rate=0.2)
    learner = Learner(codes, unordered_fields(chain.fields), rng)
    trees, _ = learner.fit_until_stale(question, held, limits, most=200, patience=8)
    evened = np.where(question.answers, 1, 1 / ratio)[held]
    judged = Question(rows[held], question.answers[held], trees.score(codes, rows[held]), evened)
    return Critic(trees) if np.log(2) - judged.loss() / evened.sum() > _LEAST_GAIN else None
