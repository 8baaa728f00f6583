"""Bring the draws that come close to an exact number onto it, with their rows still consistent.

A computed number is moved through one that it is computed from: a lever. How far is found by a
trial move, so this needs no knowledge of the rules in between.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.core.seeds import stream
from duosynth.synthesizer.levers import Lever
from duosynth.synthesizer.ties import fields_of, part_of, tied_to
from duosynth.tables.conditions import Condition
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.schema import Schema

_TRIAL_MOVE = 0.01  # of the lever's value
_MOVES = 2  # the second makes up for rounding in the trial
_RESTYLING = 0.5  # the relative move that does as much harm as the loss of a round ending


@dataclass(frozen=True)
class Nearby(Condition):
    """Stands in for `COL=NUMBER`: a draw that comes close is given the number, and so kept."""

    low: float
    high: float
    common: Floats
    """Numbers with a mass of their own, such as zero or a round price, whose rows differ."""
    kind: Quantity
    levers: tuple[Lever, ...]

    @property
    def cell(self) -> pd.Series:
        return self.kind.cell_of(self.number)

    def is_close(self, numbers: Floats) -> Mask:
        return (numbers >= self.low) & (numbers <= self.high) & ~np.isin(numbers, self.common)

    def settled(self, cells: pd.Series) -> pd.Series:
        """For the close rows that no lever could bring all the way."""
        close = self.is_close(self.kind.read(cells))
        return self.kind.storage.restore(cells.astype(object).mask(close, self.cell.iloc[0]))


def steered(values: Floats, conditions: Iterable[Condition], schema: Schema, seed: int) -> Floats:
    """An engine's values, changed in the rows that come close to every number that is asked for."""
    goals = [condition for condition in conditions if isinstance(condition, Nearby)]
    if not goals:
        return values
    turns = {name: turn for turn, name in enumerate(schema.makers())}
    # Sources go first, since moving one moves what is computed from it.
    goals.sort(key=lambda goal: turns.get(goal.column, -1))
    steerings = [_Steering(goal, schema, stream(seed, "steering", goal.column)) for goal in goals]
    close = np.all([steering.is_close(values) for steering in steerings], axis=0)
    if not close.any():
        return values
    values = values.copy()
    # Shares of one whole move each other, which a second turn mends.
    for steering in steerings + steerings[:-1]:
        values[close] = steering.steered(values[close])
    return values


class _Steering:
    def __init__(self, goal: Nearby, schema: Schema, rng: np.random.Generator) -> None:
        self._goal, self._rng = goal, rng
        tied = tied_to([goal.column], schema)
        self._part, self._fields = part_of(schema, tied), fields_of(tied, schema)

    def is_close(self, values: Floats) -> Mask:
        return self._goal.is_close(self._goal.kind.read(self._decoded(values)[self._goal.column]))

    def steered(self, rows: Floats) -> Floats:
        """Each row takes the move that ends nearest, and of those the least harmful."""
        cells = self._decoded(rows)
        unmoved = rows, np.abs(self._short(cells)), np.zeros(len(rows))
        tries = (self._tried(lever, rows, cells) for lever in self._goal.levers)
        moved, misses, harms = map(np.array, zip(unmoved, *tries, strict=True))
        return moved[np.lexsort((harms, misses), axis=0)[0], np.arange(len(rows))]

    def _tried(
        self, lever: Lever, rows: Floats, cells: pd.DataFrame
    ) -> tuple[Floats, Floats, Floats]:
        """The rows as this lever moves them, by how much they then miss, and the harm done."""
        column, short = lever.column, self._short(cells)
        hidden = column.name not in cells
        old = column.protect(rows[:, lever.start]) if hidden else column.read(cells[column.name])
        stride = np.maximum(np.abs(old) * _TRIAL_MOVE, column.spacing or 0) * np.sign(short)
        forth, back = column.protect(old + stride), column.protect(old - stride)
        trial = np.where(forth != old, forth, back)
        gained = short - self._short(self._decoded(lever.pulled(rows, trial, self._rng)))
        rate = np.divide(trial - old, gained, out=np.zeros(len(old)), where=gained != 0)
        new = old
        for _ in range(_MOVES):
            new = column.protect(new + np.where(old == 0, 0, np.nan_to_num(short * rate)))
            moved = lever.pulled(rows, new, self._rng)
            short = self._short(self._decoded(moved))
        restyled = (moved != rows)[:, lever.fields][:, 1:].any(axis=1)
        harm = np.abs(new - old) / np.where(old == 0, 1, np.abs(old)) + _RESTYLING * restyled
        return moved, np.abs(short), harm

    def _decoded(self, values: Floats) -> pd.DataFrame:
        return self._part.decode(values[:, self._fields], self._rng)

    def _short(self, cells: pd.DataFrame) -> Floats:
        goal = self._goal
        return goal.kind.read(goal.cell) - goal.kind.read(cells[goal.column])
