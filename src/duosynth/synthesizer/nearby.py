"""An exact number in a column of many, which draws would hardly ever hit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.core.seeds import derive
from duosynth.synthesizer.drawing import batch_rows
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.quotas import apportion
from duosynth.synthesizer.screening import draw
from duosynth.tables.conditions import Condition
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes, Floats

_SHARE_EACH_SIDE = 0.005
_COMMON_SHARE = 0.001
_SEVERAL = 4


@dataclass(frozen=True)
class Nearby(Condition):
    """Stands in for `COL=NUMBER`: a draw that comes close is given the number, and so kept."""

    low: float
    high: float
    common: Floats
    """Numbers with a mass of their own, such as zero or a round price, whose rows differ."""
    kind: Numeric

    def settled(self, cells: pd.Series) -> pd.Series:
        numbers = self.kind.read(cells)
        close = (numbers >= self.low) & (numbers <= self.high) & ~np.isin(numbers, self.common)
        cell = self.kind.write(np.array([self.number], float)).iloc[0]
        return self.kind.storage.restore(cells.astype(object).mask(close, cell))


def within_reach(model: Model, condition: Condition, mix: Codes, seed: int) -> Condition:
    """The condition itself, unless it asks for a rare number that lies among many others."""
    name, number, table = condition.column, condition.number, model.description
    column = table.codec.column(name)
    if condition.operator != "=" or number is None or not isinstance(column, Numeric):
        return condition
    # A cell that a strict rule makes cannot change alone, and a label-encoded one holds a code.
    fixed = {rule.target for rule in table.codec.rules if rule.replaces and not rule.bends}
    fixed.update(table.preparation.keys if table.preparation else ())
    if name in fixed or column.values or column.storage.holds != "numbers":
        return condition
    if not column.allows(number):
        return condition
    cell = column.write(np.array([number], float))
    drawn = [
        column.read(draw(model, label, rows, derive(seed, "nearby", label), [name]).shown[name])
        for label, rows in enumerate(apportion(batch_rows(model), mix.tolist()))
    ]
    window = neighbourhood(np.concatenate(drawn), column.read(cell)[0])
    if window and condition.test(column.comparable(cell)).all():
        return Nearby(condition.text, name, "=", condition.value, *window, column)
    return condition


def neighbourhood(drawn: Floats, number: float) -> tuple[float, float, Floats] | None:
    """As many draws on each side of the number. None if it is common, or lies in a gap."""
    values, counts = np.unique(drawn[~np.isnan(drawn)], return_counts=True)
    usual = pd.Series(counts).rolling(21, center=True, min_periods=1).median().to_numpy()
    common = values[counts >= np.minimum(_SEVERAL * usual, max(_COMMON_SHARE * len(drawn), 2))]
    scattered = np.sort(drawn[~np.isin(drawn, common)])
    below, above = scattered[scattered < number], scattered[scattered > number]
    reach = min(int(_SHARE_EACH_SIDE * len(drawn)), len(below), len(above))
    if number in common or reach < _SEVERAL:
        return None
    low, high = below[-reach], above[reach - 1]
    if above[0] - below[-1] > (high - low) / 2:
        return None
    return low, high, common
