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
    least, best, stale = check.loss() - _CLEAR_GAIN, _silent(inputs), 0
    for weights in islice(_descent(seen, yes, rng), _MOST_CHECKS):
        stop_if_abandoned()
        loss, stale = check.loss(_added(weights, unseen)), stale + 1
        if loss < least - _LEAST_GAIN:
            least, best, stale = loss, weights, 0
        if stale == _PATIENCE:
            break
    return Network(inputs, best)


def _added(weights: Weights, values: Singles) -> Floats:
    inner, bias, outer, shift = weights
    return (_hidden(values, inner, bias) @ outer + shift).astype(float)


def _hidden(values: Singles, inner: Singles, bias: Singles) -> Singles:
    sums = values @ inner
    sums += bias
    return np.maximum(sums, 0, out=sums)


def _untrained(inputs: int, rng: np.random.Generator) -> Weights:
    inner = rng.normal(0, 0.3 / np.sqrt(max(inputs, 1)), (inputs, _HIDDEN))
    parts = inner, np.zeros(_HIDDEN), rng.normal(0, 0.1, _HIDDEN), np.zeros(1)
    return [part.astype(np.float32) for part in parts]


def _silent(inputs: Inputs) -> Weights:
    shapes = (len(inputs.columns), _HIDDEN), _HIDDEN, _HIDDEN, 1
    return [np.zeros(shape, np.float32) for shape in shapes]


def _descent(values: Singles, yes: Mask, rng: np.random.Generator) -> Iterator[Weights]:
    """After each run of Adam's steps, a running average of the weights, which is steadier.

    The weights are views of one array, so that a step is few calls.
    """
    start, sides = _untrained(values.shape[1], rng), (np.flatnonzero(yes), np.flatnonzero(~yes))
    flat = np.concatenate(start, axis=None)
    weights, (mean, square, average) = _shaped(flat, start), np.zeros((3, len(flat)), np.float32)
    for first in count(1, _STEPS_PER_CHECK):
        yeses = rng.choice(sides[0], (_STEPS_PER_CHECK, _BATCH_YES))
        noes = rng.choice(sides[1], (_STEPS_PER_CHECK, _BATCH_NO))
        for step, batch in enumerate(np.hstack([yeses, noes]), first):
            slopes = _slopes(weights, values.take(batch, axis=0), _DECAY / len(sides[0]))
            slope = np.concatenate(slopes, axis=None)
            mean += _FORGET_SLOPE * (slope - mean)
            square += _FORGET_SQUARE * (slope**2 - square)
            typical = np.sqrt(square / (1 - (1 - _FORGET_SQUARE) ** step)) + 1e-6
            flat -= _RATE / (1 - (1 - _FORGET_SLOPE) ** step) * mean / typical
            average += max(_FORGET_WEIGHTS, 4 / (step + 3)) * (flat - average)  # early steps fade
        yield _shaped(average.copy(), start)


def _shaped(flat: Singles, like: Weights) -> Weights:
    pieces = np.split(flat, np.cumsum([part.size for part in like[:-1]]))
    return [piece.reshape(part.shape) for piece, part in zip(pieces, like, strict=True)]


def _slopes(weights: Weights, batch: Singles, decay: float) -> Weights:
    """Of the log-loss, and of a cost for each input in use, which silences those of no help."""
    inner, bias, outer, shift = weights
    hidden = _hidden(batch, inner, bias)
    chances = expit(hidden @ outer + shift + np.float32(np.log(_BATCH_YES / _BATCH_NO)))
    errors = (chances - (np.arange(len(batch)) < _BATCH_YES)) / len(batch)
    active = (hidden > 0).astype(np.float32)
    shrinkage = decay + _INPUT_COST / (np.linalg.norm(inner, axis=1, keepdims=True) + 1e-3)
    return [
        (batch.T * errors) @ active * outer + shrinkage * inner,
        errors @ active * outer,
        hidden.T @ errors + decay * outer,
        errors.sum(keepdims=True),
    ]
