"""CTGAN's conditional vector and training-by-sampling.

A condition is one category of one field, named by its entry among the encoding's categories.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.weights import Dice, lottery


class Conditions:
    def __init__(self, encoding: Encoding, device: torch.device) -> None:
        counts, owners = encoding.counts, encoding.category_choices.owners()
        self.width = len(counts)
        self._counts = torch.tensor(counts, dtype=torch.int64, device=device)
        self._starts = self._counts.cumsum(dim=0) - self._counts
        self._owners = owners.to(device)
        self._entries = torch.arange(self.width, device=device)[:, None]
        logs = np.log1p(counts)
        totals = np.bincount(owners.numpy(), logs)[owners.numpy()]
        self._balanced = lottery(logs / np.maximum(totals, 1e-9), device)
        self._natural = lottery(counts, device)

    def index(self, codes: NDArray[np.uint8]) -> None:
        """List the training rows of each category, one category after another."""
        by_code = np.argsort(codes.T, axis=1, kind="stable")
        self._members = torch.from_numpy(by_code.ravel()).to(self._counts.device)

    def draw(self, rows: int, dice: Dice, *, balanced: bool) -> Tensor:
        """Any field, then a category by its log count if `balanced`, and otherwise its count."""
        return dice.tickets(self._balanced if balanced else self._natural, rows)

    def vectors(self, chosen: Tensor) -> Tensor:
        return (self._entries == chosen).float()

    def rows_with(self, chosen: Tensor, dice: Dice) -> Tensor:
        within = dice.below(2**62, len(chosen)) % self._counts[chosen]
        return self._members[self._starts[chosen] + within]

    def disobedience(self, logits: Tensor, chosen: Tensor) -> Tensor:
        """The cross-entropy of each row's conditioned field."""
        elsewhere = self._owners[:, None] != self._owners[chosen]
        return cross_entropy(logits.masked_fill(elsewhere, -1e4).T, chosen)
