"""Whether a column can bear being computed. It then has no shape but what its sources give it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.rules.base import Columns, numbers, quantity
from duosynth.tables.rules.leads import Lead, Values, telling
from duosynth.tables.rules.solving import MOST_SCATTER
from duosynth.tables.rules.working import worked_out

_MOST_ROWS_LOST = 0.1
_MOST_HABITS_LOST = 0.02
_NEAR_ENOUGH = 1e-3
_JOSTLE = 0.02
_SURE = 4  # standard errors


@dataclass(frozen=True)
class Trial:
    """A table's rows, on which to try computing a column."""

    frame: pd.DataFrame
    columns: Columns
    values: Values
    classes: list[Codes]
    """Some rows of each class. A price point of the frauds would not show among all rows."""
    rng: np.random.Generator

    def scatter(self, lead: Lead) -> float:
        """How many times wider the target would spread, were its two sources drawn apart.

        No engine holds two balances so close together that their difference is a lifelike amount.
        """
        wanted, a, b = (self.values[name][lead.rows] for name in lead.names)
        loose = worked_out(lead.working.form, a, np.roll(b, 1))
        real, apart = (np.ptp(np.quantile(line, [0.05, 0.95])) for line in (wanted, loose))
        return float(apart / real) if real else np.inf

    def share_given(self, lead: Lead) -> float:
        """With the rows that took no arithmetic, such as those in the home currency."""
        return float(lead.working.gives(quantity(self.columns, lead.target), self.values).mean())

    def bears(self, lead: Lead, trio: list[Lead]) -> bool:
        """`trio` holds every lead on the same three columns."""
        return (
            self.scatter(lead) < MOST_SCATTER
            and self._keeps_leads(lead, trio)
            and all(self._keeps_habits(lead, rows) for rows in self.classes)
        )

    def _keeps_leads(self, lead: Lead, trio: list[Lead]) -> bool:
        """A limit computed from a share, then rounded to 500, no longer gives that share."""
        real = {name: self.values[name][lead.rows] for name in lead.names}
        made = self._computed(lead, real)
        return all(self._held(o, real) - self._held(o, made) <= _MOST_ROWS_LOST for o in trio)

    def _held(self, lead: Lead, values: Values) -> float:
        near = np.isclose(lead.working.result(values), values[lead.target], rtol=_NEAR_ENOUGH)
        return float(
            (near | lead.working.gives(quantity(self.columns, lead.target), values)).mean()
        )

    def _keeps_habits(self, lead: Lead, rows: Codes) -> bool:
        """Whether the target's price points and round endings come back."""
        column = quantity(self.columns, lead.target)
        values = {n: numbers(self.columns[n], self.frame[n].take(rows)) for n in lead.names}
        followed = telling(column, lead.working, values)
        values = {name: line[followed] for name, line in values.items()}
        real, made = values[lead.target], self._computed(lead, values)[lead.target]
        lost = max(_lost(real, made), _lost(_endings(column, real), _endings(column, made)))
        return lost <= _MOST_HABITS_LOST * len(rows)

    def _computed(self, lead: Lead, real: Values) -> Values:
        """The rows as an engine might give them, with sources that are only nearly right."""
        drawn = {name: jostled(real[name], self.rng) for name in lead.names[1:]}
        result = lead.working.drawn(drawn, self.rng)
        return drawn | {lead.target: quantity(self.columns, lead.target).snap(result)}


def jostled(line: Floats, rng: np.random.Generator) -> Floats:
    """The same numbers, each moved to a row that held one of about its size."""
    order = np.argsort(line, kind="stable")
    places = np.arange(len(line)) + rng.normal(0, _JOSTLE * len(line), len(line))
    moved = np.empty_like(line)
    moved[order] = line[order][np.argsort(places)]
    return moved


def _endings(column: Quantity, line: Floats) -> Floats:
    return np.rint(line / column.spacing) % 100 if column.spacing else line


def _lost(real: Floats, made: Floats) -> int:
    """The rows missing from values that are clearly commoner in `real`."""
    values, codes = np.unique(np.concatenate([real, made]), return_inverse=True)
    wanted, got = (np.bincount(part, minlength=len(values)) for part in np.split(codes, 2))
    missing = wanted - got
    return int(missing[missing > _SURE * np.sqrt(wanted + got)].sum())
