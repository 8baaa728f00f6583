"""Lend a small class the rows of other classes that look like it.

Weighting every row by its chance of being in the class gives the class's own distribution, from
many more rows. The small class thus learns how columns go together, which a few hundred rows
cannot show, and each of its members counts for less. The chances are only estimates, though, and
their errors blur whatever sets the class apart. So a class that stands apart gets no loan, unless
it is of so few people that their averages alone would give them away.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from duosynth.engines.trees.boosting import Rows
from duosynth.engines.trees.classifier import Classifier
from duosynth.tables.matrix import Floats

PEOPLE_TO_STAND_ALONE = 100
_OWN_SHARE = 0.5
_LEAST_OVERLAP = 0.5  # of the summed chances, the share that other classes' rows must hold
_SHARPNESS = 1.3  # a cautious classifier's chances are flatter than the true ones
_LOAN_ROWS = 5_000


@dataclass(frozen=True)
class Loan:
    """The rows that a class learns from, its own among them."""

    rows: Rows
    weights: Floats


def lend(classifier: Classifier, rng: np.random.Generator) -> Loan:
    rows, member = classifier.rows, classifier.member
    chance = expit(classifier.odds) ** _SHARPNESS
    stands_apart = chance[~member].sum() < _LEAST_OVERLAP * chance.sum()
    if stands_apart and classifier.people >= PEOPLE_TO_STAND_ALONE:
        return Loan(rows[member], np.ones(member.sum()))
    weights = (1 - _OWN_SHARE) * chance * member.sum() / chance.sum() + _OWN_SHARE * member
    # Light rows are thinned at random and the survivors made heavier, which keeps the average.
    lightest = member.sum() / max(_LOAN_ROWS, 2 * member.sum())
    kept = rng.random(len(rows)) * lightest < weights
    weights = np.maximum(weights[kept], lightest)
    # Scaled to sum to the effective number of rows, which is what the penalties assume.
    return Loan(rows[kept], weights * weights.sum() / (weights**2).sum())
