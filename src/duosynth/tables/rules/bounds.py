"""What the recipe says of a column's values, which a rule that was merely found may not undo."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from duosynth.recipe.columns import ColumnOptions
from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.detect import declared_columns
from duosynth.tables.kinds.quantity import Quantity, declared_bounds
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.rules.base import Columns, Rule, quantity
from duosynth.tables.rules.order import Gap, Order

_NEARLY = 0.1  # of a column's span


class DeclaredBounds:
    def __init__(self, columns: Columns, recipe: Recipe) -> None:
        self._columns, self._declared = columns, declared_columns(recipe, columns)

    def uncomputable(self, frame: pd.DataFrame) -> frozenset[str]:
        """The columns whose real values the recipe may overrule, so that no rule can give them."""
        return frozenset(
            name
            for name, options in self._declared.items()
            if options.limits_values()
            or (options.missing is False and self._has_blanks(frame[name]))
        )

    def _has_blanks(self, cells: pd.Series) -> bool:
        column = self._columns[str(cells.name)]
        return bool(column.blanks(cells).any()) if isinstance(column, Quantity) else cells.hasnans

    def allows(self, name: str, value: float) -> bool:
        return value <= self._bounds(name)[1]

    def least(self, name: str) -> float:
        return self._bounds(name)[0]

    def making_room(self, rules: Sequence[Rule]) -> Columns:
        """The columns, narrowed so that no order pushes its target past a declared bound."""
        columns = self._widened(rules)
        orders = [rule for rule in reversed(rules) if isinstance(rule, Order) and rule.pushes]
        limits = {name: list(self._bounds(name)) for rule in orders for name in rule.names()}
        for rule in orders:
            if isinstance(rule, Gap) and len(rule.gap.values) == 1:
                columns[rule.other] = _behind_a_fixed_gap(rule, columns, limits)
            at, sign, tighter = (1, -1, min) if rule.side == "above" else (0, 1, max)
            if not np.isfinite(limit := limits[rule.target][at]):
                continue
            other = quantity(columns, rule.other)
            ends = np.array([(other.low, other.high)[at], limit])
            end, limit = other.past(ends, np.full(2, limit), sign, rule.strict).tolist()
            limits[rule.other][at] = tighter(limits[rule.other][at], limit)
            if other.low <= end <= other.high:
                columns[rule.other] = other.model_copy(update={("low", "high")[at]: end})
        return columns

    def _widened(self, rules: Sequence[Rule]) -> dict[str, Column]:
        """A time that few rows have spans a little less than its source, and would heap there."""
        columns = dict(self._columns)
        for rule in (rule for rule in rules if isinstance(rule, Gap)):
            column, other = columns[rule.target], quantity(columns, rule.other)
            if isinstance(column, TimestampColumn) and column.nullable:
                reach = _NEARLY * (column.high - column.low)
                low = other.low if 0 < column.low - other.low < reach else column.low
                high = other.high if 0 < other.high - column.high < reach else column.high
                options = self._declared.get(rule.target, ColumnOptions())
                columns[rule.target] = column.spanning(low, high, options)
        return columns

    def _bounds(self, name: str) -> tuple[float, float]:
        options = self._declared.get(name, ColumnOptions())
        least, most = declared_bounds(options, self._columns[name].storage)
        return -np.inf if least is None else least, np.inf if most is None else most


def _behind_a_fixed_gap(rule: Gap, columns: Columns, limits: dict[str, list[float]]) -> Column:
    """Such a gap is never shortened, so its start takes both of the target's limits."""
    shift = rule.gap.values[0] * (1 if rule.side == "above" else -1)
    (least, most), own = limits[rule.target], limits[rule.other]
    own[:] = max(own[0], least - shift), min(own[1], most - shift)
    other = quantity(columns, rule.other)
    low, high = max(other.low, own[0]), min(other.high, own[1])
    return other.model_copy(update={"low": low, "high": high}) if low <= high else other
