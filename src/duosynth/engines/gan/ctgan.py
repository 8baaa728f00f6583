"""The `ctgan` engine (Xu, Skoularidou, Cuesta-Infante and Veeramachaneni, 2019)."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from duosynth.engines.gan import settings as kinds
from duosynth.engines.gan.conditions import Conditions
from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.engine import GanEngine
from duosynth.engines.gan.game import (
    Game,
    RealRows,
    Round,
    gradient_penalty,
    slopes_between,
    whole_groups,
)
from duosynth.engines.gan.weights import Dice, Network, Part, Weights, matrix
from duosynth.engines.search import Dimension, Layers, Range
from duosynth.tables.matrix import Floats

_FREEZE_ROWS = 4000
_Normalise = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From a layer's signal, scale and shift to its output."""


class CtganSettings(kinds.GanSettings):
    epochs: kinds.Epochs = 300
    batch_size: kinds.BatchSize = 500
    min_steps: kinds.Steps = 10
    critic_steps: kinds.CriticSteps = 1
    learning_rate: kinds.Rate = 2e-4
    critic_learning_rate: kinds.Rate = 2e-4
    weight_decay: kinds.Share = 1e-6
    noise_size: kinds.Width = 128
    critic_layers: kinds.Widths = (256, 256)
    generator_layers: kinds.Widths = (256, 256)
    pack: kinds.Group = 2
    dropout: kinds.Share = 0.0
    validation_share: kinds.ValidationShare = 0.0
    gradient_penalty: kinds.Penalty = 10.0


class CtganGame(Game[CtganSettings]):
    betas = (0.5, 0.9)

    def __init__(self, encoding: Encoding, settings: CtganSettings, device: torch.device) -> None:
        super().__init__(encoding, settings, device)
        extra = len(encoding.counts)
        self._conditions = Conditions(encoding, device) if extra else None
        self.generator = _generator(
            settings.noise_size + extra, settings.generator_layers, encoding.base_logits()
        )
        self.critic = _critic((encoding.width + extra) * settings.pack, settings.critic_layers)
        self.batch_size = whole_groups(settings.batch_size, settings.pack)

    def load(self, values: Floats, rng: np.random.Generator) -> None:
        numbers = self.encoding.encode_numbers(values, rng, soft=False)
        self._rows = RealRows(self.encoding, numbers, values, self.device)
        if self._conditions:
            self._conditions.index(self._rows.codes)

    def deal(self, generator: Weights, rows: int, dice: Dice) -> Round:
        noise = dice.normal(self.settings.noise_size, rows)
        if self._conditions is None:
            real = torch.cat(self._rows.take(dice.below(len(self._rows), rows)))
            return Round(real, self._activate(self._logits(generator, noise, _batch_norm), dice))
        chosen = self._conditions.draw(rows, dice, balanced=True)
        condition = self._conditions.vectors(chosen)
        logits = self._logits(generator, torch.cat([noise, condition]), _batch_norm)
        return Round(
            torch.cat([*self._rows.take(self._conditions.rows_with(chosen, dice)), condition]),
            torch.cat([self._activate(logits, dice), condition]),
            self._conditions.disobedience(logits[-len(condition) :], chosen),
        )

    def critic_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor:
        both = self._read(critic, torch.cat([self._packed(real), self._packed(fake)], dim=1))
        score = partial(self._score, critic, dice)
        of_real, of_fake = score(both).view(2, -1)
        # Reading is linear, so points between the batches can be taken after it.
        read_real, read_fake = both.detach().chunk(2, dim=1)
        slopes = slopes_between(score, read_real, read_fake, dice)
        penalty = gradient_penalty(critic["layer0"].T @ slopes)
        return (of_fake - of_real).mean() + self.settings.gradient_penalty * penalty

    def generator_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor:
        return -self._score(critic, dice, self._read(critic, self._packed(fake))).mean()

    def generate(self, generator: Weights, rows: int, dice: Dice) -> Tensor:
        inputs = self._inputs(rows, dice, balanced=False)
        return self._activate(self._logits(generator, inputs, _affine), dice)

    def freeze(self, flat: Tensor, dice: Dice) -> Tensor:
        """Fold batch norm into the weights, so that no sampled row depends on its neighbours."""
        frozen = flat.clone()
        inputs = self._inputs(_FREEZE_ROWS, dice, balanced=True)
        self._logits(self.generator.unpack(frozen), inputs, _fold_batch_norm)
        return frozen

    def _inputs(self, rows: int, dice: Dice, *, balanced: bool) -> Tensor:
        noise = dice.normal(self.settings.noise_size, rows)
        if self._conditions is None:
            return noise
        chosen = self._conditions.draw(rows, dice, balanced=balanced)
        return torch.cat([noise, self._conditions.vectors(chosen)])

    def _logits(self, weights: Weights, inputs: Tensor, normalise: _Normalise) -> Tensor:
        signals = [inputs]
        for layer in range(len(self.settings.generator_layers)):
            linear = _product(weights[f"layer{layer}"], signals)
            normal = normalise(linear, weights[f"scale{layer}"], weights[f"shift{layer}"])
            signals.insert(0, normal.relu_())
        return _product(weights["head"], signals).add_(weights["head_bias"])

    def _activate(self, logits: Tensor, dice: Dice) -> Tensor:
        numbers = len(self.encoding.numbers)
        offsets, entries = logits.split([numbers, len(logits) - numbers])
        noisy = (entries + dice.gumbel(*entries.shape)) / self.settings.temperature
        choices = self.encoding.choices.apply(partial(torch.softmax, dim=1), noisy)
        return torch.cat([offsets.tanh(), choices])

    def _packed(self, batch: Tensor) -> Tensor:
        return batch.reshape(len(batch) * self.settings.pack, -1)

    def _read(self, critic: Weights, signal: Tensor, layer: int = 0) -> Tensor:
        return (critic[f"layer{layer}"] @ signal).add_(critic[f"bias{layer}"])

    def _score(self, critic: Weights, dice: Dice, signal: Tensor) -> Tensor:
        """From what the first layer has read."""
        for layer in range(1, len(self.settings.critic_layers)):
            signal = self._read(critic, self._leak(signal, dice), layer)
        return critic["verdict"] @ self._leak(signal, dice)

    def _leak(self, signal: Tensor, dice: Dice) -> Tensor:
        """Leaky ReLU and dropout as one constant factor.

        Through `leaky_relu` itself, the gradient penalty would send zeros back through every layer.
        """
        slopes = signal.detach().sign().clamp_(min=0.2)
        if self.settings.dropout:
            slopes *= dice.dropout(self.settings.dropout, *signal.shape)
        return signal * slopes


