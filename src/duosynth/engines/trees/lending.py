"""Lend a small class the rows of other classes that look like it.

Weighting every row by its chance of being in the class gives the class's own distribution, from
many more rows. The small class thus learns how columns go together, which a few hundred rows
cannot show, and each of its members counts for less. The chances are only estimates, though, and
their errors blur whatever sets the class apart. So a class that stands apart gets no loan, unless
it is of so few people that their averages alone would give them away.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from duosynth.core.executor import run_tasks
from duosynth.core.seeds import stream
from duosynth.engines.trees.boosting import Learner, Mask, Question, Rows
from duosynth.engines.trees.cells import Bytes, Cells, Shared
from duosynth.engines.trees.ensemble import MAX_LEAVES
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Codes, Floats, Matrix

_OWN_SHARE = 0.5
_LEAST_OVERLAP = 0.5  # of the summed chances, the share that other classes' rows must hold
_PEOPLE_TO_STAND_ALONE = 100
_SHARPNESS = 1.3  # a cautious classifier's chances are flatter than the true ones
_LOAN_ROWS = 5_000
_LENDER_ROWS = 30_000
_FOLDS = 4
_CLEAR_GAIN = 6.0  # in log-likelihood, summed over held rows
_LIMITS = Limits(leaves=8, leaf_rows=30.0, l2=5.0, least_gain=0.0, rate=0.15)


@dataclass(frozen=True)
class Loan:
    """The rows that a class learns from, its own among them."""

    rows: Rows
    weights: Floats


def lend(table: Matrix, owners: Codes, member: Mask, shared: list[Shared], seed: int) -> Loan:
    rng = stream(seed, "loan")
    lenders = rng.permutation(np.flatnonzero(~member))[:_LENDER_ROWS]
    rows = np.union1d(lenders, np.flatnonzero(member))
    member, owners, ones = member[rows], owners[rows], np.ones(len(rows))
    columns = zip(table.values[rows].T, table.fields, shared, strict=True)
    codes = np.array([Cells.learn(v, ones, owners, f, s).encode(v) for v, f, s in columns])
    unordered = [i for i, field in enumerate(table.fields) if (field.levels or 0) > 2]
    chance = _chance_of_class(codes, unordered, member, owners, rng) ** _SHARPNESS
    stands_apart = chance[~member].sum() < _LEAST_OVERLAP * chance.sum()
    if stands_apart and len(np.unique(owners[member])) >= _PEOPLE_TO_STAND_ALONE:
        return Loan(rows[member], ones[member])
    weights = (1 - _OWN_SHARE) * chance * member.sum() / chance.sum() + _OWN_SHARE * member
    # Light rows are thinned at random and the survivors made heavier, which keeps the average.
    lightest = member.sum() / max(_LOAN_ROWS, 2 * member.sum())
    kept = rng.random(len(rows)) * lightest < weights
    weights = np.maximum(weights[kept], lightest)
    # Scaled to sum to the effective number of rows, which is what the penalties assume.
    return Loan(rows[kept], weights * weights.sum() / (weights**2).sum())


def _chance_of_class(
    codes: Bytes, unordered: list[int], member: Mask, owners: Codes, rng: np.random.Generator
) -> Floats:
    """The mean over several classifiers, each stopped early on people that it did not see."""
    start = np.full(len(member), np.log(member.sum() / (~member).sum()))
    question = Question(np.arange(len(member)), member, start, np.ones(len(member)))
    fold = rng.integers(_FOLDS, size=owners.max() + 1)[owners]
    folds = (fold == number for number in range(_FOLDS))
    helds = [held for held in folds if held.any() and not held.all()]

    def odds_without(task: tuple[Mask, np.random.Generator]) -> Floats:
        return _odds(codes, unordered, question, *task)

    odds = list(run_tasks(odds_without, zip(helds, rng.spawn(len(helds)), strict=True), local=True))
    return expit(np.mean(odds or [start], axis=0))


def _odds(
    codes: Bytes, unordered: list[int], question: Question, held: Mask, rng: np.random.Generator
) -> Floats:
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
    return second.start if borne_out else first.start
