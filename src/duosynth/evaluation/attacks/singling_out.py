"""Descriptions, read off the synthetic table, that fit exactly one real person.

A description fits one row of a small table more easily than one row of a large one, so a control
run on the smaller holdout would be biased. Each guess is therefore tried on all real rows at once.
By chance, the row that it isolates is a training row as often as training rows are common.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from duosynth.core.compiling import compiled
from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Array, Rows
from duosynth.evaluation.intervals import Rate
from duosynth.evaluation.neighbours import FARTHEST, MISSING, Space
from duosynth.tables.matrix import Codes

NOBODY, SEVERAL = -1, -2
_WIDTHS = (2, 3, 3, 4, 4, 5, 6, 8, 11, 16)
_FEWEST_GUESSES = 100
_TILE = 1024


def single_out(trial: Trial) -> Findings:
    if not len(trial.tables.synthetic):
        return Findings()
    outcomes = {"one value": _by_one_value(trial), "several conditions": _by_conditions(trial)}
    return Findings(tuple(_contest(trial, name, *found) for name, found in outcomes.items()))


def _contest(trial: Trial, name: str, in_train: Codes, in_holdout: Codes) -> Contest:
    train, holdout = trial.tables.train, trial.tables.holdout
    # An attacker who finds few guesses to make has failed at the rest.
    guesses = max(len(in_train), _FEWEST_GUESSES)

    def success(rows: Rows, found: Codes, elsewhere: Codes) -> Rate:
        people = rows.people[found[(found >= 0) & (elsewhere == NOBODY)]]
        repeats = np.unique(people, return_counts=True)[1]
        redundancy = (repeats**2).sum() / len(people) if len(people) else 1
        return Rate(len(people) / guesses, guesses / redundancy)

    control = replace(success(holdout, in_holdout, in_train), scale=len(train) / len(holdout))
    return Contest(name, success(train, in_train, in_holdout), control)


def _by_one_value(trial: Trial) -> tuple[Codes, Codes]:
    """Guesses of the form "the row whose column is v", where one synthetic row holds v."""
    tables, rng = trial.tables, trial.rng("one value")
    most = tables.recipe.audit.attack_rows
    in_train, in_holdout, priority = [], [], []
    for position in trial.space.positions:
        values = pd.Series(tables.synthetic.column(position)).drop_duplicates(keep=False).dropna()
        lots = rng.random(len(values))
        drawn = np.argsort(lots)[:most]
        guesses = pd.Index(values.to_numpy()[drawn])
        in_train.append(_holder(guesses, tables.train.column(position)))
        in_holdout.append(_holder(guesses, tables.holdout.column(position)))
        priority.append(lots[drawn])
    chosen = np.argsort(np.concatenate(priority))[:most]
    return np.concatenate(in_train)[chosen], np.concatenate(in_holdout)[chosen]


def _holder(guesses: pd.Index, column: Array) -> Codes:
    places = guesses.get_indexer(column)
    rows = np.flatnonzero(places >= 0)
    holder = np.full(len(guesses), NOBODY)
    holder[places[rows]] = rows
    return np.where(np.bincount(places[rows], minlength=len(guesses)) > 1, SEVERAL, holder)


def _by_conditions(trial: Trial) -> tuple[Codes, Codes]:
    """Guesses such as "job = A, age ≥ 71, hours ≤ 12", made longer until they fit one row."""
    tables, space, rng = trial.tables, trial.space, trial.rng("conditions")
    points = space.points(tables.synthetic.sample(2 * tables.recipe.audit.attack_rows, rng))
    medians = np.median(points, axis=1)
    in_train, in_holdout = [], []
    for width in _WIDTHS:
        guesses = _describe(points, medians, space, width, rng)
        unique = _fits(guesses, space, tables.synthetic) >= 0
        in_train.append(_fits(guesses[unique], space, tables.train))
        in_holdout.append(_fits(guesses[unique], space, tables.holdout))
        points = points[:, ~unique]
    return np.concatenate(in_train), np.concatenate(in_holdout)


def _describe(
    points: Array, medians: Array, space: Space, width: int, rng: np.random.Generator
) -> Array:
    """For each point, `width` random conditions that it meets, as (column, lowest, highest)."""
    columns = rng.random(points.T.shape).argsort(axis=1)[:, :width]
    values = np.take_along_axis(points.T, columns, axis=1)
    ordered = np.isin(space.positions, list(space.scales))[columns] & (values != MISSING)
    upper_half = values > medians[columns]
    low = np.where(ordered & ~upper_half, -FARTHEST, values)
    high = np.where(ordered & upper_half, FARTHEST, values)
    return np.stack([columns, low, high], axis=2).astype(np.float32, order="C")


def _fits(guesses: Array, space: Space, rows: Rows) -> Codes:
    """For each guess, the place of the one row that fits it, or NOBODY, or SEVERAL."""
    found = np.full(len(guesses), NOBODY)
    columns, fits = guesses[:, :, 0].astype(np.int64), np.empty(_TILE, np.int32)
    for first, block in space.blocks(rows):
        for start in range(0, block.shape[1], _TILE):
            tile = block[:, start : start + _TILE].copy()
            _match(columns, guesses, tile, fits, first + start, found)
    return found


@compiled()
def _match(
    columns: Codes, guesses: Array, tile: Array, fits: Array, first: int, found: Codes
) -> None:
    size = tile.shape[1]
    for g in range(columns.shape[0]):
        alive = found[g] != SEVERAL
        for row in range(size if alive else 0):
            fits[row] = 1
        for i in range(columns.shape[1]):
            if alive:
                column, low, high, alive = columns[g, i], guesses[g, i, 1], guesses[g, i, 2], False
                for row in range(size):
                    fits[row] &= (tile[column, row] >= low) & (tile[column, row] <= high)
                    alive |= fits[row] != 0
        for row in range(size if alive else 0):
            if fits[row]:
                found[g] = first + row if found[g] == NOBODY else SEVERAL
