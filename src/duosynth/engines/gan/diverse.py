"""What TGAN and WTGAN share: the LSTM generator against a critic that sees minibatch diversity."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import leaky_relu

from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.game import Game, RealRows, Round, whole_groups
from duosynth.engines.gan.marks import Marks
from duosynth.engines.gan.recurrent import RecurrentGenerator
from duosynth.engines.gan.settings import RecurrentSettings
from duosynth.engines.gan.weights import Dice, Network, Part, Weights, matrix
from duosynth.tables.matrix import Floats

Settings = TypeVar("Settings", bound=RecurrentSettings, covariant=True)
_KERNELS, _KERNEL_SIZE = 10, 10
_CATEGORY_NOISE = 0.2
_BY_SEGMENT = ("gate_bias", "head_bias")


class DiverseGame(Game[Settings]):
    def __init__(self, encoding: Encoding, settings: Settings, device: torch.device) -> None:
        super().__init__(encoding, settings, device)
        self._segments = Marks(encoding.segments, device)
        # Between one-hot rows, only a gradient penalty gives the critic a slope worth following.
        # But among as many modes as segmented rows have, a soft choice always gives a row away.
        hard = self.wasserstein or self._segments.width > 0
        self._write = RecurrentGenerator(encoding, settings, hard=hard)
        self.generator = self._write.network
        values = 0 if settings.plain else len(encoding.numbers)
        self.critic = _critic(
            encoding.width + values + self._segments.width, settings.critic_layers
        )
        self.batch_size = whole_groups(settings.batch_size, settings.diversity_rows)
        self._pairs = _pairs(settings.diversity_rows).to(device)
        self._members = self._pairs.abs().T.contiguous()

    def load(self, values: Floats, rng: np.random.Generator) -> None:
        numbers = self.encoding.encode_numbers(values, rng, soft=self.settings.plain)
        self._rows = RealRows(self.encoding, numbers, values, self.device)
        self._modes = self.encoding.standard_modes().to(self.device)
        if self._segments.width:
            logits = map(self.encoding.logits_for, self._segments.means(self._vectors))
            self.generator = self.generator.starting("head_bias", torch.stack(list(logits), dim=1))

    def deal(self, generator: Weights, rows: int, dice: Dice) -> Round:
        chosen, marks = self._segments.real_rows(len(self._rows), rows, dice)
        numbers, categories = self._rows.take(chosen)
        if len(categories) and self.settings.plain:
            # A plain softmax never gives exact zeros, so real rows must not have them either.
            noisy = categories + _CATEGORY_NOISE * dice.uniform(*categories.shape)
            categories = self.encoding.category_choices.apply(_renormalised, noisy)
        real, fake = torch.cat([numbers, categories]), self._written(generator, marks, dice)
        if self.settings.plain:
            return Round(real, fake)
        return Round(self._with_values(real, marks), self._with_values(fake, marks))

    def generate(self, generator: Weights, rows: int, dice: Dice) -> Tensor:
        return self._written(generator, self._segments.draw(rows, dice), dice)

    def score(self, critic: Weights, dice: Dice, *batches: Tensor) -> Tensor:
        """A row of scores for each batch."""
        signal = torch.cat(batches, dim=1)
        for layer in range(len(self.settings.critic_layers)):
            signal = torch.addmm(critic[f"bias{layer}"], critic[f"layer{layer}"], signal)
            diversity = self._diversity(critic[f"kernels{layer}"] @ signal)
            signal = self._normalise(torch.cat([signal, diversity]))
            signal = torch.addcmul(critic[f"shift{layer}"], critic[f"scale{layer}"], signal)
            signal = leaky_relu(signal, 0.2)
            if self.settings.dropout:
                signal = signal * dice.dropout(self.settings.dropout, *signal.shape)
        return torch.addmm(critic["verdict_bias"], critic["verdict"], signal).view(len(batches), -1)

    @abstractmethod
    def _normalise(self, signal: Tensor) -> Tensor: ...

    def _vectors(self, rows: Tensor) -> Tensor:
        return torch.cat(self._rows.take(rows))

    def _written(self, generator: Weights, marks: Tensor, dice: Dice) -> Tensor:
        """A row for each mark, with its segment's biases."""
        biases = {name: generator[name] @ marks for name in _BY_SEGMENT if len(marks)}
        return self._write(generator | biases, marks.shape[1], dice)

    def _with_values(self, vectors: Tensor, marks: Tensor) -> Tensor:
        """Append each number whole. From modes alone, a critic cannot tell which lie close."""
        _, numbers, modes = self._modes.shape
        centres, units = self._modes @ vectors[numbers : numbers + modes]
        return torch.cat([vectors, torch.addcmul(centres, units, vectors[:numbers]).asinh(), marks])

    def _diversity(self, projected: Tensor) -> Tensor:
        """For each kernel, the sum of exp(-L1 distance) to the other rows of a row's group."""
        gaps = projected.view(-1, self.settings.diversity_rows) @ self._pairs
        # A constant sign, because through abs the gradient penalty would send back zeros.
        distances = (gaps * gaps.detach().sign()).view(_KERNELS, _KERNEL_SIZE, -1).sum(dim=1)
        closeness = distances.clamp(max=30).neg().exp().view(-1, self._pairs.shape[1])
        return (closeness @ self._members).view(_KERNELS, -1)


def _pairs(rows: int) -> Tensor:
    """A column for each pair of rows, with 1 at one of them and -1 at the other."""
    first, second = torch.eye(rows, dtype=torch.float32)[torch.triu_indices(rows, rows, 1)]
    return (first - second).T.contiguous()


def _renormalised(block: Tensor) -> Tensor:
    return block / block.sum(dim=1, keepdim=True)


def _critic(inputs: int, layers: tuple[int, ...]) -> Network:
    parts = {}
    for layer, width in enumerate(layers):
        parts[f"layer{layer}"] = matrix(width, inputs)
        parts[f"bias{layer}"] = Part((width, 1))
        parts[f"kernels{layer}"] = matrix(_KERNELS * _KERNEL_SIZE, width)
        inputs = width + _KERNELS
        parts[f"scale{layer}"] = Part((inputs, 1), centre=1)
        parts[f"shift{layer}"] = Part((inputs, 1))
    return Network(parts | {"verdict": matrix(1, inputs), "verdict_bias": Part((1, 1))})
