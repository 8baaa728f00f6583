"""How busy keys are in a whole table, judged from a uniform sample of its large classes.

In a twentieth of the rows, a customer with twenty usually shows once or not at all. How many keys
show once, twice and so on tells how many rows such keys have, and how many keys never showed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax, xlog1py

from duosynth.tables.matrix import Floats, Mask

_ALIKE_SHARES, _NEARLY_ALL = 3, 0.95
_SIZE_RATIO = 1.03
_ROUNDS = 2_000  # the likelihood is nearly flat between keys of one row and of a few


class Cohorts(NamedTuple):
    keys: Floats
    rows_each: Floats
    """A key's, with a line for each class."""


def in_whole_table(seen: Cohorts, totals: Floats) -> Cohorts:
    """`totals` are each class's rows that have a key."""
    rows = seen.rows_each @ seen.keys
    shares = np.where(rows > 0, rows / totals.clip(1), 1)
    while shares.min() < _NEARLY_ALL:  # classes of about one share at a time, the sparsest first
        sampled = shares < min(_ALIKE_SHARES * shares.min(), _NEARLY_ALL)
        known = seen.rows_each[~sampled].any(axis=0)
        groups = [Cohorts(seen.keys[at], seen.rows_each[:, at]) for at in (known, ~known)]
        parts = [p for g in groups if len(g.keys) for p in _grown(g, sampled, shares, totals)]
        keys, rows_each = map(np.hstack, zip(*parts, strict=True))
        seen, shares = (
            Cohorts(keys[keys > 0.5], rows_each[:, keys > 0.5]),
            np.where(sampled, 1, shares),
        )
    return seen


def _grown(seen: Cohorts, sampled: Mask, shares: Floats, totals: Floats) -> Iterator[Cohorts]:
    """Each cohort's keys that have no further row, then its other keys, then the unseen ones.

    Keys that another class makes known cannot be unseen.
    """
    shown, kept = seen.rows_each * sampled[:, None], seen.rows_each * ~sampled[:, None]
    usual = totals * sampled / totals[sampled].sum()
    sizes, chances, unseen = _sizes(seen.keys, shown.sum(axis=0), usual @ shares, not kept.any())
    mix = usual[:, None] + shown / shares[:, None]
    mix /= mix.sum(axis=0)
    fewest, more = chances[:, 0], chances[:, 1:].sum(axis=1)
    yield Cohorts(seen.keys * fewest, kept + mix * sizes[0])
    yield Cohorts(seen.keys * more, kept + mix * (chances[:, 1:] @ sizes[1:]) / more.clip(1e-12))
    yield Cohorts(unseen, np.outer(usual, sizes))


def _sizes(
    keys: Floats, shown: Floats, share: float, may_hide: bool
) -> tuple[Floats, Floats, Floats]:
    """The rows that a key may have; each cohort's chance of each; and the unseen keys with each."""
    counts, at = np.unique(np.rint(shown), return_inverse=True)
    steps = np.arange(np.log(2 * (counts[-1] + 3) / share), step=np.log(_SIZE_RATIO))
    sizes = np.union1d(np.rint(np.exp(steps)), [int(may_hide)])
    showing = 1 - may_hide * (1 - share) ** sizes
    fits = softmax(_log_binomial(counts[:, None], sizes, share) - np.log(showing), axis=1)
    # Few rows can hardly be told from fewer, and keys with the fewest are usually the commonest.
    mixture, weights = 1 / (1 + np.arange(len(sizes))), np.bincount(at, keys) / keys.sum()
    for _ in range(_ROUNDS):  # expectation-maximisation
        mixture *= (weights / (fits @ mixture)) @ fits
    chances = fits * mixture / (fits @ mixture)[:, None]
    return sizes, chances[at], keys.sum() * mixture * (1 / showing - 1)


def _log_binomial(hits: Floats, tries: Floats, chance: float) -> Floats:
    """Up to a term in `hits` alone."""
    misses = tries - hits
    ways = gammaln(tries + 1) - gammaln(misses.clip(0) + 1)
    return np.where(misses >= 0, ways + xlog1py(misses, -chance), -np.inf)
