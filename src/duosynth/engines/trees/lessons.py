"""What the other classes can teach a class.

For a small one, lent rows stand beside its own. Mentors only teach trees of their own, which each
fork follows as far as the class's rows bear them out: columns mostly go together in the same way
in every class. And the classifier behind a loan is evidence for the judges of both sides.
"""

from dataclasses import dataclass

import numpy as np

from duosynth.core.seeds import derive, stream
from duosynth.engines.trees.cells import Shared
from duosynth.engines.trees.classifier import Evidence, fit_classifier
from duosynth.engines.trees.lending import PEOPLE_TO_STAND_ALONE, lend
from duosynth.tables.matrix import Codes, Floats, Matrix

_MOST_HELPED = 5
_MENTOR_ROWS, _MENTOR_RATIO = 12_000, 2


@dataclass(frozen=True)
class Lesson:
    table: Matrix
    weights: Floats
    """Of the first rows, which are the class's own or lent to it. The rest are mentors."""


@dataclass(frozen=True)
class Teaching:
    """By label, for the classes that have any."""

    lessons: dict[int | None, Lesson]
    evidence: dict[int | None, list[Evidence]]


def plan_teaching(
    table: Matrix, labels: Codes, shared: list[Shared], max_rows: int, seed: int
) -> Teaching:
    most, teaching = min(_MENTOR_ROWS, max_rows), Teaching({}, {})
    for label in (small := _smallest_first(np.bincount(labels), most)):
        member, rng = labels == label, stream(derive(seed, label), "loan")
        found = fit_classifier(table, member, shared, rng)
        loan = lend(found, rng)
        others = np.setdiff1d(np.flatnonzero(~member), loan.rows, assume_unique=True)
        mentors = np.sort(stream(seed, "mentors", label).permutation(others)[:most])
        teaching.lessons[label] = Lesson(table.take(np.append(loan.rows, mentors)), loan.weights)
        # A few people must stay among their lent rows, which a judge would redraw.
        if found.people >= PEOPLE_TO_STAND_ALONE:
            for judged in [label, *np.setdiff1d(labels[found.rows], small).tolist()]:
                sign = 1 if judged == label else -1
                real = sign * found.unseen[labels[found.rows] == judged]
                evidence = Evidence(found.cells, found.trees.scaled(sign), real)
                teaching.evidence.setdefault(judged, []).append(evidence)
    return teaching


def _smallest_first(counts: Codes, most: int) -> list[int]:
    """The smallest classes, if another has far more rows."""
    small = (counts > 0) & (counts < most) & (counts * _MENTOR_RATIO <= counts.max())
    order = np.argsort(counts, kind="stable")
    return order[small[order]][:_MOST_HELPED].tolist()
