"""Segments as the networks read them: one-hot, a column for each row of a batch."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from duosynth.engines.gan.segments import Segments
from duosynth.engines.gan.weights import Dice, lottery

_PRIOR_ROWS = 2


class Marks:
    """A lone segment needs no mark, so its marks have no entries."""

    def __init__(self, segments: Segments, device: torch.device) -> None:
        self.width = len(segments) if len(segments) > 1 else 0
        self._entries = torch.arange(self.width, device=device)[:, None]
        self._members = torch.from_numpy(segments.members).to(device)
        self._by_size = lottery(segments.sizes, device)
        # By the root of their size, so that small segments are in most batches.
        self._by_root = lottery(segments.sizes**0.5, device)
        self._sizes = torch.tensor(segments.sizes, dtype=torch.int64, device=device)
        self._starts = self._sizes.cumsum(dim=0) - self._sizes
        self._in_order = self._members.argsort(stable=True)

    def draw(self, rows: int, dice: Dice) -> Tensor:
        """Marks at the segments' real shares."""
        if not self.width:
            return self._none(rows)
        return (self._entries == dice.tickets(self._by_size, rows)).float()

    def real_rows(self, out_of: int, rows: int, dice: Dice) -> tuple[Tensor, Tensor]:
        """A batch to train on, and its marks."""
        if not self.width:
            return dice.below(out_of, rows), self._none(rows)
        chosen = dice.tickets(self._by_root, rows)
        within = dice.below(2**62, rows) % self._sizes[chosen]
        return self._in_order[self._starts[chosen] + within], (self._entries == chosen).float()

    def means(self, vectors: Callable[[Tensor], Tensor]) -> Iterator[Tensor]:
        """Each segment's mean vector, drawn a little to the whole's so as to rule nothing out."""
        members = self._in_order.split(self._sizes.tolist())
        sums = [vectors(rows).sum(dim=1) for rows in members]
        whole = torch.stack(sums).sum(dim=0) / len(self._members)
        for total, rows in zip(sums, members, strict=True):
            yield (total + _PRIOR_ROWS * whole) / (len(rows) + _PRIOR_ROWS)

    def _none(self, rows: int) -> Tensor:
        return torch.empty(0, rows, device=self._entries.device)
