"""Fill quotas by rejection: draw from a class's generator, and keep the rows that are needed.

A kept row is an ordinary draw that happened to fall in its stratum, so it is conditioned exactly
as the model would have it, whatever the engine.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from duosynth.core.seeds import derive, stream
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.quotas import Quotas
from duosynth.synthesizer.screening import Lender, draw
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import FREQUENT

_MOST_ROWS, _MOST_CELLS = 16_384, 2**22
_FEWEST_ROWS = 256
_SHORT_DRAWS = 5


@dataclass(frozen=True)
class Rows:
    """Sampled rows, still without their label and their invented columns."""

    frame: pd.DataFrame
    labels: Codes
    strata: Codes
    retimed: int = 0
    """How many of them took their time from another class's generator."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Codes | Mask) -> "Rows":
        frame = self.frame.iloc[chosen].reset_index(drop=True)
        return Rows(frame, self.labels[chosen], self.strata[chosen], self.retimed)

    def tally(self, shape: tuple[int, ...]) -> Codes:
        cells = np.ravel_multi_index((self.labels, self.strata), shape)
        return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def shuffled(model: Model, parts: list[Rows], seed: int) -> Rows:
    joined = Rows(
        model.description.codec.join(part.frame for part in parts),
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.strata for part in parts]),
        sum(part.retimed for part in parts),
    )
    return joined.take(stream(seed, "shuffle").permutation(len(joined)))


def batch_rows(model: Model) -> int:
    """The most rows to handle at once: fewer for a wide table, so that memory stays bounded."""
    return min(_MOST_ROWS, max(_MOST_CELLS // len(model.description.columns), _FEWEST_ROWS))


def fill(model: Model, quotas: Quotas, order: tuple[Codes, int]) -> Rows:
    """The rows counted in `order`, with its seed, or as many as bounded draws will give."""
    needed, seed = order
    parts = []
    for label in np.flatnonzero(needed.any(axis=1)).tolist():
        left = needed[label].copy()
        parts += _collect(model, quotas, label, left, derive(seed, label))
        largest = int(np.argmax(model.description.classes.counts))
        for lender in Lender(largest), Lender(largest, nudged=True):
            if _too_thin_to_learn(model, quotas, label, left):
                parts += _collect(model, quotas, label, left, derive(seed, label, "again"), lender)
    return shuffled(model, parts, seed)


def _collect(
    model: Model, quotas: Quotas, label: int, left: Codes, seed: int, lender: Lender | None = None
) -> list[Rows]:
    """Draw one class until nothing is `left` (which is counted down), or until hope runs out."""
    parts, seen = [], np.zeros(len(left))
    columns, conditions = quotas.strata.columns, quotas.strata.conditions
    drawn = useless = short = 0
    size = int(left.sum())
    for attempt in count():
        size = min(size, batch_rows(model))
        draws = draw(model, label, size, derive(seed, attempt), columns, conditions, lender)
        strata = quotas.strata.locate(draws.shown, model.description.codec)
        kept = _first_of_each(strata, left)
        retimed = 0 if lender is None else len(kept)
        parts.append(Rows(draws.finish(kept), np.full(len(kept), label), strata[kept], retimed))
        left -= np.bincount(strata[kept], minlength=len(left))
        seen += np.bincount(strata[strata >= 0], minlength=len(left))
        drawn += size
        useless = 0 if len(kept) else useless + size
        short += len(strata) < size
        if not left.any() or not len(strata) or short >= _SHORT_DRAWS:
            break
        if useless >= quotas.patience:
            break
        size = max(int(1.1 * drawn * np.max(left / (seen + 0.5))), _FEWEST_ROWS)
    return parts


def _first_of_each(strata: Codes, wanted: Codes) -> Codes:
    rows = np.flatnonzero(strata >= 0)
    rows = rows[np.argsort(strata[rows], kind="stable")]
    ranks = np.arange(len(rows)) - np.searchsorted(strata[rows], strata[rows])
    return rows[ranks < wanted[strata[rows]]]


def _too_thin_to_learn(model: Model, quotas: Quotas, label: int, left: Codes) -> bool:
    """Whether all that is left lies in periods of which this class showed the model too little."""
    periods = model.description.periods
    if not left.any() or periods is None or periods != quotas.strata.periods:
        return False
    unfilled = left.reshape(len(periods.names), -1).any(axis=1)
    return bool((np.array(periods.counts[label])[unfilled] < FREQUENT).all())
