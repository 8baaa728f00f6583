"""A small neural network for a yes-or-no outcome, which finds the smooth lines that trees miss.

scikit-learn's takes longer to import than this usually takes to fit, and cannot drop idle inputs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Self

import numpy as np
from scipy.special import expit

from duosynth.core.progress import stop_if_abandoned
from duosynth.engines.trees.boosting import Question, Rows
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.ensemble import Singles
from duosynth.engines.trees.guide import basis
from duosynth.tables.matrix import Floats, Mask

Weights = list[Singles]
"""The hidden layer's weights and biases, then the output's."""

_MOST_INPUTS, _HIDDEN = 128, 64
_BATCH_YES, _BATCH_NO = 64, 192
_FORGET_SLOPE, _FORGET_SQUARE, _FORGET_WEIGHTS = 0.1, 0.01, 0.02  # shares, at each step
_RATE, _DECAY, _INPUT_COST = 0.01, 0.2, 0.005
_STEPS_PER_CHECK, _MOST_CHECKS, _PATIENCE = 25, 60, 4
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
        return values.T


@dataclass(frozen=True)
class Network:
    inputs: Inputs
    weights: Weights

    def score(self, codes: Bytes) -> Floats:
        """What it adds to the log-odds."""
        return _added(self.weights, self.inputs.at(codes))


def fit_network(
    inputs: Inputs, codes: Bytes, question: Question, held: Mask, rng: np.random.Generator
) -> Network:
    """The weights that do best on the `held` rows, fitted without them."""
    yes, check = question.answers[~held], question.part(held)
    if yes.all() or not yes.any():
        return Network(inputs, _silent(inputs))
    inputs = inputs.most_telling(codes[:, ~held], yes)
    seen, unseen = (np.ascontiguousarray(inputs.at(codes[:, rows])) for rows in (~held, held))
    checked = islice(_descent(seen, yes, rng), _STEPS_PER_CHECK - 1, None, _STEPS_PER_CHECK)
    least, best, stale = check.loss() - _CLEAR_GAIN, _silent(inputs), 0
    for weights in islice(checked, _MOST_CHECKS):
        stop_if_abandoned()
        loss, stale = check.loss(_added(weights, unseen)), stale + 1
        if loss < least - _LEAST_GAIN:
            least, best, stale = loss, [part.copy() for part in weights], 0
        if stale == _PATIENCE:
            break
    return Network(inputs, best)


def _added(weights: Weights, values: Singles) -> Floats:
    inner, bias, outer, shift = weights
    return (np.maximum(values @ inner + bias, 0) @ outer + shift).astype(float)


def _untrained(inputs: int, rng: np.random.Generator) -> Weights:
    inner = rng.normal(0, 0.3 / np.sqrt(max(inputs, 1)), (inputs, _HIDDEN))
    parts = inner, np.zeros(_HIDDEN), rng.normal(0, 0.1, _HIDDEN), np.zeros(1)
    return [part.astype(np.float32) for part in parts]


def _silent(inputs: Inputs) -> Weights:
    shapes = (len(inputs.columns), _HIDDEN), _HIDDEN, _HIDDEN, 1
    return [np.zeros(shape, np.float32) for shape in shapes]


def _descent(values: Singles, yes: Mask, rng: np.random.Generator) -> Iterator[Weights]:
    """After each step of Adam, a running average of the weights, which is steadier than they."""
    weights, sides = _untrained(values.shape[1], rng), (np.flatnonzero(yes), np.flatnonzero(~yes))
    means, squares, average = ([0 * part for part in weights] for _ in range(3))
    for step in count(1):
        batch = np.append(rng.choice(sides[0], _BATCH_YES), rng.choice(sides[1], _BATCH_NO))
        slopes = _slopes(weights, values[batch], _DECAY / len(sides[0]))
        for part, slope, mean, square, kept in zip(
            weights, slopes, means, squares, average, strict=True
        ):
            mean += _FORGET_SLOPE * (slope - mean)
            square += _FORGET_SQUARE * (slope**2 - square)
            typical = np.sqrt(square / (1 - (1 - _FORGET_SQUARE) ** step)) + 1e-6
            part -= _RATE * mean / (1 - (1 - _FORGET_SLOPE) ** step) / typical
            kept += max(_FORGET_WEIGHTS, 4 / (step + 3)) * (part - kept)  # early steps fade faster
        yield average


def _slopes(weights: Weights, batch: Singles, decay: float) -> Weights:
    """Of the log-loss, and of a cost for each input in use, which silences those of no help."""
    inner, bias, outer, shift = weights
    hidden = np.maximum(batch @ inner + bias, 0)
    chances = expit(hidden @ outer + shift + np.float32(np.log(_BATCH_YES / _BATCH_NO)))
    errors = (chances - (np.arange(len(batch)) < _BATCH_YES)) / len(batch)
    back = np.outer(errors, outer) * (hidden > 0)
    shrinkage = decay + _INPUT_COST / (np.linalg.norm(inner, axis=1, keepdims=True) + 1e-3)
    return [
        batch.T @ back + shrinkage * inner,
        back.sum(axis=0),
        hidden.T @ errors + decay * outer,
        errors.sum(keepdims=True),
    ]
