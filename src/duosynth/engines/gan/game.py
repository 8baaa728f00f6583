"""What one kind of GAN tells the training loop: its two networks and their losses."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.settings import GanSettings
from duosynth.engines.gan.weights import Dice, Network, Weights
from duosynth.tables.matrix import Floats

Settings = TypeVar("Settings", bound=GanSettings, covariant=True)
_SAMPLE_ROWS = 1024


class RealRows:
    """The training rows on a device. Categories stay as codes until a batch needs them."""

    def __init__(self, encoding: Encoding, numbers: Tensor, values: Floats, device: torch.device):
        self.codes = values[:, encoding.categories].astype(np.uint8)
        self._numbers = numbers.to(device)
        self._codes = torch.from_numpy(np.ascontiguousarray(self.codes)).to(device)
        self._owners = encoding.category_choices.owners().to(device)
        self._levels = encoding.category_choices.levels().to(device, torch.uint8)[:, None]

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers' part of these rows' vectors, and the one-hot categories."""
        codes = self._codes.index_select(0, rows).T.contiguous().index_select(0, self._owners)
        return self._numbers.index_select(0, rows).T, (codes == self._levels).float()


@dataclass(frozen=True)
class Round:
    """A real batch and a generated one, as the critic reads them."""

    real: Tensor
    fake: Tensor
    penalty: Tensor | float = 0.0
    """What the generator pays besides the critic's verdict."""


class Game(ABC, Generic[Settings]):
    betas: ClassVar[tuple[float, float]]
    gradient_limit: ClassVar[float | None] = None
    wasserstein: ClassVar[bool] = True
    """If so, the generator's loss has no fixed zero, and it is the critic's that shows progress."""

    generator: Network
    critic: Network
    batch_size: int

    def __init__(self, encoding: Encoding, settings: Settings, device: torch.device) -> None:
        self.encoding, self.settings, self.device = encoding, settings, device

    @abstractmethod
    def load(self, values: Floats, rng: np.random.Generator) -> None:
        """Take the rows to train on."""

    @abstractmethod
    def deal(self, generator: Weights, rows: int, dice: Dice) -> Round: ...

    @abstractmethod
    def critic_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor: ...

    @abstractmethod
    def generator_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor: ...

    @abstractmethod
    def generate(self, generator: Weights, rows: int, dice: Dice) -> Tensor:
        """Independent vectors from a frozen generator."""

    def freeze(self, flat: Tensor, dice: Dice) -> Tensor:
        """A copy of a generator in training, ready for `generate`."""
        return flat.clone()

    def sample(self, frozen: Tensor, rows: int, dice: Dice) -> Floats:
        weights = self.generator.unpack(frozen)
        chunk = _SAMPLE_ROWS * (4 if frozen.is_cuda else 1)
        sizes = (min(chunk, rows - start) for start in range(0, rows, chunk))
        return np.vstack([self.encoding.decode(self.generate(weights, n, dice)) for n in sizes])


def whole_groups(rows: int, group: int) -> int:
    return max(rows // group, 1) * group


def slopes_between(
    score: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor, dice: Dice
) -> Tensor:
    """The critic's gradient at random points between the two batches."""
    between = torch.lerp(real, fake, dice.uniform(1, real.shape[1])).requires_grad_()
    return torch.autograd.grad(score(between).sum(), between, create_graph=True)[0]


def gradient_penalty(slopes: Tensor) -> Tensor:
    """How far the length of each of the critic's gradients is from 1."""
    return (((slopes * slopes).sum(dim=0) + 1e-12).sqrt() - 1).square().mean()
