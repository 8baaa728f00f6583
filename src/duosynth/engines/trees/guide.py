"""Linear summaries of a column's parents. Trees are slow to learn a slope; a guide gives it."""

import numpy as np

from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.protection import CROWD

_PENALTIES = np.array([0.1, 3, 10, 30, 100, 300, 1_000, 10_000])
_LEVELS_USED = 12
_MOST_ROWS = 20_000
_LEAST_CORRELATION = 0.1
_REWEIGHTINGS, _DEGREES_OF_FREEDOM = 2, 2
_DOMINANT_SHARE = 0.25
LEAST_ERROR = 0.03


def basis(cells: Cells, codes: Bytes, *, unordered: bool) -> Floats:
    """A parent's terms for each code: its normal score, or flags for its commonest categories."""
    if not unordered:
        return np.pad(cells.score, (0, 256 - len(cells.score)))[:, None]
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:_LEVELS_USED]
    return np.eye(256)[:, common[counts[common] >= CROWD]]


def fit_guide(
    parents: Bytes,
    bases: list[Floats],
    target: Floats,
    usable: Mask,
    weights: Floats,
    *,
    robust: bool,
) -> tuple[Floats, Floats] | None:
    """Each parent's term for each code, and the guess for each row; None if it is no use.

    A row's own guess is made without that row, so that forks see how good it is on new rows.
    """
    rows = np.flatnonzero(usable)
    rows = rows[:: -(-len(rows) // _MOST_ROWS)] if len(rows) else rows
    if len(rows) < 6 * CROWD or not bases or np.ptp(target[rows]) == 0:
        return None
    bases = [np.hstack([np.ones((256, 1)), bases[0]]), *bases[1:]]
    design = np.hstack([terms[codes[rows]] for terms, codes in zip(bases, parents, strict=True)])
    slopes, left_out = (_robust_ridge if robust else _ridge)(design, target[rows], weights[rows])
    least = max(_LEAST_CORRELATION, 2.5 / np.sqrt(len(rows)))
    if np.ptp(left_out) == 0 or np.corrcoef(left_out, target[rows])[0, 1] < least:
        return None
    parts = np.split(slopes, np.cumsum([terms.shape[1] for terms in bases])[:-1])
    table = np.array([terms @ part for terms, part in zip(bases, parts, strict=True)])
    guess = guess_from(table, parents)
    # Among rows with the same parents it would differ only by their own values, and betray them.
    alike = np.unique(guess[rows], return_inverse=True)[1]
    guess[rows] = (np.bincount(alike, left_out) / np.bincount(alike))[alike]
    return table, guess


def outcome_profiles(parents: Bytes, bases: list[Floats], outcomes: Bytes) -> Floats | None:
    """The mean of the parents' terms over each outcome's rows."""
    if not bases:
        return None
    pairs = outcomes.astype(np.intp) * 256 + parents
    counts = (np.bincount(line, minlength=256 * 256).reshape(256, 256) for line in pairs)
    sums = np.hstack([table @ terms for table, terms in zip(counts, bases, strict=True)])
    return sums / np.bincount(outcomes, minlength=256).clip(min=1)[:, None] if sums.size else None


def guess_from(table: Floats, parents: Bytes) -> Floats:
    guess = np.zeros(parents.shape[1])
    for terms, codes in zip(table, parents, strict=False):
        guess += terms.take(codes)
    return guess


def usual_error(errors: Floats) -> float:
    """1.48 times the median error is the standard deviation, were errors normal."""
    return max(1.48 * float(np.median(np.abs(errors))), LEAST_ERROR)


def _robust_ridge(design: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """As for errors from Student's t, so that strays do not pull the line off the other rows."""
    slopes, left_out = _ridge(design, target, weights)
    # Where one value is common, as 0 often is, its small errors would make every other row a stray.
    if np.unique(target, return_counts=True)[1].max() > _DOMINANT_SHARE * len(target):
        return slopes, left_out
    for _ in range(_REWEIGHTINGS):
        errors = left_out - target
        damped = weights / (_DEGREES_OF_FREEDOM + (errors / usual_error(errors)) ** 2)
        slopes, left_out = _ridge(design, target, damped)
    return slopes, left_out


def _ridge(design: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Slopes and leave-one-out predictions, at the penalty where those are best."""
    weights = weights / weights.mean()
    spread, axes = np.linalg.eigh((design * weights[:, None]).T @ design)
    rotated = design @ axes
    shrink = 1 / (spread[:, None] + _PENALTIES)
    slopes = (rotated.T @ (weights * target))[:, None] * shrink
    leverage = np.minimum((rotated**2 * weights[:, None]) @ shrink, 0.99)
    left_out = (rotated @ slopes - leverage * target[:, None]) / (1 - leverage)
    best = (weights @ (left_out - target[:, None]) ** 2).argmin()
    return axes @ slopes[:, best], left_out[:, best]
