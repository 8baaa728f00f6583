"""Bring the draws that come close to an exact number onto it, with their rows still consistent.

A computed number is moved through one that it is computed from: a lever. How far is found by a
trial move, so this needs no knowledge of the rules in between.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.core.seeds import stream
from duosynth.synthesizer.ties import fields_of, part_of, tied_to
from duosynth.tables.conditions import Condition
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.rules.formula import Formula
from duosynth.tables.schema import Schema

_TRIAL_MOVE = 0.01  # of the lever's value
_RESTYLING = 0.5  # the relative move that does as much harm as the loss of a round ending


@dataclass(frozen=True)
class Nearby(Condition):
    """Stands in for `COL=NUMBER`: a draw that comes close is given the number, and so kept."""

    low: float
    high: float
    common: Floats
    """Numbers with a mass of their own, such as zero or a round price, whose rows differ."""
    kind: Numeric
    levers: tuple[str, ...]

    def is_close(self, numbers: Floats) -> Mask:
        return (numbers >= self.low) & (numbers <= self.high) & ~np.isin(numbers, self.common)

    def settled(self, cells: pd.Series) -> pd.Series:
        """For the close rows that no lever could bring all the way."""
        cell = self.kind.write(np.array([self.number], float)).iloc[0]
        close = self.is_close(self.kind.read(cells))
        return self.kind.storage.restore(cells.astype(object).mask(close, cell))


def levers_of(name: str, schema: Schema) -> set[str]:
    """The drawn numbers that give this column, or the column itself if it is one."""
    drawn, found, pending = _drawn_numbers(schema), set(), [name]
    makers = schema.makers()
    while pending:
        found.add(column := pending.pop())
        pending += set(makers[column].sources() if column in makers else ()) - found
    return {column for column in found & drawn.keys() if not drawn[column].values}


def steered(values: Floats, conditions: Iterable[Condition], schema: Schema, seed: int) -> Floats:
    """An engine's values. Sources go first, since moving one moves what is computed from it."""
    turns = {name: turn for turn, name in enumerate(schema.makers())}
    goals = [condition for condition in conditions if isinstance(condition, Nearby)]
    for goal in sorted(goals, key=lambda goal: turns.get(goal.column, -1)):
        values = _Steering(goal, schema, stream(seed, "steering", goal.column)).steered(values)
    return values


class _Steering:
    def __init__(self, goal: Nearby, schema: Schema, rng: np.random.Generator) -> None:
        self._goal, self._rng = goal, rng
        tied = tied_to([goal.column], schema)
        self._part, self._fields = part_of(schema, tied), fields_of(tied, schema)
        self._drawn = _drawn_numbers(schema)
        self._starts = {name: place.start for name, place in schema.places().items()}

    def steered(self, values: Floats) -> Floats:
        """Each close row takes the move that ends nearest, then the least."""
        cells = self._decoded(values)
        close = self._goal.is_close(self._goal.kind.read(cells[self._goal.column]))
        if not (close.any() and self._goal.levers):
            return values
        rows, cells = values[close], cells[close]
        unmoved = rows, np.abs(self._short(cells)), np.zeros(len(rows))
        tries = (self._tried(lever, rows, cells) for lever in self._goal.levers)
        moved, misses, harms = map(np.array, zip(unmoved, *tries, strict=True))
        best = np.lexsort((harms, misses), axis=0)[0]
        values = values.copy()
        values[close] = moved[best, np.arange(len(rows))]
        return values

    def _tried(
        self, lever: str, rows: Floats, cells: pd.DataFrame
    ) -> tuple[Floats, Floats, Floats]:
        """The rows as this lever moves them, by how much they then miss, and the harm done."""
        column, short = self._drawn[lever], self._short(cells)
        old = column.read(cells[lever])
        trial = column.protect(old + np.sign(short) * np.abs(old) * _TRIAL_MOVE)
        gained = short - self._short(self._decoded(self._with(lever, trial, rows)))
        with np.errstate(all="ignore"):
            move = short * (trial - old) / gained
            harm = np.abs(move / old)
        usable = harm < 1  # and so not NaN
        moved = self._with(lever, np.where(usable, old + move, old), rows)
        miss = np.abs(self._short(self._decoded(moved)))
        styles = slice(self._starts[lever] + 1, self._starts[lever] + len(column.fields()))
        harm += _RESTYLING * (moved != rows)[:, styles].any(axis=1)
        return moved, np.where(usable, miss, np.inf), harm

    def _with(self, lever: str, numbers: Floats, rows: Floats) -> Floats:
        """The lever set to these numbers, and so too any column that was drawn as its copy."""
        moved = rows.copy()
        for name, column in self._drawn.items():
            start = self._starts[name]
            copies = rows[:, start] == rows[:, self._starts[lever]]
            if copies.any():
                fields = column.encode(column.write(column.protect(numbers[copies])), self._rng)
                moved[copies, start : start + fields.shape[1]] = fields
        return moved

    def _decoded(self, values: Floats) -> pd.DataFrame:
        return self._part.decode(values[:, self._fields], self._rng)

    def _short(self, cells: pd.DataFrame) -> Floats:
        goal = self._goal
        return np.array(goal.number, float) - goal.kind.read(cells[goal.column])


def _drawn_numbers(schema: Schema) -> dict[str, Numeric]:
    """The columns whose fields start with their own, as those of a formula's target do."""
    made = {name for name, rule in schema.makers().items() if not isinstance(rule, Formula)}
    return {
        column.name: column
        for column in schema.columns
        if isinstance(column, Numeric) and column.name not in made
    }
