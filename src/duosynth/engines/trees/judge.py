"""Redraw rows that stray into another class's ground more often than real ones do.

Where a class follows from sharp rules, chains that are fitted apart blur the line between the
classes, and a model trained on their rows learns exceptions that do not exist.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.boosting import Question
from duosynth.engines.trees.cells import Cells, encode_rows
from duosynth.engines.trees.ensemble import Ensemble
from duosynth.tables.matrix import Floats

_LEAST_CHANCE = 0.02
_CLEAR_GAIN = 4.0  # in log-likelihood, summed over real and drawn rows
_DOUBTED_SHARES = np.geomspace(0.001, 0.7, 25)
_SLOPES = (0.25, 0.5, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class Evidence:
    """Trees whose score rises with a row's likeness to one class."""

    cells: list[Cells]
    trees: Ensemble
    real: Floats
    """The scores of the class's own rows, each by trees that did not see it."""


@dataclass(frozen=True)
class Judge:
    cells: list[Cells]
    trees: Ensemble
    pass_mark: float
    """A row that scores this much is always kept."""

    def keep_chance(self, values: Floats) -> Floats:
        scores = self.trees.score(encode_rows(self.cells, values))
        return np.exp(_log_chance(scores - self.pass_mark))

    def state(self) -> State:
        parts = {str(i): State(arrays=cells.arrays()) for i, cells in enumerate(self.cells)}
        return State({"pass_mark": self.pass_mark}, self.trees.arrays(), parts)

    @classmethod
    def checked(cls, state: State, fields: int) -> Self:
        cells = [Cells.checked(state.parts[str(i)]) for i in range(fields)]
        pass_mark = float(state.data["pass_mark"])
        ensure(np.isfinite(pass_mark), "a judge has no pass mark")
        return cls(cells, Ensemble.checked(state, fields), pass_mark)


def fit_judge(evidence: Evidence, drawn: Floats) -> Judge | None:
    """The strictness that makes drawn rows score most as real ones do; None unless it is needed."""
    scores = evidence.trees.score(encode_rows(evidence.cells, drawn))
    both = np.append(evidence.real, scores)

    def loss(slope: float, mark: float) -> float:
        return _loss(_log_chance(slope * (both - mark)), len(evidence.real))

    marks = np.unique(np.quantile(scores, _DOUBTED_SHARES)).tolist()
    slope, mark = min(product(_SLOPES, marks), key=lambda choice: loss(*choice))
    if loss(0, 0) - loss(slope, mark) < _CLEAR_GAIN:
        return None
    return Judge(evidence.cells, evidence.trees.scaled(slope), slope * mark)


def _log_chance(margins: Floats) -> Floats:
    return margins.clip(np.log(_LEAST_CHANCE), 0)


def _loss(log_chances: Floats, real: int) -> float:
    """Of telling the first rows, which are real, from drawn ones, were real ones the kept ones."""
    rows = np.arange(len(log_chances))
    odds = log_chances + np.log(real / np.exp(log_chances[real:]).sum())
    return Question(rows, rows < real, odds, np.ones(len(rows))).loss()
