"""Which rows a class learns from. A small one also learns from the others', in two ways.

Lent rows stand beside its own. Mentors only teach trees of their own, which each fork follows as
far as the class's rows bear them out: columns mostly go together in the same way in every class.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.seeds import derive, stream
from duosynth.engines.trees.cells import Shared
from duosynth.engines.trees.lending import lend
from duosynth.tables.matrix import Codes, Floats, Matrix

_MOST_HELPED = 5
_MENTOR_ROWS, _MENTOR_RATIO = 12_000, 2


@dataclass(frozen=True)
class Lesson:
    table: Matrix
    weights: Floats
    """Of the first rows, which are the class's own or lent to it. The rest are mentors."""
    members: int
    """How many rows the class has of its own."""

    @classmethod
    def unaided(cls, table: Matrix) -> Self:
        return cls(table, np.ones(len(table)), len(table))


def plan_lessons(
    table: Matrix, labels: Codes, shared: list[Shared], max_rows: int, seed: int
) -> dict[int | None, Lesson]:
    """For the smallest classes, if another has far more rows."""
    counts, most = np.bincount(labels), min(_MENTOR_ROWS, max_rows)
    small = (counts > 0) & (counts < most) & (counts * _MENTOR_RATIO <= counts.max())
    smallest_first = np.argsort(counts, kind="stable")
    lessons: dict[int | None, Lesson] = {}
    for label in smallest_first[small[smallest_first]][:_MOST_HELPED].tolist():
        member = labels == label
        loan = lend(table, owners_of(table), member, shared, derive(seed, label))
        others = np.setdiff1d(np.flatnonzero(~member), loan.rows, assume_unique=True)
        mentors = np.sort(stream(seed, "mentors", label).permutation(others)[:most])
        rows = np.append(loan.rows, mentors)
        lessons[label] = Lesson(table.take(rows), loan.weights, int(counts[label]))
    return lessons


def owners_of(table: Matrix) -> Codes:
    """Whose row each is. Without a key that repeats, every row is another person's."""
    return np.arange(len(table)) if table.owners is None else table.owners
