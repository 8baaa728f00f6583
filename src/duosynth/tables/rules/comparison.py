"""A flag that compares two columns: over the limit, paid late, the same country."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Floats
from duosynth.tables.rules.base import Cells, Columns, Rule, coded_alike, quantity
from duosynth.tables.rules.lookup import cells_of, check_results, results_of
from duosynth.tables.rules.syntax import quoted

SIDES = (-1, 0, 1)


class Comparison(Rule):
    """The engine draws the flag too. It stays as drawn in a row with a blank."""

    rule: Literal["comparison"] = "comparison"
    left: str
    right: str
    results: tuple[float | None, float | None, float | None]
    """The flag's code or number on each of the `SIDES`; None where too few people show it."""
    moves: Literal["left", "right"] | None = None
    """The number that gives way to the drawn flag, which holds a class's signal more sharply."""
    replaces: ClassVar[bool] = False

    def sources(self) -> tuple[str, str]:
        return self.left, self.right

    def __str__(self) -> str:
        return f"{quoted(self.left)}, {quoted(self.right)} -> {quoted(self.target)}"

    def meaning(self) -> str:
        if self.moves:
            return f"{getattr(self, self.moves)} is moved in the rows where {self.target} disagrees"
        return f"{self.target} is looked up by comparing {self.left} with {self.right}"

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = columns[self.target]
        check_results(column, {result for result in self.results if result is not None})
        drawn = flags_in(column, cells[self.target])
        if self.moves:
            self._move(cells, columns, drawn, rng)
        ordered = not isinstance(columns[self.left], CategoryColumn)
        due = self.results_on(
            sides_of(*comparable(cells, self.sources(), columns), ordered=ordered)
        )
        results = np.where(np.isnan(due + drawn), results_of(column, cells[self.target])[0], due)
        cells[self.target] = cells_of(columns, self.target, results, rng)

    def results_on(self, sides: Floats) -> Floats:
        return np.select([sides == side for side in SIDES], np.array(self.results, float), np.nan)

    def _move(
        self, cells: Cells, columns: Columns, drawn: Floats, rng: np.random.Generator
    ) -> None:
        """Across the other number, onto it, or off it to another row's value, to suit the flag."""
        sign = 1 if self.moves == "left" else -1
        name, other = self.sources()[::sign]
        column, (values, limits) = (
            quantity(columns, name),
            comparable(cells, (name, other), columns),
        )

        def miss(place: Floats) -> Floats:
            return np.abs(self.results_on(sign * sides_of(place, limits, ordered=True)) - drawn)

        tries = _mirrored(values, limits), limits, rng.permutation(values)
        places = [column.protect(place) for place in tries]
        ways = [(miss(values) > 0) & (miss(place) == 0) for place in places]
        cells[name] = column.write(np.select(ways, places, values))


def comparable(cells: Cells | pd.DataFrame, names: tuple[str, ...], columns: Columns) -> Floats:
    """A line of numbers for each column, NaN where it is blank. All are categories, or none is."""
    if isinstance(columns[names[0]], CategoryColumn):
        return coded_alike(pd.DataFrame({name: cells[name] for name in names}))
    return np.array([_with_infinities(quantity(columns, name), cells[name]) for name in names])


def _with_infinities(column: Quantity, cells: pd.Series) -> Floats:
    """An infinite limit is over every amount, but a placeholder date is on neither side."""
    numbers = column.storage.numbers(cells)
    return np.where(np.isinf(numbers), numbers, column.read(cells))


def sides_of(left: Floats, right: Floats, *, ordered: bool) -> Floats:
    """-1, 0 or 1 as `left` is below, equal or above. Categories that differ count as above."""
    sides = np.select([left < right, left == right, left > right], SIDES, np.nan)
    return sides if ordered else np.abs(sides)


def flags_in(column: Column, cells: pd.Series) -> Floats:
    """Codes or numbers; NaN for a blank or a rare category."""
    results, usable = results_of(column, cells)
    return np.where(usable & cells.notna().to_numpy(), results, np.nan)


def _mirrored(values: Floats, limits: Floats) -> Floats:
    """Amounts by their ratio, so that they stay positive."""
    with np.errstate(all="ignore"):
        return np.where((values > 0) & (limits > 0), limits / values * limits, 2 * limits - values)
