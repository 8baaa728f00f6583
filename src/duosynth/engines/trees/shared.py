"""What the whole table, every class together, makes safe to say of one column."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from duosynth.tables.kinds.grid import at_place, nearest_place
from duosynth.tables.matrix import Floats, Mask, Matrix
from duosynth.tables.protection import FREQUENT, FREQUENT_IN_A_LIST

_LONE_SHARE = 0.1
_RANKS = 1024
_FAR = 10  # times as far as all other values reach
_MOST_CODES = 10


def _nothing() -> Floats:
    return np.empty(0)


@dataclass(frozen=True)
class Shared:
    """The default knows nothing."""

    frequent: Floats = field(default_factory=_nothing)
    holders: Floats = field(default_factory=_nothing)
    """The people of each frequent value."""
    ranked: Floats = field(default_factory=lambda: np.zeros(1))
    """The other values, at even steps of their people."""
    others: int = 0
    """Those people."""
    mainland: tuple[float, float] = (-np.inf, np.inf)
    """Beyond it lie only a few codes, such as 999999998, and their strays."""
    average: float = 0

    @classmethod
    def learn(cls, values: Floats) -> Self:
        """`values` ascend, and none is one person's twice."""
        distinct, people = np.unique(values, return_counts=True)
        # Where hardly any value is one person's, the numbers are a closed list, as of fees.
        closed = np.sum(people == 1) < _LONE_SHARE * people[people < FREQUENT].sum()
        many = people >= (FREQUENT_IN_A_LIST if closed else FREQUENT)
        rest = values[~many.repeat(people)]
        picks = np.linspace(0, len(rest) - 1, _RANKS).round().astype(np.intp)
        return cls(
            frequent=distinct[many],
            holders=people[many].astype(float),
            ranked=rest[picks] if len(rest) else np.zeros(1),
            others=len(rest),
            mainland=(-_coast(-distinct[::-1], many[::-1]), _coast(distinct, many)),
            average=float(np.sum(values / max(len(values), 1))),
        )

    @property
    def codes(self) -> Floats:
        return self.frequent[self.are_far(self.frequent)]

    def are_far(self, values: Floats) -> Mask:
        return (values < self.mainland[0]) | (values > self.mainland[1])

    def others_within(self, low: Floats, high: Floats) -> Floats:
        """About how many people have a value in each range that is not a frequent one."""
        ranks = np.linspace(0, self.others, len(self.ranked))
        return np.interp(high, self.ranked, ranks) - np.interp(low, self.ranked, ranks)


def strays_on_codes(table: Matrix, shared: list[Shared]) -> Matrix:
    """A far value that few hold becomes the nearest code, which is nothing like an amount."""
    values = table.values
    for at, known in enumerate(shared):
        line, codes = values[:, at], tuple(known.codes)
        if not codes or table.fields[at].levels is not None:
            continue
        if (strays := known.are_far(line) & ~np.isin(line, codes)).any():
            values = values.copy() if values is table.values else values
            values[strays, at] = at_place(codes, nearest_place(codes, line[strays]))
    return replace(table, values=values)


def _coast(distinct: Floats, many: Mask) -> float:
    """The middle of a vast gap with only a few values above it, some of them frequent."""
    halves = distinct / 2  # so that no difference overflows
    for last in range(max(len(distinct) - 1 - _MOST_CODES, FREQUENT), len(distinct) - 1):
        inland = max(halves[last] - halves[_MOST_CODES], halves[last] - halves[last - FREQUENT])
        if (halves[last + 1] - halves[last]) / _FAR > inland and many[last + 1 :].any():
            return float(halves[last] + halves[last + 1])
    return np.inf
