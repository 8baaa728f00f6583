"""Give a class the table's frequent values that too few of its own people hold.

Drawn between the entries of a price list, a small class's rows would all stand out. Which entries
it gets goes by the whole table, and so tells nothing of its members.
"""

from dataclasses import dataclass

import numpy as np

from duosynth.engines.trees.shared import Shared
from duosynth.tables.matrix import Codes, Floats, Mask

_MOST_BORROWED = 2_000
_AVOIDED = 2  # times the people that would make a value the class's own


@dataclass(frozen=True)
class Borrowed:
    values: Floats
    homes: Codes
    """The cell of each."""
    shares: Floats
    """Of that cell's rows, leaving aside those with a value of the class's own."""


@dataclass(frozen=True)
class Holdings:
    """A class's values, with each one's weight as a person and its cell."""

    values: Floats
    people: Floats
    cells: Codes
    own: Floats
    """The values that it draws exactly already."""
    enough: float
    """The people who make a value its own."""


def borrow(shared: Shared, held: Holdings, low: Floats, high: Floats) -> Borrowed:
    """`low` and `high` are the cells' edges."""
    commonest = np.sort(np.argsort(-shared.holders, kind="stable")[:_MOST_BORROWED])
    values, holders = shared.frequent[commonest], shared.holders[commonest]
    homes = _homes(values, low, high)
    usable = (homes >= 0) & ~np.isin(values, held.own)
    values, holders, homes = values[usable], holders[usable], homes[usable]
    others = shared.others_within(low, high)
    present = np.bincount(held.cells, held.people * ~np.isin(held.values, held.own), len(low))

    def shares(kept: Mask) -> Floats:
        everyone = others + np.bincount(homes, holders * kept, len(low))
        return holders * kept / np.maximum(everyone, 1)[homes]

    # One that the class should have in plenty, and lacks, is a mark of the other classes.
    overall = held.people.sum() * holders / (shared.holders.sum() + shared.others)
    due = np.maximum(overall, shares(holders > 0) * present[homes])
    kept = due < _AVOIDED * held.enough
    usual, seen = shares(kept), held.people[np.isin(held.values, values[kept])].sum()
    expected = usual @ present[homes]
    if seen < held.enough or not expected:
        return Borrowed(values[:0], homes[:0], usual[:0])
    # One rate for the whole class, since a cell's own would show who holds which value.
    scaled = usual * seen / expected
    scaled /= np.maximum(np.bincount(homes, scaled), 1)[homes]
    return Borrowed(values[kept], homes[kept], scaled[kept])


def _homes(values: Floats, low: Floats, high: Floats) -> Codes:
    """The interval that holds each value, or -1."""
    spans = np.append(np.flatnonzero(low < high), -1)
    homes = spans[np.searchsorted(high[spans[:-1]], values)]
    return np.where((homes >= 0) & (np.append(low, 0)[homes] <= values), homes, -1)
