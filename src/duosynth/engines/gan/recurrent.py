"""TGAN's generator: an LSTM with attention that writes a row one field after another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from duosynth.engines.gan import stepwise, unrolled
from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.settings import RecurrentSettings
from duosynth.engines.gan.unrolled import Plan, Tape, Terms
from duosynth.engines.gan.weights import Dice, Network, Part, Weights, matrix

_GAIN = 3**0.5  # keeps the variance of a signal from layer to layer


class RecurrentGenerator:
    """A number takes two steps, its offset and then its mode. A category takes one.

    The biases of the gates and of the heads have a column for each segment.
    """

    def __init__(self, encoding: Encoding, settings: RecurrentSettings, *, hard: bool) -> None:
        self._settings = settings
        owners, offsets = encoding.numbers * 2 + encoding.categories, len(encoding.numbers)
        self.plan = Plan(
            order=np.argsort(owners, kind="stable"),
            starts=np.cumsum([0, *[1] * offsets, *encoding.choices.widths]),
            offsets=offsets,
            sharpness=np.float32(1 if settings.plain else 1 / settings.temperature),
            hard=hard and not settings.plain,
        )
        self._spare_tapes: list[Tape] = []
        steps, lstm, features = len(owners), settings.lstm_size, settings.feature_size
        segments = len(encoding.segments)
        logits = encoding.base_logits().repeat_interleave(segments)
        self.network = Network(
            {
                "first": Part((features, 1), reach=0.1),
                "noise": matrix(4 * lstm, settings.noise_size),
                "gates": matrix(4 * lstm, features + 2 * lstm, gain=_GAIN),
                "gate_bias": Part((4 * lstm, segments)),
                "attention": Part((steps, steps)),
                "layer": matrix(steps, features, lstm, gain=_GAIN),
                "layer_bias": Part((steps, features, 1)),
                "head": matrix(encoding.width, features, gain=_GAIN),
                "head_bias": Part((encoding.width, segments), centre=logits),
                "embedding": Part((encoding.width, features), reach=0.5),
            }
        )

    def __call__(self, weights: Weights, rows: int, dice: Dice) -> Tensor:
        terms = self.terms(weights, rows, dice)
        if dice.device.type != "cpu":
            return stepwise.write(self.plan, terms)
        tensors = [terms[name].contiguous() for name in Terms._fields]
        if torch.is_grad_enabled():
            return _Unrolled.apply(self.plan, self._spare_tapes, *tensors)
        arrays = _arrays(tensors)
        tape = unrolled.blank_tape(arrays, whole=False)
        return torch.from_numpy(unrolled.forward(self.plan, arrays, tape))

    def terms(self, weights: Weights, rows: int, dice: Dice) -> Weights:
        """All the noise is drawn at once: every step reads the same, and Gumbel noise is a bias."""
        noise = dice.normal(self._settings.noise_size, rows)
        bias, scores = weights["head_bias"].expand(-1, rows), weights["attention"]
        if not self._settings.plain:
            gumbel = dice.gumbel(*bias.shape)
            gumbel[: self.plan.offsets] = 0
            bias = bias + gumbel
        later = torch.ones_like(scores, dtype=torch.bool).triu(1)
        return weights | {
            "first": weights["first"].expand(-1, rows),
            "from_noise": torch.addmm(weights["gate_bias"], weights["noise"], noise),
            "shares": scores.masked_fill(later, -torch.inf).softmax(dim=1),
            "head_bias": bias,
        }


class _Unrolled(torch.autograd.Function):
    """A used tape is kept for the next pass, because fresh memory costs a page fault a page."""

    @staticmethod
    def forward(ctx: Any, plan: Plan, spare: list[Tape], *tensors: Tensor) -> Tensor:
        terms = _arrays(tensors)
        fits = spare and spare[-1].soft.shape == terms.head_bias.shape
        tape = spare.pop() if fits else unrolled.blank_tape(terms, whole=True)
        vectors = unrolled.forward(plan, terms, tape)
        ctx.saved, ctx.spare = (plan, terms, tape, vectors), spare
        return torch.from_numpy(vectors)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        plan, terms, tape, vectors = ctx.saved
        of = Terms(*map(np.zeros_like, terms))
        of.head_bias[:] = gradient.numpy()
        unrolled.backward(plan, terms, tape, vectors, of)
        ctx.spare.append(tape)
        return None, None, *map(torch.from_numpy, of)


def _arrays(tensors: Sequence[Tensor]) -> Terms:
    return Terms(*(tensor.detach().numpy() for tensor in tensors))
