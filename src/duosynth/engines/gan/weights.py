"""Networks are plain functions of one flat vector of weights and one source of randomness.

So an optimiser step, an average or a snapshot is a single operation, a stored network is checked
by its length, and nothing touches PyTorch's global random state.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from duosynth.tables.matrix import Floats

Weights = dict[str, Tensor]


class Dice:
    """Random tensors from a generator that no other fit shares."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.device = device
        self.generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device, dtype=torch.float32)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device, dtype=torch.float32)

    def gumbel(self, *shape: int) -> Tensor:
        return self.uniform(*shape).clamp_(min=1e-10).log_().neg_().log_().neg_()

    def below(self, limit: int, count: int) -> Tensor:
        return torch.randint(limit, (count,), generator=self.generator, device=self.device)

    def tickets(self, edges: Tensor, count: int) -> Tensor:
        """Indices drawn from a `lottery`."""
        return torch.searchsorted(edges, self.uniform(count), right=True)

    def dropout(self, share: float, *shape: int) -> Tensor:
        """The factors that drop `share` of the units and scale up the rest."""
        return self.uniform(*shape).ge_(share).div_(1 - share)


def lottery(chances: Floats, device: torch.device) -> Tensor:
    totals = chances.cumsum()
    return torch.tensor(totals / totals[-1], dtype=torch.float32, device=device)


@dataclass(frozen=True)
class Part:
    """One tensor of a network, which starts uniform within `reach` of `centre`."""

    shape: tuple[int, ...]
    reach: float = 0.0
    centre: float | Tensor = 0.0


def matrix(*shape: int, gain: float = 1.0) -> Part:
    """Weights whose last dimension is their inputs."""
    return Part(shape, gain / math.sqrt(shape[-1]))


@dataclass(frozen=True)
class Network:
    parts: dict[str, Part]

    @property
    def size(self) -> int:
        return sum(self._sizes())

    def initial(self, dice: Dice) -> Tensor:
        starts = [
            torch.as_tensor(part.centre, dtype=torch.float32, device=dice.device)
            + part.reach * (2 * dice.uniform(size) - 1)
            for part, size in zip(self.parts.values(), self._sizes(), strict=True)
        ]
        return torch.cat(starts)

    def starting(self, name: str, centre: Tensor) -> Self:
        """The same network, with one part starting around other values."""
        return type(self)(self.parts | {name: replace(self.parts[name], centre=centre.flatten())})

    def unpack(self, flat: Tensor) -> Weights:
        """Views of `flat`, by name."""
        pieces = zip(self.parts.items(), flat.split(self._sizes()), strict=True)
        return {name: piece.view(part.shape) for (name, part), piece in pieces}

    def _sizes(self) -> list[int]:
        return [math.prod(part.shape) for part in self.parts.values()]
