"""What the recipe says of a column's values, which a rule that was merely found may not undo."""

import numpy as np
import pandas as pd

from duosynth.recipe.columns import ColumnOptions
from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.detect import declared_columns
from duosynth.tables.kinds.quantity import declared_bounds
from duosynth.tables.rules.base import Columns, quantity
from duosynth.tables.rules.order import Order


class DeclaredBounds:
    def __init__(self, columns: Columns, recipe: Recipe) -> None:
        self._columns, self._declared = columns, declared_columns(recipe, columns)

    def uncomputable(self, frame: pd.DataFrame) -> frozenset[str]:
        """The columns whose real values the recipe may overrule, so that no rule can give them."""
        return frozenset(
            name
            for name, options in self._declared.items()
            if options.limits_values() or (options.missing is False and frame[name].hasnans)
        )

    def passed_by(self, order: Order) -> bool:
        """Whether keeping the order could push its target past a declared bound."""
        least, most = self._bounds(order.target)
        other = quantity(self._columns, order.other)
        room = most - other.high if order.side == "above" else other.low - least
        return room <= 0 if order.strict else room < 0

    def caps(self, name: str) -> bool:
        """Whether the column reaches up to a declared bound."""
        column = quantity(self._columns, name)
        return column.high + (column.spacing or 0) >= self._bounds(name)[1]

    def _bounds(self, name: str) -> tuple[float, float]:
        options = self._declared.get(name, ColumnOptions())
        least, most = declared_bounds(options, self._columns[name].storage)
        return -np.inf if least is None else least, np.inf if most is None else most
