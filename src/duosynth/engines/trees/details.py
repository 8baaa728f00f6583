"""Learn the columns that describe a person, such as an age or an income, from people and not rows.

To trees, twenty rows with one customer's details are a pattern, and they would learn it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.engines.trees.activity import person_weights
from duosynth.engines.trees.boosting import Rows
from duosynth.engines.trees.cells import Bytes
from duosynth.tables.matrix import Codes, Floats, Matrix
from duosynth.tables.protection import CROWD, FREQUENT

_LEAST_ROWS_EACH = 1.5  # of a usual row's person
_MOST_CHANGE = 0.5  # between two of a person's rows, beside that between any two
_MOST_COMPARED = 20_000
_ROWS_EACH = 8  # enough for a detail that sometimes changes; lighter rows would round to nothing
_LEAST_STAND_INS = 2 * FREQUENT  # enough for bans to find that guests' blanks go together


@dataclass(frozen=True)
class Roll:
    """The rows that a link learns from."""

    rows: Rows | slice
    weights: Floats
    owners: Codes
    own: int
    """Those from this one on are mentors."""


class People:
    """Whose a lesson's rows are. `whole` has them all."""

    def __init__(self, whole: Roll, table: Matrix, rng: np.random.Generator) -> None:
        self._weights, self._owners, self._own = whole.weights, whole.owners, whole.own
        self._personal = np.full(len(table), table.personal)
        if table.shared is not None:
            self._personal &= ~table.shared
        self._units, self._rng = table.units(), rng
        self._trios = self._draw_trios(np.flatnonzero(self._personal[: whole.own]))

    def _draw_trios(self, rows: Rows) -> Rows:
        """Two rows of one person, and a third of anyone's. Empty if few people repeat."""
        weights, rng = self._weights[rows], self._rng
        repeats = (np.bincount(self._owners[rows], weights) ** 2).sum()
        if repeats <= _LEAST_ROWS_EACH * (weights**2).sum():
            return np.empty((3, 0), np.int64)
        rows = rng.permutation(rows)
        rows = rows[np.argsort(self._owners[rows], kind="stable")]
        at = rng.permutation(np.flatnonzero(np.diff(self._owners[rows]) == 0))[:_MOST_COMPARED]
        return np.array([rows[at], rows[at + 1], rng.choice(rows, len(at))])

    def details(self, codes: Bytes) -> list[int]:
        """The lines in which a person's rows mostly agree, and others do not."""
        one, own, anyones = (codes[:, rows] for rows in self._trios)
        changes, by_chance = (np.sum(one != other, axis=1) for other in (own, anyones))
        return np.flatnonzero(changes + CROWD < _MOST_CHANGE * by_chance).tolist()

    def roll(self, groups: Bytes) -> Roll:
        """A row for each person, or a few if their rows differ in some line of `groups`."""
        own, mentors = np.split(np.arange(len(self._owners)), [self._own])
        parts = [self._part(rows, groups) for rows in (own, mentors)]
        rows, weights = map(np.concatenate, zip(*parts, strict=True))
        owners = np.unique(self._units[rows], return_inverse=True)[1]
        return Roll(rows, weights, owners, own=len(parts[0][0]))

    def _part(self, rows: Rows, groups: Bytes) -> tuple[Rows, Floats]:
        shared, personal = (rows[self._personal[rows] == side] for side in (False, True))
        if not len(personal):
            return rows, self._weights[rows]
        merged, mass = self._merged(personal, groups)
        people = np.unique(self._owners[merged], return_inverse=True)[1]
        even = person_weights(groups[:, merged], people, mass, self._weights[rows].max())
        stand_ins, weights = self._stand_ins(shared, even.sum() / mass.sum())
        return np.append(merged, stand_ins), np.append(even, weights)

    def _stand_ins(self, rows: Rows, scale: float) -> tuple[Rows, Floats]:
        """Some rows of accounts that many share, which keep their share as so many people."""
        rows = rows[np.argsort(self._owners[rows], kind="stable")]
        worth = self._weights[rows].cumsum() * scale
        each = min(1.0, worth.max(initial=0) / _LEAST_STAND_INS) or 1.0
        steps = np.diff((worth / each).round(), prepend=0)
        return rows[steps > 0], steps[steps > 0] * each

    def _merged(self, rows: Rows, groups: Bytes) -> tuple[Rows, Floats]:
        """A few of each person's rows, no two alike, with the weight of all that they stand for."""
        shuffled = self._rng.permutation(rows)
        few = np.sort(pd.Series(shuffled).groupby(self._owners[shuffled]).head(_ROWS_EACH))
        who = kinds = self._owners[few]
        for line in groups:
            kinds = pd.factorize(kinds * 256 + line[few])[0]
        before, now = (np.bincount(self._owners[at], self._weights[at])[who] for at in (rows, few))
        mass = np.bincount(kinds, self._weights[few] * before / now).astype(float)
        return few[np.unique(kinds, return_index=True)[1]], mass