def _product(weights: Tensor, signals: list[Tensor]) -> Tensor:
    """`weights @ cat(signals)`. Kept apart, the noise and the condition cost no gradient."""
    parts = weights.split([len(signal) for signal in signals], dim=1)
    total = parts[0] @ signals[0]
    for part, signal in zip(parts[1:], signals[1:], strict=True):
        total.addmm_(part, signal)
    return total


def _affine(signal: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return torch.addcmul(shift, scale, signal)


def _batch_norm(signal: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return _affine(layer_norm(signal, signal.shape[1:]), scale, shift)


def _fold_batch_norm(signal: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    scale *= (signal.var(dim=1, keepdim=True) + 1e-5).rsqrt()
    shift -= scale * signal.mean(dim=1, keepdim=True)
    return _affine(signal, scale, shift)


def _generator(inputs: int, layers: tuple[int, ...], base: Tensor) -> Network:
    parts = {}
    for layer, width in enumerate(layers):
        parts[f"layer{layer}"] = matrix(width, inputs)
        parts[f"scale{layer}"] = Part((width, 1), centre=1)
        parts[f"shift{layer}"] = Part((width, 1))
        inputs += width
    head = {"head": matrix(len(base), inputs), "head_bias": Part((len(base), 1), centre=base)}
    return Network(parts | head)


def _critic(inputs: int, layers: tuple[int, ...]) -> Network:
    parts = {}
    for layer, width in enumerate(layers):
        parts[f"layer{layer}"] = matrix(width, inputs)
        parts[f"bias{layer}"] = Part((width, 1))
        inputs = width
    return Network(parts | {"verdict": matrix(1, inputs)})


class CtganEngine(GanEngine[CtganSettings]):
    settings_type = CtganSettings
    game_type = CtganGame
    mode_method = "bayesian"
    # Appendix A.1 of the Bank Account Fraud paper, which gives no range for the learning rates.
    search_space: ClassVar[Mapping[str, Dimension]] = {
        "batch_size": Range(100, 5000, log=True),
        "epochs": Range(50, 1000, log=True),
        "noise_size": Range(8, 256, log=True),
        "generator_layers": Layers(Range(1, 3), Range(128, 512)),
        "critic_layers": Layers(Range(1, 2), Range(64, 256)),
        "learning_rate": Range(5e-5, 2e-3, log=True),
        "critic_learning_rate": Range(5e-5, 2e-3, log=True),
    }
