"""The cells of one field, and how they are merged into groups that a budget can measure."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.tables.matrix import Codes, Floats


@dataclass(frozen=True)
class Axis:
    """What is already public about a field when the engine starts."""

    shares: Floats
    """A rough share of all rows for each cell. For a number, a cell past `spans` is missing."""
    spans: Floats | None = None
    """For a number, the lowest and highest value of each cell, in rising order."""
    measured: bool = True
    """If not, the cells came from the recipe, and their shares are merely equal."""

    @classmethod
    def of(cls, cells: int, counts: Floats | None, spans: Floats | None = None) -> Self:
        weights = np.ones(cells) if counts is None else counts.clip(min=1e-3)
        return cls(weights / weights.sum(), spans, counts is not None)

    def like(self, shares: Floats) -> Self:
        """This axis as a small class should expect it, once the largest has been measured."""
        # What the largest class lacks and the whole table has must belong to another class.
        mixed = np.maximum(shares, self.shares * (0.5 if self.measured else 0.01))
        return type(self)(mixed / mixed.sum(), self.spans)

    @property
    def ordered(self) -> int:
        """How many cells, from the first, lie in order on a line."""
        return 0 if self.spans is None else len(self.spans)


def model_groups(axis: Axis, shares: Floats, most: int, least_share: float) -> Codes:
    """A group for each cell: neighbouring numbers merge, and uncommon categories are pooled."""
    if axis.spans is not None:
        return _with_missing(axis, merge_neighbours(shares[: axis.ordered], most, least_share))
    # Categories cannot borrow from a neighbour, so they may have more groups than a number.
    own = min(2 * most - 1, max(1, int((shares >= least_share).sum())))
    rank = np.argsort(np.argsort(-shares, kind="stable"), kind="stable")
    return np.minimum(rank, own)


def tail_groups(axis: Axis, most: int) -> Codes:
    """At most `most` groups of a number's cells, finest in the tails, where a rare class lies."""
    if axis.spans is None or not axis.ordered:
        return np.arange(len(axis.shares))
    shares = axis.shares[: axis.ordered]
    if not axis.measured:
        return _with_missing(axis, merge_neighbours(shares, most, 0))
    below = np.concatenate([[0], shares.cumsum()]) / shares.sum()
    odds = np.log((below + 0.01) / (1.01 - below))
    return _with_missing(axis, merge_neighbours(np.diff(odds), most, 0))


def merge_neighbours(weights: Floats, most: int, least: float) -> Codes:
    """Merge the lightest run into its lighter neighbour until few and heavy enough are left."""
    runs, lengths = weights.tolist(), [1] * len(weights)
    while len(runs) > most or (len(runs) > 2 and min(runs) < least):
        lightest = runs.index(min(runs))
        beside = [i for i in (lightest - 1, lightest + 1) if 0 <= i < len(runs)]
        first = min(lightest, min(beside, key=runs.__getitem__))
        runs[first] += runs.pop(first + 1)
        lengths[first] += lengths.pop(first + 1)
    return np.repeat(np.arange(len(runs)), lengths)


def _with_missing(axis: Axis, groups: Codes) -> Codes:
    missing = len(axis.shares) - axis.ordered
    return np.concatenate([groups, np.full(missing, groups.max(initial=-1) + 1)])
