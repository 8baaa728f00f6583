"""An exact number in a column of many, which draws would hardly ever hit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from duosynth.core.seeds import derive
from duosynth.synthesizer.drawing import batch_rows
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.quotas import apportion
from duosynth.synthesizer.screening import draw
from duosynth.synthesizer.steering import Nearby, levers_of
from duosynth.tables.conditions import Condition
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes, Floats

_SHARE_EACH_SIDE = 0.005
_COMMON_SHARE = 0.001
_SEVERAL = 4


def within_reach(
    model: Model, conditions: Sequence[Condition], mix: Codes, seed: int
) -> tuple[Condition, ...]:
    named = [condition.column for condition in conditions]
    pinned = {condition.column for condition in conditions if condition.operator == "="}
    return tuple(
        _reachable(model, c, pinned - {c.column}, mix, seed) if named.count(c.column) == 1 else c
        for c in conditions
    )


def _reachable(
    model: Model, condition: Condition, pinned: set[str], mix: Codes, seed: int
) -> Condition:
    """The condition itself, unless it asks for a rare number that lies among many others."""
    name, number, table = condition.column, condition.number, model.description
    column = table.codec.column(name)
    if condition.operator != "=" or number is None or not isinstance(column, Numeric):
        return condition
    levers = tuple(sorted(levers_of(name, table.codec) - pinned))
    maker = table.codec.makers().get(name)
    strict = maker is not None and not maker.bends
    coded = table.preparation is not None and name in table.preparation.keys
    if (strict and not levers) or coded or column.values or column.storage.holds != "numbers":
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
        return Nearby(condition.text, name, "=", condition.value, *window, column, levers)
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
