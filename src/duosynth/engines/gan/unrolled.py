"""The LSTM generator's whole pass, and its gradient, as compiled code for a CPU.

There PyTorch spends more time calling its thousands of small operations than in them.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401 (np.dot's BLAS: only a loaded library can be held to one thread)
from numpy.typing import NDArray

from duosynth.engines.gan import kernels
from duosynth.engines.gan.kernels import Singles, add, copy, kernel


class Plan(NamedTuple):
    """Slots are the vector's offsets, then its choices."""

    order: NDArray[np.int64]
    """The slot that each step writes."""
    starts: NDArray[np.int64]
    """Slot `s` has entries `starts[s]` up to `starts[s + 1]`."""
    offsets: int
    sharpness: np.float32
    hard: bool


class Terms(NamedTuple):
    """The weights of a pass with its noise worked in, or their gradients."""

    first: Singles
    from_noise: Singles
    gates: Singles
    shares: Singles
    layer: Singles
    layer_bias: Singles
    head: Singles
    head_bias: Singles
    embedding: Singles


class Tape(NamedTuple):
    """What each step worked out. Without a gradient to come, most of it holds two steps only."""

    inputs: Singles
    gates: Singles
    cells: Singles
    features: Singles
    states: Singles
    soft: Singles


def blank_tape(terms: Terms, *, whole: bool) -> Tape:
    (steps, features, size), rows = terms.layer.shape, terms.first.shape[1]
    depth = steps + 1 if whole else 2
    lines = [(features + 2 * size, rows), (4 * size, rows), (size * rows,), (features, rows)]
    shapes = [*((depth, *line) for line in lines), (steps, size * rows), terms.head_bias.shape]
    return Tape(*(np.empty(shape, np.float32) for shape in shapes))


@kernel
def forward(plan: Plan, terms: Terms, tape: Tape) -> Singles:
    _, width, size = terms.layer.shape
    vectors, buffer = np.empty_like(tape.soft), kernels.mix_buffer(tape.states)
    tape.inputs[0].fill(0)
    tape.cells[0].fill(0)
    copy(tape.inputs[0][:width], terms.first)
    for step, slot in enumerate(plan.order):
        now, after = step % len(tape.cells), (step + 1) % len(tape.cells)
        gates, features, hidden = tape.gates[now], tape.features[now], tape.states[step]
        np.dot(terms.gates, tape.inputs[now], gates)
        kernels.cell(gates, terms.from_noise, tape.cells[now], tape.cells[after], hidden)
        np.dot(terms.layer[slot], hidden.reshape(size, -1), features)
        kernels.biased_tanh(features, terms.layer_bias[slot])
        _emit(plan, terms, slot, features, tape.soft, vectors, tape.inputs[after][:width])
        context = kernels.running_mix(terms.shares, tape.states, step, buffer)
        copy(tape.inputs[after][width : width + size].ravel(), context)
        copy(tape.inputs[after][width + size :].ravel(), hidden)
    return vectors


@kernel
def _emit(
    plan: Plan,
    terms: Terms,
    slot: int,
    features: Singles,
    soft: Singles,
    vectors: Singles,
    passed_on: Singles,
) -> None:
    start, end = plan.starts[slot], plan.starts[slot + 1]
    logits, output = soft[start:end], vectors[start:end]
    np.dot(terms.head[start:end], features, logits)
    if slot < plan.offsets:
        kernels.biased_tanh(logits, terms.head_bias[start:end])
        copy(output, logits)
        copy(passed_on, features)
    else:
        add(logits, terms.head_bias[start:end])
        kernels.softmax(logits, plan.sharpness, plan.hard, output)
        np.dot(terms.embedding[start:end].T, output, passed_on)


@kernel
def backward(plan: Plan, terms: Terms, tape: Tape, vectors: Singles, of: Terms) -> None:
    """`of.head_bias` comes in as the gradient of `vectors`, and the rest of `of` as zeros."""
    steps, width, size = terms.layer.shape
    of_inputs, of_gates = np.zeros_like(tape.inputs[0]), np.empty_like(tape.gates[0])
    of_cell, of_weights = np.zeros_like(tape.cells[0]), np.empty_like(terms.gates)
    # The contexts' gradients arrive last step first, so they too make a running mix.
    of_contexts, buffer = np.empty_like(tape.states), kernels.mix_buffer(tape.states)
    shares_backwards = np.ascontiguousarray(terms.shares.T[::-1, ::-1])
    for back in range(steps):
        step = steps - 1 - back
        of_hidden = _through_output(plan, terms, tape, step, vectors, of_inputs[:width], of).ravel()
        copy(of_contexts[back], of_inputs[width : width + size].ravel())
        add(of_hidden, kernels.running_mix(shares_backwards, of_contexts, back, buffer))
        add(of_hidden, of_inputs[width + size :].ravel())
        before, after = tape.cells[step], tape.cells[step + 1]
        kernels.through_cell(tape.gates[step], before, after, of_hidden, of_cell, of_gates)
        add(of.from_noise, of_gates)
        add(of.gates, np.dot(of_gates, tape.inputs[step].T, of_weights))
        np.dot(terms.gates.T, of_gates, of_inputs)
    copy(of.first, of_inputs[:width])
    copy(of.shares, np.ascontiguousarray(np.dot(of_contexts, tape.states.T)[::-1]))


@kernel
def _through_output(
    plan: Plan,
    terms: Terms,
    tape: Tape,
    step: int,
    vectors: Singles,
    of_passed_on: Singles,
    of: Terms,
) -> Singles:
    """The gradient of a step's hidden state through its layer and head, filling in theirs."""
    slot, features = plan.order[step], tape.features[step]
    start, end = plan.starts[slot], plan.starts[slot + 1]
    of_logits = of.head_bias[start:end]
    if slot < plan.offsets:
        kernels.through_tanh(of_logits, vectors[start:end])
    else:
        np.dot(vectors[start:end], of_passed_on.T, of.embedding[start:end])
        add(of_logits, np.dot(terms.embedding[start:end], of_passed_on))
        kernels.through_softmax(of_logits, tape.soft[start:end], plan.sharpness)
    np.dot(of_logits, features.T, of.head[start:end])
    of_features = np.dot(terms.head[start:end].T, of_logits)
    if slot < plan.offsets:
        add(of_features, of_passed_on)
    kernels.through_tanh(of_features, features)
    rows = features.shape[1]
    np.dot(of_features, np.ones((rows, 1), np.float32), of.layer_bias[slot])
    np.dot(of_features, tape.states[step].reshape(-1, rows).T, of.layer[slot])
    return np.dot(terms.layer[slot].T, of_features)
