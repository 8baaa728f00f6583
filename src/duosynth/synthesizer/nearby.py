"""An exact number in a column of many, which draws would hardly ever hit."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from duosynth.core.seeds import derive
from duosynth.synthesizer.drawing import batch_rows
from duosynth.synthesizer.levers import levers_of
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.quotas import apportion
from duosynth.synthesizer.screening import draw
from duosynth.synthesizer.steering import Nearby
from duosynth.tables.conditions import Condition
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.time_numbers import TICKS
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes, Floats

_SHARE_EACH_SIDE = 0.005
_COMMON_SHARE = 0.001
_SEVERAL = 4
_BEARABLE_DRAWS = 5_000  # for each row
_LEAST_STEERED = 0.9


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
    if condition.operator != "=" or number is None or not isinstance(column, Quantity):
        return condition
    coded = table.preparation is not None and name in table.preparation.keys
    if coded or not _has_many_numbers(column) or not column.allows(number):
        return condition
    cell = column.cell_of(number)
    trials = [
        draw(model, label, rows, derive(seed, "nearby", label), [name])
        for label, rows in enumerate(apportion(batch_rows(model), mix.tolist()))
    ]
    drawn = np.concatenate([column.read(trial.shown[name]) for trial in trials])
    window = neighbourhood(drawn, column.read(cell)[0])
    if not (window and condition.test(column.comparable(cell)).all()):
        return condition
    levers = levers_of(name, table.codec, np.vstack([trial.values for trial in trials]), pinned)
    nearby = Nearby(condition.text, name, "=", condition.value, *window, column, tuple(levers))
    maker = table.codec.makers().get(name)
    if maker is None or maker.bends:
        return nearby
    needed = bool(pinned) or _is_seldom_hit(nearby, drawn)
    return nearby if needed and _steers_each_class(model, nearby, mix, seed) else condition


def _has_many_numbers(column: Quantity) -> bool:
    """Whether it is written in digits, and keeps to no list."""
    storage = column.storage
    if isinstance(column, TimestampColumn):
        return storage.time_unit in TICKS and not column.numbered
    in_digits = storage.holds == "numbers" or bool(storage.time_unit)
    return in_digits and isinstance(column, Numeric) and not column.values


def _is_seldom_hit(goal: Nearby, drawn: Floats) -> bool:
    """Otherwise it is better to wait for hits, in which no column has been moved."""
    step = goal.kind.spacing or 0
    return bool(goal.is_close(drawn).mean() * step * _BEARABLE_DRAWS < goal.high - goal.low)


def _steers_each_class(model: Model, goal: Nearby, mix: Codes, seed: int) -> bool:
    """A close draw that cannot be steered is dropped, and dropping many would skew the sample."""
    wanted = goal.kind.read(goal.cell)[0]
    for label in np.flatnonzero(mix).tolist():
        trial = partial(draw, model, label, batch_rows(model), derive(seed, "steer"), [goal.column])
        free, steered = (goal.kind.read(trial(goals).shown[goal.column]) for goals in ([], [goal]))
        if np.sum(steered == wanted) < _LEAST_STEERED * goal.is_close(free).sum():
            return False
    return True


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
