"""What the other classes can teach a class.

For a small one, lent rows stand beside its own. Mentors only teach trees of their own, which each
fork follows as far as the class's rows bear them out: columns mostly go together in the same way
in every class. And the classifier behind a loan is evidence for the judges of both sides.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from duosynth.core.seeds import derive, stream
from duosynth.engines.trees.cells import Shared
from duosynth.engines.trees.classifier import (
    PEOPLE_TO_STAND_ALONE,
    Classifier,
    Evidence,
    fit_classifier,
)
from duosynth.engines.trees.lending import Loan, find_look_alikes, lend
from duosynth.engines.trees.planning import SCANT_ROWS
from duosynth.tables.matrix import Codes, Floats, Mask, Matrix

_MOST_HELPED = 5
_MENTOR_ROWS, _MENTOR_RATIO = 12_000, 2


@dataclass(frozen=True)
class Lesson:
    table: Matrix
    weights: Floats
    """Of the first rows, which are the class's own or lent to it. The rest are mentors."""
    member: Mask
    """Which of those are its own."""
    least_gain: float = 1
    """Of a split, as a chi-square."""

    @classmethod
    def unaided(cls, table: Matrix) -> Self:
        return cls(table, np.ones(len(table)), np.ones(len(table), bool))

    @property
    def members(self) -> int:
        return int(self.member.sum())


@dataclass(frozen=True)
class Teaching:
    """By label, for the classes that have any."""

    lessons: dict[int | None, Lesson] = field(default_factory=dict)
    look_alikes: dict[int | None, Lesson] = field(default_factory=dict)
    """A class's entry in `lessons` is then for its other members."""
    evidence: dict[int | None, list[Evidence]] = field(default_factory=dict)


def plan_teaching(
    table: Matrix, labels: Codes, shared: list[Shared], max_rows: int, seed: int
) -> Teaching:
    most, teaching = min(_MENTOR_ROWS, max_rows), Teaching()
    for label in (small := _smallest_first(np.bincount(labels), most)):
        member, rng = labels == label, stream(derive(seed, label), "loan")
        found = fit_classifier(table, member, shared, rng)
        loan, second = _loans(table, found, shared, rng)
        lesson = _lesson(table, member, loan, most, stream(seed, "mentors", label))
        teaching.lessons[label] = _wary(lesson) if second else lesson
        if second:
            rng = stream(seed, "mentors", label)
            teaching.look_alikes[label] = _lesson(table, member, second, most, rng)
        # A judge sees only a class's first chain, so it compares with that chain's members.
        first = found.member & np.isin(found.rows, loan.rows)
        for judged, evidence in _evidence(found, labels[found.rows], label, first, small).items():
            teaching.evidence.setdefault(judged, []).append(evidence)
    return teaching


def _evidence(
    found: Classifier, labels: Codes, own: int, members: Mask, small: list[int]
) -> dict[int, Evidence]:
    """For these `members` of the classifier's `own` class, and for each large class.

    `labels` and `members` have an entry for each of its rows.
    """
    if found.people < PEOPLE_TO_STAND_ALONE:
        return {}  # a few people must stay among their lent rows, which a judge would redraw
    return {own: Evidence(found.scorer, found.odds[members])} | {
        label: Evidence(found.scorer.reversed(), -found.odds[labels == label])
        for label in np.setdiff1d(labels, small).tolist()
    }


def _loans(
    table: Matrix, found: Classifier, shared: list[Shared], rng: np.random.Generator
) -> tuple[Loan, Loan | None]:
    """A loan for each chain. If look-alikes get the second, the first is of the other members."""
    scant = found.member.sum() < SCANT_ROWS
    alike = find_look_alikes(found, table.people()) if scant else None
    if alike is None:
        return lend(found, rng), None
    apart = found.member & ~alike
    rows = found.rows[~apart]
    loan = lend(fit_classifier(table.take(rows), alike[~apart], shared, rng), rng)
    return Loan(found.rows[apart], np.ones(apart.sum())), Loan(rows[loan.rows], loan.weights)


def _lesson(table: Matrix, member: Mask, loan: Loan, most: int, rng: np.random.Generator) -> Lesson:
    others = np.setdiff1d(np.flatnonzero(~member), loan.rows, assume_unique=True)
    rows = np.append(loan.rows, np.sort(rng.permutation(others)[:most]))
    return Lesson(table.take(rows), loan.weights, member[loan.rows])


def _wary(lesson: Lesson) -> Lesson:
    """Two chains would remember more than one, so the first keeps only its surer splits.

    What the best split gains by chance grows as the logarithm of the columns to choose from.
    """
    return replace(lesson, least_gain=float(np.log(len(lesson.table.fields))))


def _smallest_first(counts: Codes, most: int) -> list[int]:
    """The smallest classes, if another has far more rows."""
    small = (counts > 0) & (counts < most) & (counts * _MENTOR_RATIO <= counts.max())
    order = np.argsort(counts, kind="stable")
    return order[small[order]][:_MOST_HELPED].tolist()
