"""A small neural network for a yes-or-no outcome, which finds the smooth lines that trees miss.

scikit-learn's takes longer to import than this usually takes to fit, and cannot drop idle inputs.
"""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from duosynth.core.progress import stop_if_abandoned
from duosynth.engines.trees.boosting import Question, Rows
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.ensemble import Singles
from duosynth.engines.trees.guide import basis
from duosynth.engines.trees.layers import Weights, descend, output, silent_weights
from duosynth.tables.matrix import Floats, Mask

_MOST_INPUTS = 128
_MOST_CHECKS, _PATIENCE = 60, 4
_CLEAR_GAIN, _LEAST_GAIN = 2.0, 0.2
"""In log-likelihood, summed over held rows: to be heard at all, and to count as progress."""


@dataclass(frozen=True)
class Inputs:
    columns: Rows
    terms: Singles
    """For each input, its value at each code of its column."""

    @classmethod
    def of(cls, cells: list[Cells], codes: Bytes, unordered: list[int]) -> Self:
        """Numbers as normal scores, and flags for missing cells and for common categories."""
        terms = []
        for column, (cut, line) in enumerate(zip(cells, codes, strict=True)):
            own = list(basis(cut, line, unordered=column in unordered).T)
            if (line == cut.missing).any():
                own.append(np.arange(256) == cut.missing)
            terms += [(column, term) for term in own]
        columns, values = [column for column, _ in terms], [term for _, term in terms]
        return cls(np.array(columns, np.int64), np.array(values, np.float32).reshape(-1, 256))

    def most_telling(self, codes: Bytes, yes: Mask) -> Self:
        """Centred on these rows."""
        shares, among_yes = (
            np.array([np.bincount(line, minlength=256) / len(line) for line in rows])[self.columns]
            for rows in (codes, codes[:, yes])
        )
        centred = self.terms - (shares * self.terms).sum(axis=1, keepdims=True)
        shift = (among_yes * centred).sum(axis=1) ** 2 / ((shares * centred**2).sum(axis=1) + 1e-9)
        best = np.sort(np.argsort(-shift, kind="stable")[:_MOST_INPUTS])
        return type(self)(self.columns[best], centred[best].astype(np.float32))

    def at(self, codes: Bytes) -> Singles:
        values = np.empty((len(self.columns), codes.shape[1]), np.float32)
        for line, term, column in zip(values, self.terms, self.columns, strict=True):
            term.take(codes[column], out=line)
        return np.ascontiguousarray(values.T)


@dataclass(frozen=True)
class Network:
    inputs: Inputs
    weights: Weights

    def score(self, codes: Bytes) -> Floats:
        """What it adds to the log-odds."""
        return output(self.weights, self.inputs.at(codes))


def fit_network(
    inputs: Inputs, codes: Bytes, question: Question, held: Mask, rng: np.random.Generator
) -> Network:
    """The weights that do best on the `held` rows, fitted without them."""
    yes, check = question.answers[~held], question.part(held)
    if yes.all() or not yes.any():
        return Network(inputs, silent_weights(len(inputs.columns)))
    inputs = inputs.most_telling(codes[:, ~held], yes)
    seen, unseen = inputs.at(codes[:, ~held]), inputs.at(codes[:, held])
    least, best, stale = check.loss() - _CLEAR_GAIN, silent_weights(len(inputs.columns)), 0
    for weights in islice(descend(seen, yes, rng), _MOST_CHECKS):
        stop_if_abandoned()
        loss, stale = check.loss(output(weights, unseen)), stale + 1
        if loss < least - _LEAST_GAIN:
            least, best, stale = loss, weights, 0
        if stale == _PATIENCE:
            break
    return Network(inputs, best)
