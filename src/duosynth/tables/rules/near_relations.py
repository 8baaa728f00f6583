"""Sets of columns that add up in most rows, by least squares that learns to ignore the others."""

from collections.abc import Iterator

import numpy as np

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import complete_part

ROWS_FOR_A_COLUMN = 3
_MOST_FAILURES = 8
_REFITS = 10
_BULK = 0.8  # of the rows; safely fewer than must add up
_PROGRESS = 0.7
_EXACT, _RIDGE = 1e-6, 1e-12
_NEAR_A_SIGN, _OVER_NOISE = 0.2, 3
_CLOSE = 0.05  # of a column's size


def near_relations(values: Floats) -> Iterator[dict[int, int]]:
    """Guesses at columns, smallest first, that add up to zero with these signs."""
    values, usable = complete_part(values, rows_each=ROWS_FOR_A_COLUMN, spare=2 * FREQUENT)
    varied = (values != values[:1]).any(axis=0)
    values, usable = values[:, varied], usable[varied]
    if len(usable) < 2:
        return
    size = np.abs(values / len(values)).sum(axis=0)
    values = _tamed(values / size)
    failures, explained = 0, set[int]()
    for at in _likeliest_first(values).tolist():
        if at in explained:
            continue
        if signs := _signs(values, at, size):
            explained.update(signs)
            yield {int(usable[k]): signs[k] for k in sorted(signs, key=lambda k: size[k])}
        elif (failures := failures + 1) == _MOST_FAILURES:
            return


def _tamed(values: Floats) -> Floats:
    """Each row scaled to about the same pull. It adds up as before, but no wild one sways a fit."""
    values = values[values.any(axis=1)]
    for _ in range(2):
        values = values / np.linalg.norm(values, axis=1, keepdims=True)
        pull = (values @ np.linalg.inv(_gram(values)) * values).sum(axis=1)
        values = values / np.sqrt(np.abs(pull))[:, None]
    return values / np.linalg.norm(values, axis=1).mean()


def _likeliest_first(values: Floats) -> Codes:
    """The columns that the others explain well in most rows, and far worse in the rest."""
    inverse = np.linalg.inv(_gram(values))
    left = np.abs(values @ inverse / np.diagonal(inverse))
    bulk, whole = (np.quantile(each, _BULK, axis=0) for each in (left, np.abs(values)))
    # A total of mostly zeros needs no terms to be right in most rows.
    varied = np.flatnonzero(whole > 0)
    scale = whole * np.sqrt((left**2).mean(axis=0)) + _RIDGE
    return varied[np.argsort((bulk**2 / scale)[varied], kind="stable")]


def _signs(values: Floats, at: int, size: Floats) -> dict[int, int]:
    """The relation that gives this column, if its weights come close to ones and zeros."""
    weights, noise = _fitted(values, at)
    if noise > _CLOSE * np.abs(values[:, at]).mean():
        return {}
    felt = np.abs(weights * values).max(axis=0) > _OVER_NOISE * noise
    weights = weights * size[at] / size
    used = np.flatnonzero(felt & (np.abs(np.abs(weights) - 1) < _NEAR_A_SIGN))
    return {int(k): int(np.sign(weights[k])) for k in used} if len(used) > 1 else {}


def _fitted(values: Floats, at: int) -> tuple[Floats, float]:
    """Weights, with 1 for this column, under which most rows come to nothing; and how nearly."""
    trust, noise = np.ones(len(values)), np.inf
    floor, unit = _EXACT * np.abs(values[:, at]).mean(), np.arange(values.shape[1]) == at
    for _ in range(_REFITS):
        weights = np.linalg.solve(_gram(values * trust[:, None]), unit)
        left = np.abs(values @ weights / weights[at])
        before, noise = noise, max(float(np.quantile(left, _BULK)), floor)
        if noise > _PROGRESS * before:
            break
        # No row is dropped outright, as it may be one of the few in which a term is not zero.
        trust = noise / np.hypot(left, noise)
    return weights / weights[at], noise


def _gram(values: Floats) -> Floats:
    gram = values.T @ values
    return gram + np.diag(_RIDGE * np.diagonal(gram))
