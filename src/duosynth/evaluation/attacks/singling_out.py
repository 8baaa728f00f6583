"""Descriptions, read off the synthetic table, that fit exactly one real person.

A description fits one row of a small table more easily than one row of a large one, so a control
run on the smaller holdout would be biased. Each guess is therefore tried on all real rows at once.
By chance, the row that it isolates is a training row as often as training rows are common.
"""

from dataclasses import replace

import numba
import numpy as np
import pandas as pd

from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Array, Rows
from duosynth.evaluation.intervals import Rate
from duosynth.evaluation.neighbours import FARTHEST, MISSING, Space
from duosynth.tables.matrix import Codes

NOBODY, SEVERAL = -1, -2
_WIDTHS = (3, 6)
_TRIES_PER_GUESS = 8
_FEWEST_GUESSES = 100
_TILE = 1024


def single_out(trial: Trial) -> Findings:
    if not len(trial.tables.synthetic):
        return Findings()
    outcomes = {"one value": _by_one_value(trial)}
    for width in sorted({min(width, len(trial.space.positions)) for width in _WIDTHS}):
        outcomes[f"{width} conditions"] = _by_conditions(trial, width)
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


def _by_conditions(trial: Trial, width: int) -> tuple[Codes, Codes]:
    """Guesses such as "job = A, age ≥ 71, hours ≤ 12" that fit one synthetic row."""
    tables, space = trial.tables, trial.space
    most = tables.recipe.audit.attack_rows
    guesses = _conditions(trial, width, _TRIES_PER_GUESS * most)
    unique = np.flatnonzero(_fits(guesses, space, tables.synthetic) >= 0)[:most]
    guesses = guesses[unique]
    return _fits(guesses, space, tables.train), _fits(guesses, space, tables.holdout)


def _conditions(trial: Trial, width: int, count: int) -> Array:
    """Distinct guesses, each `width` times (column, lowest value, highest value)."""
    space, rng = trial.space, trial.rng("conditions", width)
    points = space.points(trial.tables.synthetic.sample(count, rng))
    columns = np.sort(rng.random((count, len(points))).argsort(axis=1)[:, :width])
    values = points[columns, rng.integers(points.shape[1], size=(count, 1))]
    ordered = np.isin(space.positions, list(space.scales))[columns] & (values != MISSING)
    upper_half = values > np.median(points, axis=1)[columns]
    low = np.where(ordered & ~upper_half, -FARTHEST, values)
    high = np.where(ordered & upper_half, FARTHEST, values)
    guesses = np.stack([columns, low, high], axis=2).astype(np.float32)
    repeated = pd.DataFrame(guesses.reshape(count, -1)).duplicated().to_numpy()
    return guesses[~repeated]


def _fits(guesses: Array, space: Space, rows: Rows) -> Codes:
    """For each guess, the place of the one row that fits it, or NOBODY, or SEVERAL."""
    found = np.full(len(guesses), NOBODY)
    for start, block in space.blocks(rows):
        _match(guesses, block, start, found)
    return found


@numba.njit(nogil=True, cache=True)
def _match(guesses: Array, block: Array, first: int, found: Codes) -> None:
    fits = np.empty(_TILE, np.int32)
    for start in range(0, block.shape[1], _TILE):
        size = min(_TILE, block.shape[1] - start)
        for guess in range(len(guesses)):
            if found[guess] != SEVERAL and _any_fit(guesses[guess], block, start, size, fits):
                for row in range(size):
                    if fits[row]:
                        found[guess] = first + start + row if found[guess] == NOBODY else SEVERAL


@numba.njit(nogil=True, inline="always")
def _any_fit(guess: Array, block: Array, start: int, size: int, fits: Array) -> bool:
    for row in range(size):
        fits[row] = 1
    for condition in range(len(guess)):
        cells = block[int(guess[condition, 0]), start : start + size]
        low, high = guess[condition, 1], guess[condition, 2]
        for row in range(size):
            fits[row] &= (cells[row] >= low) & (cells[row] <= high)
    seen = 0
    for row in range(size):
        seen |= fits[row]
    return seen != 0
