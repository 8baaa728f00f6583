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
from duosynth.engines.trees.classifier import PEOPLE_TO_STAND_ALONE, Classifier
from duosynth.engines.trees.planning import SCANT_ROWS
from duosynth.engines.trees.raking import raked
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import people_in

_LEAST_LOOK_ALIKES = 30
_MISSED_ODDS = -2.0  # members nearer the line are the class's own fringe, which a loan would blur
_OWN_SHARE = 0.5
_LEAST_OVERLAP = 0.5
"""Of the summed chances, the share that other classes' rows must hold. Less blurs sharp marks."""
_SHARPNESS = 1.3  # chains blur a signal, so the chances overstate it a little
_LOAN_ROWS = 5_000


@dataclass(frozen=True)
class Loan:
    """The rows that a class learns from, its own among them."""

    rows: Rows
    weights: Floats


def lend(classifier: Classifier, rng: np.random.Generator) -> Loan:
    rows, member = classifier.rows, classifier.member
    if _stands_alone(classifier):
        return Loan(rows[member], np.ones(member.sum()))
    chance = _chances(classifier.odds)
    shares = chance / chance.sum()
    # In a larger class, mending the shares costs more of the signal than it gains.
    if PEOPLE_TO_STAND_ALONE <= classifier.people < SCANT_ROWS:
        shares = raked(_capped(shares, 1 / member.sum()), classifier)
    weights = (1 - _OWN_SHARE) * shares * member.sum() + _OWN_SHARE * member
    # Light rows are thinned at random and the survivors made heavier, which keeps the average.
    lightest = member.sum() / max(_LOAN_ROWS, 2 * member.sum())
    kept = rng.random(len(rows)) * lightest < weights
    weights = np.maximum(weights[kept], lightest)
    # Scaled to sum to the effective number of rows, which is what the penalties assume.
    return Loan(rows[kept], weights * weights.sum() / (weights**2).sum())


def find_look_alikes(classifier: Classifier, owners: Codes) -> Mask | None:
    """Of the classifier's rows, the members that it takes for others when it has not seen them.

    None unless the class stands apart, and both they and the rest are enough people for a chain.
    Over a third of the class are no separate kind, but the weak end of one signal.
    """
    member = classifier.member
    missed = member & (classifier.odds < _MISSED_ODDS)
    few, rest = (people_in(at, owners[classifier.rows]) for at in (missed, member & ~missed))
    enough = _LEAST_LOOK_ALIKES <= few <= rest / 2 and rest >= PEOPLE_TO_STAND_ALONE
    return missed if enough and _stands_alone(classifier) else None


def _chances(odds: Floats) -> Floats:
    return expit(odds) ** _SHARPNESS


def _capped(shares: Floats, most: float) -> Floats:
    """No row may count for more than a member would without a loan."""
    falling = np.sort(shares)[::-1]
    # With this many rows at the cap, the factor that brings the sum back to 1.
    factors = (1 - most * np.arange(len(shares))) / falling[::-1].cumsum()[::-1]
    return np.minimum(shares * factors[np.argmax(falling * factors <= most)], most)


def _stands_alone(classifier: Classifier) -> bool:
    """Unseen odds would give a loan to classes whose strong signal it blurs."""
    chance = _chances(classifier.blunt_odds)
    apart = chance[~classifier.member].sum() < _LEAST_OVERLAP * chance.sum()
    return bool(apart and classifier.people >= PEOPLE_TO_STAND_ALONE)
