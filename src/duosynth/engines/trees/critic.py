"""A classifier of real against drawn rows. Rows that it finds unlike real ones are redrawn."""

from dataclasses import replace

import numpy as np

from duosynth.core.executor import run_tasks
from duosynth.core.seeds import derive, stream
from duosynth.engines.trees.boosting import Learner, Question
from duosynth.engines.trees.cells import Bytes
from duosynth.engines.trees.chain import Chain
from duosynth.engines.trees.ensemble import MAX_LEAVES, Ensemble
from duosynth.engines.trees.growing import hold_out
from duosynth.engines.trees.settings import TreesSettings
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Codes, Floats, unordered_fields

_SURE_ODDS = 1.5
_LEAST_GAIN = 0.003  # of log-loss on held-out rows; a weaker critic is not worth its redraws
_LEAST_ROWS = 2_000
_MOST_ROWS = 50_000
_MOST_FIELDS = 100
_DRAW_ROWS = 8_192
_LEAST_CHANCE = 0.02


def fit_critic(
    chain: Chain, values: Floats, owners: Codes, settings: TreesSettings, seed: int
) -> Ensemble | None:
    """Trees that give a row's log-odds of being real, or None if they can hardly tell."""
    if len(values) < _LEAST_ROWS or len(chain.fields) > _MOST_FIELDS:
        return None
    rng = stream(seed, "critic")
    real = np.sort(rng.permutation(len(values))[:_MOST_ROWS])
    codes = np.hstack([chain.encode(values[real]), _draw(chain, len(real), derive(seed, "fakes"))])
    rows = np.arange(codes.shape[1])
    question = Question(rows, rows < len(real), np.zeros(len(rows)), np.ones(len(rows)))
    held = np.append(hold_out(owners[real], rng), hold_out(rows[: len(real)], rng))
    learner = Learner(codes, unordered_fields(chain.fields), rng)
    limits = Limits(MAX_LEAVES, 4.0 * settings.leaf_rows, l2=5.0, least_gain=0.0, rate=0.2)
    critic, _ = learner.fit_until_stale(question, held, limits, most=200, patience=8)
    judged = replace(question.part(held), start=critic.score(np.ascontiguousarray(codes[:, held])))
    return critic if np.log(2) - judged.loss() / held.sum() > _LEAST_GAIN else None


def keep_chance(critic: Ensemble, codes: Bytes) -> Floats:
    """In proportion to the odds of being real, up to a cap that bounds the cost and the leak."""
    return np.exp((critic.score(codes) - np.log(_SURE_ODDS)).clip(np.log(_LEAST_CHANCE), 0))


def _draw(chain: Chain, rows: int, seed: int) -> Bytes:
    def block(start: int) -> Bytes:
        return chain.sample(min(_DRAW_ROWS, rows - start), stream(seed, start))[1]

    return np.hstack(list(run_tasks(block, range(0, rows, _DRAW_ROWS), local=True)))
