"""A number that is the sum of others."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Floats
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    Rule,
    borrowed,
    numbers,
    numeric,
    quantity,
)
from duosynth.tables.rules.syntax import quoted
from duosynth.tables.rules.working import leeway

MAX_TERMS = 24
_Fill = Callable[[Floats], Floats]
_FILLS: dict[str, _Fill] = {
    "zero": np.nan_to_num,
    "borrowed": lambda term: np.nan_to_num(borrowed(term)),  # a few rows may have none to lend
}


class Sum(Rule):
    rule: Literal["sum"] = "sum"
    plus: tuple[str, ...] = Field(min_length=1, max_length=MAX_TERMS)
    minus: tuple[str, ...] = Field(default=(), max_length=MAX_TERMS)
    cushion: str | None = None
    """The term that is raised where the total would be negative, though no real one is."""
    least: float = Field(default=0, ge=0)
    """What the total is then raised to."""
    trims: bool = False
    """Whether, for want of a cushion, the terms taken away shrink in proportion instead."""
    blank_terms: Literal["zero", "borrowed"] | None = None
    """What they count as, if the total may not be blank."""

    @property
    def least_slip(self) -> float:
        """The furthest that a total may fall short of its terms, as a negative number."""
        return 0.0

    def sources(self) -> tuple[str, ...]:
        return (*self.plus, *self.minus)

    def __str__(self) -> str:
        added, sign = " + ".join(map(quoted, self.plus)), "=" if self.always else "~"
        return " - ".join([f"{quoted(self.target)} {sign} {added}", *map(quoted, self.minus)])

    def meaning(self) -> str:
        return f"{self.target} is computed"

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column, slips = numeric(columns, self.target), self._drawn_slips(own)
        if self.cushion is not None:
            term = quantity(columns, self.cushion)
            values = term.read(cells[self.cushion])
            needed = values - self.total(cells, columns) - slips
            needed = np.maximum(needed, np.minimum(needed + self.least, term.high))
            cells[self.cushion] = term.write(term.past(values, needed, 1, False))
        if self.trims:
            self._trim(cells, columns)
        total = self.total(cells, columns) + slips
        if self.blank_terms is not None:
            filled = self.total(cells, columns, _FILLS[self.blank_terms])
            filled = filled.clip(0) if column.low >= 0 else filled  # no cushion serves these rows
            total = np.where(np.isnan(total), filled, total)
        if column.decimals is not None:
            total = total.round(column.decimals) + 0.0
        cells[self.target] = column.write(total)

    def total(
        self, cells: Cells | pd.DataFrame, columns: Columns, fill: _Fill = np.asarray
    ) -> Floats:
        plus, minus = (
            [fill(numbers(columns[n], cells[n])) for n in ns] for ns in (self.plus, self.minus)
        )
        return np.sum(plus, axis=0) - np.sum(minus, axis=0)

    def never_blank(self, frame: pd.DataFrame | None, columns: Columns) -> Self:
        """This sum, with a blank term taken as zero if most real totals beside one take it so."""
        zero = False
        if frame is not None:
            made, real, _ = self.compared(frame, columns)
            off = np.abs(self.total(frame, columns, np.nan_to_num) - real)
            allowed = leeway(numeric(columns, self.target), real)
            telling = np.isnan(made) & ~np.isnan(real)
            zero = bool(2 * np.sum(telling & (off <= allowed)) > telling.sum())
        return self.model_copy(update={"blank_terms": "zero" if zero else "borrowed"})

    def rounding(self, columns: Columns) -> float:
        """How far a total may be moved to fit its column, if a term has more decimals."""
        step = last_place(columns[self.target])
        terms = (columns[name] for name in self.sources())
        return step / 2 * any(isinstance(t, Numeric) and last_place(t) < step for t in terms)

    def compared(self, frame: pd.DataFrame, columns: Columns) -> tuple[Floats, Floats, Floats]:
        """The computed totals, the real ones, and how far float arithmetic may part them."""
        types = [columns[name].storage.float_type for name in self.names()]
        size = sum(np.abs(numbers(columns[name], frame[name])) for name in self.sources())
        noise = 8 * max(np.finfo(kind).eps for kind in types) * size
        return self.total(frame, columns), numbers(columns[self.target], frame[self.target]), noise

    def _trim(self, cells: Cells, columns: Columns) -> None:
        """Each term loses the same share of what it has above its lower bound."""
        terms = [quantity(columns, name) for name in self.minus]
        lines = np.array([term.read(cells[term.name]) for term in terms])
        spare = (lines - [[term.low] for term in terms]).clip(0)
        short, room = self.least - self.total(cells, columns), spare.sum(axis=0)
        lost = np.divide(short, room, out=np.zeros(len(short)), where=(short > 0) & (room > 0))
        for term, line, cut in zip(terms, lines, spare * lost, strict=True):
            lowered = term.past(line, line - cut, -1, False).clip(term.low)
            cells[term.name] = term.write(np.where(cut > 0, lowered, line))

    def _drawn_slips(self, own: Floats) -> Floats | float:
        return 0.0


def last_place(column: Column) -> float:
    """The last decimal place that the column keeps."""
    decimals = column.decimals if isinstance(column, Numeric) else None
    return 0.0 if decimals is None else 10.0**-decimals
