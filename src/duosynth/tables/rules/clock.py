"""A number that is read off timestamps: a month, say, an age, or the days since some start."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.tables.kinds.time_numbers import DAY
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Field, Floats
from duosynth.tables.rules.base import Cells, Columns, Rule, borrowed, of_kind, quantity
from duosynth.tables.rules.months import MONTH, months_later, on_even_months
from duosynth.tables.rules.syntax import quoted

Part = Literal[
    "year", "month", "day", "weekday", "hour", "minute", "day of year", "week", "period", "date"
]
Times = Mapping[str, Floats]

MAX_TIMESTAMPS = 12
"""Only so many of a table's timestamps are searched for what they determine."""
_ATTRIBUTES = {"day of year": "day_of_year", "weekday": "day_of_week"}


def part_of(seconds: Floats, part: Part) -> Floats:
    """A calendar number of each timestamp. "period" and "date" count months and days onwards."""
    if part == "date":
        return seconds // DAY
    times = pd.DatetimeIndex(np.floor(np.nan_to_num(seconds)).astype(np.int64).view("M8[s]"))
    if part == "week":
        found = times.isocalendar()["week"]
    elif part == "period":
        found = times.year * 12 + times.month
    else:
        found = getattr(times, _ATTRIBUTES.get(part, part))
    return np.where(np.isnan(seconds), np.nan, found.to_numpy(float))


class Clock(Rule):
    """The target counts from a start up to the source, in a `part` of the calendar or in units."""

    rule: Literal["clock"] = "clock"
    source: str
    part: Part | None = None
    offset: float = Constraint(default=0, ge=-1e15, le=1e15)
    """Added to a part. From any other count it is taken, in seconds, and so is the start."""
    unit: float = Constraint(default=1, ge=1e-3, le=12 * MONTH)
    since: str | None = None
    """The column that holds the start, if one does."""
    in_seconds: bool = False
    """Whether the whole units are given as seconds, as a date or a duration holds them."""
    backwards: bool = False
    """Whether it counts from the source up to a fixed end, as an age on some day does."""
    months: Literal["even", "complete at their end"] | None = None
    """Counts anniversaries. The two ways differ on 31 January to 28 February."""
    rounded: bool = False
    """To the target's grid, rather than down to whole units."""
    moves_start: bool = False
    """Whether the engine draws the years too, and the start moves by whole years to fit them."""
    never_blank: bool = False
    """Whether another row's count serves where a time is blank."""

    @property
    def is_age(self) -> bool:
        return self.since is not None and (self.part == "year" or self.unit >= 365 * DAY)

    @property
    def bends(self) -> bool:
        return self.rounded

    def sources(self) -> tuple[str, ...]:
        return (self.source,) if self.since is None else (self.since, self.source)

    def __str__(self) -> str:
        return f"{', '.join(map(quoted, self.sources()))} -> {quoted(self.target)}"

    def meaning(self) -> str:
        if self.since is not None:
            return f"{self.target} is computed from the time between them"
        what = "time elapsed" if self.part is None else f"{self.part} of {self.source}"
        return f"{self.target} is computed from the {what}"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return quantity(columns, self.target).fields() if self.moves_start else ()

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        if not self.moves_start:
            return super().encode(frame, columns, rng)
        return quantity(columns, self.target).encode(frame[self.target], rng)

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = quantity(columns, self.target)
        times = {n: of_kind(columns, n, TimestampColumn).read(cells[n]) for n in self.sources()}
        if self.moves_start and self.since is not None:
            start = quantity(columns, self.since)
            years = np.rint(np.nan_to_num(self.compute(times) - column.protect(own[:, 0])))
            times[self.since] = start.protect(months_later(times[self.since], 12 * years))
            cells[self.since] = start.write(times[self.since])
        values = self.compute(times)
        if self.never_blank:
            values = np.where(np.isnan(values), column.protect(borrowed(values)), values)
        cells[self.target] = column.write(column.snap(values) if self.rounded else values)

    def span(self, times: Times) -> Floats:
        """Parts or seconds, before the offset."""
        end = self._place(times[self.source], ending=True)
        if self.since is not None:
            return end - self._place(times[self.since], ending=False)
        return -end if self.backwards else end

    def compute(self, times: Times) -> Floats:
        """The target, but for its rounding if it is `rounded`."""
        if self.part is not None:
            return self.span(times) + self.offset
        units = (self.span(times) - self.offset) / self.unit
        if self.rounded:
            return units
        return np.floor(units + 1e-9 + 5e-7 / self.unit) * (self.unit if self.in_seconds else 1)

    def _place(self, seconds: Floats, *, ending: bool) -> Floats:
        if self.part is not None:
            return part_of(seconds, self.part)
        if self.months is None:
            return seconds
        return on_even_months(seconds, complete=ending and self.months != "even")
