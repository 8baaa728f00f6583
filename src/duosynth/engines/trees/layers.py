"""The network's two layers, and their training by Adam's method, as compiled code.

In NumPy, a step is dozens of short calls, between which threads queue for the interpreter.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numba
import numpy as np
import scipy.linalg  # noqa: F401 (Numba multiplies with its BLAS, which `serial_blas` must find)

from duosynth.core.compiling import compiled
from duosynth.engines.trees.boosting import Rows
from duosynth.engines.trees.ensemble import Singles
from duosynth.tables.matrix import Floats, Mask

_HIDDEN = 64
_BATCH_YES, _BATCH_NO = 64, 192
_RUN_STEPS = 25
_BLOCK_ROWS = 256  # their hidden units stay in the processor's cache
_FORGET_SLOPE, _FORGET_SQUARE, _FORGET_WEIGHTS = 0.1, 0.01, 0.02  # shares, at each step
_RATE, _DECAY, _INPUT_COST = 0.01, 0.2, 0.005

_inner = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Weights(NamedTuple):
    """The hidden layer's weights and biases, then the output's."""

    inner: Singles
    bias: Singles
    outer: Singles
    shift: Singles


def silent_weights(inputs: int) -> Weights:
    return _views(np.zeros((inputs + 2) * _HIDDEN + 1, np.float32))


@compiled(error_model="numpy")
def output(weights: Weights, values: Singles) -> Floats:
    """What the network adds to the log-odds of each row of `values`."""
    added = np.empty(len(values))
    for start in range(0, len(values), _BLOCK_ROWS):
        sums = np.dot(_hidden(weights, values[start : start + _BLOCK_ROWS]), weights.outer)
        for row in range(len(sums)):
            added[start + row] = sums[row] + weights.shift[0]
    return added


def descend(values: Singles, yes: Mask, rng: np.random.Generator) -> Iterator[Weights]:
    """After each run of steps, a running average of the weights, which is steadier."""
    flat, yeses, noes = _untrained(values.shape[1], rng), np.flatnonzero(yes), np.flatnonzero(~yes)
    slope, memory = np.empty_like(flat), np.zeros((3, len(flat)), np.float32)
    weights, slopes = _views(flat), _views(slope)
    for first in count(1, _RUN_STEPS):
        sides = (yeses, _BATCH_YES), (noes, _BATCH_NO)
        batches = np.hstack([rng.choice(rows, (_RUN_STEPS, size)) for rows, size in sides])
        _run(weights, slopes, flat, slope, memory, values, batches, first, _DECAY / len(yeses))
        yield _views(memory[2].copy())


def _untrained(inputs: int, rng: np.random.Generator) -> Singles:
    inner = rng.normal(0, 0.3 / np.sqrt(max(inputs, 1)), (inputs, _HIDDEN))
    parts = inner, np.zeros(_HIDDEN), rng.normal(0, 0.1, _HIDDEN), np.zeros(1)
    return np.concatenate(parts, axis=None, dtype=np.float32)


def _views(flat: Singles) -> Weights:
    lines = flat[:-1].reshape(-1, _HIDDEN)
    return Weights(lines[:-2], lines[-2], lines[-1], flat[-1:])


@compiled(error_model="numpy")
def _run(
    weights: Weights,
    slopes: Weights,
    flat: Singles,
    slope: Singles,
    memory: Singles,
    values: Singles,
    batches: Rows,
    first: int,
    decay: float,
) -> None:
    """A step for each batch of rows. `weights` are views of `flat`, and `slopes` of `slope`."""
    batch = np.empty((batches.shape[1], values.shape[1]), np.float32)
    for step in range(len(batches)):
        for row in range(len(batch)):
            source = values[batches[step, row]]
            for at in range(len(source)):
                batch[row, at] = source[at]
        _find_slopes(slopes, weights, batch)
        _add_costs(slopes, weights, np.float32(decay))
        _adam_step(flat, slope, memory, first + step)


@_inner
def _hidden(weights: Weights, values: Singles) -> Singles:
    hidden, bias = np.dot(values, weights.inner), weights.bias
    for row in range(len(hidden)):
        for unit in range(_HIDDEN):
            hidden[row, unit] = max(hidden[row, unit] + bias[unit], np.float32(0))
    return hidden


@_inner
def _find_slopes(slopes: Weights, weights: Weights, batch: Singles) -> None:
    """Of the log-loss. The batch's first rows are its yeses."""
    hidden, outer, shift = _hidden(weights, batch), weights.outer, weights.shift
    errors, total, pull = np.dot(hidden, outer), 0.0, np.zeros(_HIDDEN, np.float32)
    for row in range(len(batch)):
        against = _BATCH_NO / _BATCH_YES * np.exp(-errors[row] - shift[0])
        errors[row] = (1 / (1 + against) - (row < _BATCH_YES)) / len(batch)
        total += errors[row]
    np.dot(errors, hidden, slopes.outer)
    for row in range(len(batch)):  # `hidden` becomes the slopes of the units' sums
        error = errors[row]
        for unit in range(_HIDDEN):
            hidden[row, unit] = error * outer[unit] * np.float32(hidden[row, unit] > 0)
            pull[unit] += hidden[row, unit]
    np.dot(batch.T, hidden, slopes.inner)
    for unit in range(_HIDDEN):
        slopes.bias[unit] = pull[unit]
    slopes.shift[0] = total


@_inner
def _add_costs(slopes: Weights, weights: Weights, decay: np.float32) -> None:
    """Of large weights, and of each input in use, which silences those of no help."""
    for line in range(len(weights.inner)):
        own, slope, squares = weights.inner[line], slopes.inner[line], np.float32(0)
        for unit in range(_HIDDEN):
            squares += own[unit] * own[unit]
        shrinkage = np.float32(decay + _INPUT_COST / (np.sqrt(squares) + 1e-3))
        for unit in range(_HIDDEN):
            slope[unit] += shrinkage * own[unit]
    for unit in range(_HIDDEN):
        slopes.outer[unit] += decay * weights.outer[unit]


@_inner
def _adam_step(flat: Singles, slope: Singles, memory: Singles, step: int) -> None:
    """`memory` has running averages of the slopes, their squares and the weights."""
    mean, square, average = memory[0], memory[1], memory[2]
    rate = np.float32(_RATE / (1 - (1 - _FORGET_SLOPE) ** step))
    unbiased = np.float32(1 / (1 - (1 - _FORGET_SQUARE) ** step))
    share = np.float32(max(_FORGET_WEIGHTS, 4 / (step + 3)))  # early steps fade
    for at in range(len(flat)):
        mean[at] += np.float32(_FORGET_SLOPE) * (slope[at] - mean[at])
        square[at] += np.float32(_FORGET_SQUARE) * (slope[at] * slope[at] - square[at])
        flat[at] -= rate * mean[at] / (np.sqrt(square[at] * unbiased) + np.float32(1e-6))
        average[at] += share * (flat[at] - average[at])
