"""The numbers that an engine draws, and which of them move a given column."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Floats
from duosynth.tables.schema import Schema

_OVER_CHANCE, _LEAST_COPIES = 3, 5


@dataclass(frozen=True)
class Lever:
    column: Numeric
    start: int
    """Of its fields. The first is the number, and any others give its form, such as its ending."""
    copies: tuple["Lever", ...] = ()
    """The other numbers that the engine often draws equal to it."""

    @property
    def fields(self) -> slice:
        return slice(self.start, self.start + len(self.column.fields()))

    def pulled(self, rows: Floats, numbers: Floats, rng: np.random.Generator) -> Floats:
        """An engine's rows with these numbers, in this lever and wherever it was copied."""
        moved = rows.copy()
        for lever in (self, *self.copies):
            same, column = rows[:, lever.start] == rows[:, self.start], lever.column
            cells = column.write(column.protect(numbers[same]))
            moved[same, lever.fields] = column.encode(cells, rng)
        return moved


def levers_of(name: str, schema: Schema, drawn: Floats, spared: Collection[str]) -> list[Lever]:
    """Those that give this column, or the column itself. `drawn` shows which are copied."""
    makers, sources, pending = schema.makers(), set(), [name]
    while pending:
        sources.add(column := pending.pop())
        pending += set(makers[column].names() if column in makers else ()) - sources
    levers = list(_drawn_numbers(schema))
    return [
        replace(lever, copies=tuple(other for _, other in levers if _copies(other, lever, drawn)))
        for source, lever in levers
        if source in sources and lever.column.name not in spared
    ]


def _drawn_numbers(schema: Schema) -> Iterator[tuple[str, Lever]]:
    """Each, with the column among whose fields it lies."""
    makers, columns = schema.makers(), {column.name: column for column in schema.columns}
    for name, place in schema.places().items():
        if name not in makers and isinstance(column := columns[name], Numeric):
            yield name, Lever(column, place.start)
        elif name in makers and name == makers[name].target:
            start = place.start
            for number in makers[name].leading_numbers(columns):
                yield name, Lever(number, start)
                start += len(number.fields())


def _copies(other: Lever, lever: Lever, drawn: Floats) -> bool:
    own, theirs = drawn[:, lever.start], drawn[:, other.start]
    equal, by_chance = (np.sum((line == theirs) & (line != 0)) for line in (own, np.roll(own, 1)))
    return other is not lever and bool(equal >= _OVER_CHANCE * by_chance + _LEAST_COPIES)
