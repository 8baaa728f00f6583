"""Weigh people alike, except where a whole group of them clearly has more rows, or fewer.

So a busy kind of customer keeps its share of the rows, but no one busy customer does.
"""

import numpy as np
from scipy.sparse import csr_array

from duosynth.engines.trees.cells import Bytes
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD

_SWEEPS = 8


def person_weights(groups: Bytes, people: Codes, mass: Floats, heaviest: float) -> Floats:
    """For rows that stand for this `mass`. Each line of `groups` is one way to part them."""
    weights = mass / np.maximum(np.bincount(people, mass) / heaviest, 1)[people]
    weights, mass = weights / weights.sum(), mass / mass.sum()
    clear = ((line, _clearly_differ(line, people, mass, weights)) for line in groups)
    lines = [(differ.cumsum() * differ)[line] for line, differ in clear if differ.any()]
    for line in lines * _SWEEPS:
        weights *= np.bincount(line, mass)[line] / np.bincount(line, weights)[line]
    # Scaled to sum to the effective number of people, which is what the penalties assume.
    return weights / (np.bincount(people, weights) ** 2).sum()


def _clearly_differ(line: Bytes, people: Codes, mass: Floats, even: Floats) -> Mask:
    """The groups whose share of the rows is not their share of the people.

    Each person raises the test's chi-square by about 1 at most, so it takes a crowd to pass.
    """
    surplus = csr_array((mass - even, (people, line)))
    shares, each = np.bincount(line, even), surplus.sum(axis=1)
    # The sum of squares of each person's surplus in a group, less that group's share of all theirs.
    chance = (
        surplus.power(2).sum(axis=0) - 2 * shares * (each @ surplus) + shares**2 * (each @ each)
    )
    least = max(CROWD, 1 + 2 * np.log(len(shares)))  # the best of many groups gains more by chance
    return surplus.sum(axis=0) ** 2 > least * chance
