"""Copies that no distance shows: rows in other units, with cells blanked, or only partly real.

Each can fail the check on near copies. A pass seldom needs them, as their controls are noisy.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from duosynth.evaluation.attacks.reappearing import occurrences
from duosynth.evaluation.features import Array, Rows
from duosynth.evaluation.metrics import ks_distance
from duosynth.evaluation.neighbours import MISSING, Space, mid_ranks
from duosynth.tables.matrix import Codes, Floats, Mask, without_last_bits
from duosynth.tables.protection import CROWD, first_holdings

_MOVED = 0.1  # in KS distance
_PAIRED_COLUMNS = 16
_BY_CHANCE = 0.01  # the people who would hold a pair of values, were the columns unrelated


def moved_columns(rows: Rows, real: Rows, space: Space) -> list[int]:
    """The numbers and dates that lie elsewhere than real ones, as they would in other units."""
    return [at for at in space.scales if ks_distance(rows.column(at), real.column(at)) > _MOVED]


def in_real_units(rows: Rows, table: Rows, real: Rows, positions: list[int]) -> Rows:
    """These rows of `table`, with those cells replaced by real ones of that rank in the class."""
    labels, columns = rows.labels, list(rows.matrix().T)
    for label in np.intersect1d(labels, real.labels):
        own, classes = labels == label, [each.of_class(label) for each in (table, real)]
        for at in positions:
            among, theirs = (np.sort(v[~np.isnan(v)]) for v in (c.column(at) for c in classes))
            if len(among) and len(theirs):
                known = own & ~np.isnan(columns[at])
                places = mid_ranks(columns[at][known], among) * len(theirs)
                columns[at][known] = theirs[places.astype(int)]
    return replace(rows, index=np.arange(len(rows)), features=tuple(columns), classes=labels)


def distances_past_blanks(
    sides: list[Rows], train: Rows, space: Space, rng: np.random.Generator
) -> list[Array]:
    """Each row's distances to its nearest training rows, in the cells that it fills.

    Fewer cells come near more easily, so a row also takes the blanks of one from the other side.
    That one is of its class: blanks can follow the class, and the sides' class mixes can differ.
    """
    found = []
    for rows, others in (sides, sides[::-1]):
        own, theirs = space.points(rows), space.points(others) == MISSING
        blank = own == MISSING
        for label in np.intersect1d(rows.labels, others.labels):
            alike = rows.labels == label
            blank[:, alike] |= rng.choice(theirs[:, others.labels == label], alike.sum(), axis=1)
        # An infinite cell lies 1 from every row.
        distances = space.nearest(np.where(blank, np.inf, own), train, CROWD)[0]
        found.append(distances - blank.sum(axis=0)[:, None])
    return found


def share_telling_pairs(sides: list[Rows], train: Rows, positions: list[int]) -> list[Mask]:
    """The rows with two exact values that a training row has too, and that chance seldom pairs."""
    variety = {at: pd.Series(sides[1].column(at)).nunique() for at in positions}
    finest = sorted(positions, key=lambda at: -variety[at])[:_PAIRED_COLUMNS]
    columns = [_matched(np.hstack([rows.column(at) for rows in sides]), train, at) for at in finest]
    found, people = np.zeros(sum(map(len, sides)), bool), len(np.unique(train.people))
    for (a, real_a, holders_a), (b, real_b, holders_b) in combinations(columns, 2):
        telling = (holders_a * holders_b > 0) & (holders_a * holders_b < _BY_CHANCE * people)
        met = (real_a >= 0) & (real_b >= 0)
        pairs = real_a[met] * len(a) + real_b[met]
        found[telling] |= occurrences((a * len(a) + b)[telling], pairs) > 0
    return np.split(found, [len(sides[0])])


def _matched(values: Floats, train: Rows, position: int) -> tuple[Codes, Codes, Codes]:
    """Codes for the values and for the training rows, and the people who hold each value."""
    codes, distinct = pd.factorize(without_last_bits(values))
    real = pd.Index(distinct).get_indexer(without_last_bits(train.column(position)))
    held = real[real >= 0]
    held = held[first_holdings(held, train.people[real >= 0])]
    return codes, real, np.bincount(held, minlength=len(distinct) + 1)[codes]
