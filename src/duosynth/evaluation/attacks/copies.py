"""Synthetic rows that equal a training row, or lie far closer to one than real rows come."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from duosynth.evaluation.attacks.disguises import (
    distances_past_blanks,
    in_real_units,
    moved_columns,
    share_telling_pairs,
)
from duosynth.evaluation.attacks.reappearing import occurrences
from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Array, Rows, Tables
from duosynth.evaluation.intervals import Rate, clearly_over, curve, difference, independent_rows
from duosynth.evaluation.results import Closeness, Curve
from duosynth.tables.classes import MAX_CLASSES
from duosynth.tables.matrix import Mask, without_last_bits
from duosynth.tables.protection import CROWD

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SCARCE = 0.002
_NEAR_RATIO = 1 / 3
_CHANCE_NEAR = 0.01


def fingerprints(rows: Rows, positions: list[int]) -> Array:
    """One 64-bit number for each row, from its label and all columns but the identifiers."""
    prints = pd.util.hash_array(rows.labels)
    for position in positions:
        cells = np.nan_to_num(without_last_bits(rows.column(position)), nan=np.inf)
        prints = pd.util.hash_array(prints * _MIXER + cells.view(np.uint64))
    return prints


@dataclass(frozen=True)
class Twins:
    """How often a real row equals a training row by chance, measured in two ways."""

    holdout: Rate
    train: Rate

    @classmethod
    def count(cls, tables: Tables, like: Rows) -> Self:
        train, holdout = (fingerprints(t, tables.columns) for t in (tables.train, tables.holdout))
        return cls(
            _in_class_mix(like, occurrences(holdout, train) > 0, tables.holdout),
            _in_class_mix(like, occurrences(train, train) > 1, tables.train),
        )

    @property
    def overlapping(self) -> bool:
        return clearly_over(self.holdout, self.train)

    @property
    def chance(self) -> Rate:
        if self.overlapping:
            return self.train
        if self.train.share <= max(self.holdout.share, _SCARCE):
            # The training rows repeat no more often, so they firm up a small holdout's figure.
            return replace(self.holdout, rows=self.holdout.rows + self.train.rows)
        return self.holdout


def _in_class_mix(like: Rows, hits: Mask, rows: Rows) -> Rate:
    """The share of hits if the rows had another table's class mix, as twins vary by class."""
    wanted, have = (np.bincount(t.labels + 1, minlength=MAX_CLASSES + 1) for t in (like, rows))
    weights = (wanted / np.maximum(have, 1))[rows.labels + 1]
    if not weights.any():
        weights = np.ones(len(rows))
    worth = weights.sum() ** 2 / (weights**2).sum()
    # A customer who is alike by chance is so in many rows. No hit at all shows nothing of that.
    if (counted := hits & (weights > 0)).any():
        worth *= independent_rows(counted, rows.people) / len(rows)
    return Rate(np.average(hits, weights=weights), worth)


def _second_try(
    name: str, attack: Rate, like: Rows, hits: Mask, holdout: Rows, limit: float
) -> Contest:
    """It need not clear the limit, unless rows show a leak: few customers must earn no pass."""
    by_row = _in_class_mix(like, hits, replace(holdout, owners=None))
    suspect = attack.share - by_row.share > limit and clearly_over(attack, by_row)
    return Contest(name, attack, _in_class_mix(like, hits, holdout), difference, must_clear=suspect)


def find_copies(trial: Trial) -> Findings:
    """Counts every row, from both ends: a large table can hide many copies in a small share."""
    tables = trial.tables
    synthetic, train, holdout = (
        fingerprints(rows, tables.columns)
        for rows in (tables.synthetic, tables.train, tables.holdout)
    )
    if not len(synthetic):
        return Findings()
    copies = Rate.of(occurrences(synthetic, train) > 0)
    chance = Twins.count(tables, like=tables.synthetic).chance
    evidence = [Contest("synthetic rows that are copies", copies, chance, difference, census=True)]
    if len(synthetic) > len(train):
        copied, met = (occurrences(real, synthetic) > 0 for real in (train, holdout))
        name, limit = "training rows that were copied", tables.recipe.limits.copies
        evidence.append(
            _second_try(name, Rate.of(copied), tables.train, met, tables.holdout, limit)
        )
    return Findings(tuple(evidence))


def find_near_copies(trial: Trial) -> Findings:
    """A near copy is much closer to one training row than to the crowd around that row."""
    most, rng = 2 * trial.tables.recipe.audit.attack_rows, trial.rng("near copies")
    tables = trial.tables.synthetic, trial.tables.holdout
    sides = [rows.sample(most, rng) for rows in tables]
    if not len(sides[0]):
        return Findings()
    distances = _distances(trial, sides)
    hits = {"are near copies": _too_near(distances)}
    real = trial.tables.train.sample(most, rng)
    if moved := moved_columns(sides[0], real, trial.space):
        restored = [
            in_real_units(*each, trial.tables.train, moved)
            for each in zip(sides, tables, strict=True)
        ]
        hits["are near copies in other units"] = _too_near(_distances(trial, restored))
    if np.isnan(sides[0].matrix(trial.space.positions)).any():
        filled = distances_past_blanks(sides, trial.whole.train, trial.space, rng)
        hits["are near copies but for blank cells"] = _too_near(filled)
    pairs = share_telling_pairs(sides, trial.whole.train, trial.tables.columns)
    hits["share two uncommon values with a training row"] = pairs
    limit = trial.tables.recipe.limits.near_copies
    plain, *disguised = (
        _second_try(f"synthetic rows that {name}", Rate.of(made), sides[0], held, sides[1], limit)
        for name, (made, held) in hits.items()
    )
    return Findings((replace(plain, must_clear=True), *disguised), (_closeness(trial, distances),))


def _distances(trial: Trial, sides: list[Rows]) -> list[Array]:
    space = trial.space
    return [space.nearest(space.points(rows), trial.whole.train, CROWD)[0] for rows in sides]


def _too_near(distances: list[Array]) -> list[Mask]:
    """Of the synthetic rows, and of the held-out ones."""
    synthetic, holdout = map(_isolation, distances)
    # On coarse tables real rows often come close, so the bar drops until few of them pass it.
    bar = np.quantile(np.r_[holdout[holdout > 0], 1], _CHANCE_NEAR, method="lower")
    return [side < min(bar, _NEAR_RATIO) for side in (synthetic, holdout)]


def _closeness(trial: Trial, distances: list[Array]) -> Closeness:
    nearest = [found[:, 0] / len(trial.space.positions) for found in distances]
    reach = np.linspace(0, max(np.quantile(found, 0.98) for found in nearest), 60)
    synthetic, holdout = (_cumulative(found, reach) for found in nearest)
    return Closeness(scope=trial.scope, synthetic=synthetic, holdout=holdout)


def _isolation(distances: Array) -> Array:
    """The nearest distance over the farthest. A row equal to a whole crowd is near nobody."""
    nearest, crowd = distances[:, 0], distances[:, -1]
    return np.divide(nearest, crowd, out=np.ones_like(nearest), where=crowd > 0)


def _cumulative(distances: Array, reach: Array) -> Curve:
    return curve(reach, np.searchsorted(np.sort(distances), reach, side="right") / len(distances))
