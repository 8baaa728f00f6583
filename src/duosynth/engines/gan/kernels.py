"""The arithmetic of one LSTM step and its gradient, as compiled loops over contiguous arrays."""

import numpy as np
from numpy.typing import NDArray

from duosynth.core.compiling import compiled

Singles = NDArray[np.float32]

kernel = compiled(error_model="numpy", fastmath={"contract"})

_MIX_BLOCK = 8
_ONE, _HALF, _ZERO = np.float32(1), np.float32(0.5), np.float32(0)
_LEAST_LOGIT = np.float32(-30)  # far below this, products turn subnormal and slow
# Lambert's continued fraction for tanh, to nine terms. Cut off where it reaches 1, it errs by 1e-5.
_ABOVE = np.array([1, 990, 135_135, 4_729_725, 34_459_425], np.float32)
_BELOW = np.array([45, 13_860, 945_945, 16_216_200, 34_459_425], np.float32)
_REACH = np.float32(6.29)


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Unlike the C library's, it becomes vector code."""
    x = min(max(x, -_REACH), _REACH)
    square, above, below = x * x, _ZERO, _ZERO
    for term in range(5):
        above, below = above * square + _ABOVE[term], below * square + _BELOW[term]
    return x * above / below


@kernel
def _sigmoid(x: np.float32) -> np.float32:
    return _HALF + _HALF * _tanh(_HALF * x)


@kernel
def copy(into: Singles, source: Singles) -> None:
    target, values = into.ravel(), source.ravel()
    for at in range(len(target)):
        target[at] = values[at]


@kernel
def add(into: Singles, source: Singles, factor: np.float32 = _ONE) -> None:
    target, values = into.ravel(), source.ravel()
    for at in range(len(target)):
        target[at] += factor * values[at]


@kernel
def biased_tanh(signal: Singles, bias: Singles) -> None:
    for line in range(len(signal)):
        values, shift = signal[line], bias[line, 0]
        for row in range(len(values)):
            values[row] = _tanh(values[row] + shift)


@kernel
def through_tanh(gradient: Singles, output: Singles) -> None:
    target, values = gradient.ravel(), output.ravel()
    for at in range(len(target)):
        target[at] *= _ONE - values[at] * values[at]


@kernel
def softmax(logits: Singles, sharpness: np.float32, hard: bool, chosen: Singles) -> None:
    """In place, down each column. `chosen` gets the same or, if `hard`, its one-hot form."""
    for row in range(logits.shape[1]):
        best, total = 0, _ZERO
        for level in range(len(logits)):
            best = level if logits[level, row] > logits[best, row] else best
        top = logits[best, row]
        for level in range(len(logits)):
            logits[level, row] = np.exp(max(sharpness * (logits[level, row] - top), _LEAST_LOGIT))
            total += logits[level, row]
        for level in range(len(logits)):
            logits[level, row] /= total
            chosen[level, row] = (_ONE if level == best else _ZERO) if hard else logits[level, row]


@kernel
def through_softmax(gradient: Singles, shares: Singles, sharpness: np.float32) -> None:
    for row in range(shares.shape[1]):
        mean = _ZERO
        for level in range(len(shares)):
            mean += gradient[level, row] * shares[level, row]
        for level in range(len(shares)):
            gradient[level, row] = sharpness * shares[level, row] * (gradient[level, row] - mean)


@kernel
def cell(gates: Singles, noise: Singles, before: Singles, after: Singles, hidden: Singles) -> None:
    """Activates `gates` in place, and writes the next cell state and the hidden state."""
    opened, extra = gates.reshape(4, -1), noise.reshape(4, -1)
    for gate in range(4):
        values, shifts = opened[gate], extra[gate]
        if gate == 2:
            for at in range(len(values)):
                values[at] = _tanh(values[at] + shifts[at])
        else:
            for at in range(len(values)):
                values[at] = _sigmoid(values[at] + shifts[at])
    admit, keep, candidate, reveal = opened[0], opened[1], opened[2], opened[3]
    for at in range(len(after)):
        after[at] = keep[at] * before[at] + admit[at] * candidate[at]
    for at in range(len(after)):
        hidden[at] = reveal[at] * _tanh(after[at])


@kernel
def through_cell(
    gates: Singles,
    before: Singles,
    after: Singles,
    of_hidden: Singles,
    of_cell: Singles,
    of_gates: Singles,
) -> None:
    """Writes `of_gates`, and turns `of_cell` from the gradient of `after` to that of `before`."""
    opened, of = gates.reshape(4, -1), of_gates.reshape(4, -1)
    admit, keep, candidate, reveal = opened[0], opened[1], opened[2], opened[3]
    of_admit, of_keep, of_candidate, of_reveal = of[0], of[1], of[2], of[3]
    # Short loops: one that writes many arrays does not become vector code.
    for at in range(len(after)):
        shown, through = _tanh(after[at]), of_hidden[at] * reveal[at]
        of_reveal[at] = through * shown * (_ONE - reveal[at])
        of_cell[at] += through * (_ONE - shown * shown)
    for at in range(len(after)):
        through, offered = of_cell[at] * admit[at], candidate[at]
        of_admit[at] = through * offered * (_ONE - admit[at])
        of_candidate[at] = through * (_ONE - offered * offered)
    for at in range(len(after)):
        of_cell[at] *= keep[at]
        of_keep[at] = of_cell[at] * before[at] * (_ONE - keep[at])


@kernel
def mix_buffer(lines: Singles) -> Singles:
    return np.zeros((_MIX_BLOCK, lines.shape[1]), np.float32)


@kernel
def running_mix(shares: Singles, lines: Singles, at: int, buffer: Singles) -> Singles:
    """Line `at` of `shares @ lines`, for lower-triangular `shares`. Call it for 0, 1, 2 and on.

    Older lines have left the cache, so they are read once for a whole block of calls.
    """
    start = at - at % _MIX_BLOCK
    if at and at == start:
        ahead = np.ascontiguousarray(shares[at : at + _MIX_BLOCK, :at])
        np.dot(ahead, lines[:at], buffer[: len(ahead)])
    mixed = buffer[at - start]
    for line in range(start, at + 1):
        add(mixed, lines[line], shares[at, line])
    return mixed
