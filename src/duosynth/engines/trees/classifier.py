"""Tell a small class from the rest. Lending and the judge both rest on this; no file holds it."""

from dataclasses import dataclass, replace

import numpy as np

from duosynth.core.executor import run_tasks
from duosynth.engines.trees.boosting import Learner, Question, Rows
from duosynth.engines.trees.cells import Bytes, Cells, Shared, encode_rows
from duosynth.engines.trees.ensemble import MAX_LEAVES, Ensemble
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Codes, Floats, Mask, Matrix, unordered_fields
from duosynth.tables.protection import people_in

_OTHER_ROWS = 30_000
_FOLDS = 4
_CLEAR_GAIN = 6.0  # in log-likelihood, summed over held rows
_LIMITS = Limits(leaves=8, leaf_rows=30.0, l2=5.0, least_gain=0.0, rate=0.15)


@dataclass(frozen=True)
class Classifier:
    """The mean of several fits, each stopped early on people that it did not see."""

    cells: list[Cells]
    trees: Ensemble
    """What they add to the log-odds of the class."""
    rows: Rows
    """The class's, and a sample of the others. The arrays below have an entry for each."""
    member: Mask
    odds: Floats
    """The log-odds of the class."""
    start: float
    """The log-odds before any tree."""
    unseen: Floats
    """What the trees of the one fit that did not see the row add."""
    people: int
    """In the class."""


@dataclass(frozen=True)
class Evidence:
    """Trees whose score rises with a row's likeness to one class."""

    cells: list[Cells]
    trees: Ensemble
    real: Floats
    """The scores of the class's own rows, each by trees that did not see it."""

    def score(self, values: Floats) -> Floats:
        return self.trees.score(encode_rows(self.cells, values))


def fit_classifier(
    table: Matrix, member: Mask, shared: list[Shared], rng: np.random.Generator
) -> Classifier:
    others = rng.permutation(np.flatnonzero(~member))[:_OTHER_ROWS]
    rows = np.union1d(others, np.flatnonzero(member))
    member, owners, ones = member[rows], table.people()[rows], np.ones(len(rows))
    columns = zip((values := table.values[rows]).T, table.fields, shared, strict=True)
    cells = [Cells.learn(line, ones, owners, field, known) for line, field, known in columns]
    codes = encode_rows(cells, values)
    start = float(np.log(member.sum() / (~member).sum()))
    question = Question(np.arange(len(rows)), member, start * ones, ones)

    def fit_without(task: tuple[Mask, np.random.Generator]) -> Ensemble:
        return _fit(codes, unordered_fields(table.fields), question, *task)

    helds = _folds(owners, rng)
    fits = list(run_tasks(fit_without, zip(helds, rng.spawn(len(helds)), strict=True), local=True))
    odds, unseen = start * ones, np.zeros(len(rows))
    for held, fit in zip(helds, fits, strict=True):
        added = fit.score(codes)
        odds, unseen[held] = odds + added / len(fits), added[held]
    trees = Ensemble.joined([fit.scaled(1 / len(fits)) for fit in fits])
    people = people_in(member, owners)
    return Classifier(cells, trees, rows, member, odds, start, unseen, people)


def _folds(owners: Codes, rng: np.random.Generator) -> list[Mask]:
    fold = rng.integers(_FOLDS, size=owners.max() + 1)[owners]
    folds = (fold == number for number in range(_FOLDS))
    return [held for held in folds if held.any() and not held.all()]


def _fit(
    codes: Bytes, unordered: list[int], question: Question, held: Mask, rng: np.random.Generator
) -> Ensemble:
    """Small trees find a weak signal best, but miss one that takes several columns at once.

    Large trees then look for that, and count only if the `held` rows clearly bear them out.
    """
    cautious = Learner(codes, unordered, rng, halved=True)
    small, _ = cautious.fit_until_stale(question, held, _LIMITS, most=200, patience=10)
    first = replace(question, start=question.start + small.score(codes))
    roomy, thorough = _LIMITS._replace(leaves=MAX_LEAVES), Learner(codes, unordered, rng)
    large, _ = thorough.fit_until_stale(first, held, roomy, most=50, patience=3)
    second = replace(first, start=first.start + large.score(codes))
    borne_out = first.part(held).loss() - second.part(held).loss() > _CLEAR_GAIN
    return Ensemble.joined([small, large]) if borne_out else small
