"""A number that is read off a timestamp: its month, say, or the days since some start."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.timestamp import DAY, HOUR, WEEK, TimestampColumn
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Cells, Columns, Rule, of_kind, quantity, settable
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.syntax import quoted

Part = Literal["year", "month", "day", "weekday", "hour", "minute", "day of year", "week", "period"]

MAX_TIMESTAMPS = 12
"""Only so many of a table's timestamps are searched for what they determine."""
_UNITS = (1e-3, 1, 60, HOUR, DAY, WEEK)
_SCREEN_ROWS = 200
_ATTRIBUTES = {"day of year": "day_of_year", "weekday": "day_of_week"}


def part_of(seconds: Floats, part: Part) -> Floats:
    """A calendar number of each timestamp. The "period" counts months across years."""
    times = pd.DatetimeIndex(np.floor(np.nan_to_num(seconds)).astype(np.int64).view("M8[s]"))
    if part == "week":
        found = times.isocalendar()["week"]
    elif part == "period":
        found = times.year * 12 + times.month
    else:
        found = getattr(times, _ATTRIBUTES.get(part, part))
    return np.where(np.isnan(seconds), np.nan, found.to_numpy(float))


class Clock(Rule):
    """The target is `part` of the source plus `offset`, or else the whole units since a start."""

    rule: Literal["clock"] = "clock"
    source: str
    part: Part | None = None
    offset: float = Field(default=0, ge=-1e15, le=1e15)
    unit: float = Field(default=1, ge=_UNITS[0], le=WEEK)
    since: str | None = None
    """The column that holds the start. Without one, the start is `offset` seconds after 1970."""
    in_seconds: bool = False
    """Whether the whole units are given as seconds, as a date or a duration holds them."""

    def sources(self) -> tuple[str, ...]:
        return (self.source,) if self.since is None else (self.since, self.source)

    def __str__(self) -> str:
        return f"{', '.join(map(quoted, self.sources()))} -> {quoted(self.target)}"

    def meaning(self) -> str:
        if self.part is not None:
            return f"{self.target} is computed from the {self.part} of {self.source}"
        return (
            f"{self.target} is computed from the time {'between them' if self.since else 'elapsed'}"
        )

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        times = {n: of_kind(columns, n, TimestampColumn).read(cells[n]) for n in self.sources()}
        cells[self.target] = quantity(columns, self.target).write(self.compute(times))

    def compute(self, times: dict[str, Floats]) -> Floats:
        if self.part is not None:
            return part_of(times[self.source], self.part) + self.offset
        elapsed = times[self.source] - (self.offset if self.since is None else times[self.since])
        return np.floor(elapsed / self.unit + 1e-9 + 5e-7 / self.unit) * (
            self.unit if self.in_seconds else 1
        )


def find_clocks(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    dated = [n for n, c in columns.items() if isinstance(c, TimestampColumn) and not c.specials]
    if not dated or len(frame) < FREQUENT:
        return
    dated = sorted(dated, key=lambda name: quantity(columns, name).spacing or 0)[:MAX_TIMESTAMPS]
    sample = frame.take(rng.choice(len(frame), min(len(frame), _SCREEN_ROWS), replace=False))
    few, every = ({n: quantity(columns, n).read(f[n]) for n in dated} for f in (sample, frame))
    parts = {(name, part): part_of(few[name], part) for name in dated for part in get_args(Part)}
    for name, column in columns.items():
        if not isinstance(column, Quantity) or not settable(column) or plan.sets(name):
            continue
        wanted = column.read(sample[name])
        known = wanted[~np.isnan(wanted)]
        whole = column.storage.holds != "numbers" or (known == np.rint(known)).all()
        if not whole or len(np.unique(known)) < 3:
            continue
        for guess in _guesses(column, wanted, few, parts):
            rule = _fitted(guess, column.read(frame[name]), every)
            if rule is not None and plan.add(rule):
                break


def _guesses(
    column: Quantity,
    wanted: Floats,
    times: dict[str, Floats],
    parts: dict[tuple[str, Part], Floats],
) -> Iterator[Clock]:
    """The rules that the sampled rows do not contradict."""
    name, holds = column.name, column.storage.holds
    for (source, part), values in parts.items():
        if holds == "numbers" and _range(wanted - values) == 0:
            yield Clock(target=name, source=source, part=part)
    seconds = holds != "numbers"
    for source in (n for n in times if n != name):
        starts = [] if holds == "timestamps" else [n for n in times if n != source]
        for unit in (DAY,) if holds == "timestamps" else _UNITS:
            for since in (None, *starts):
                elapsed = times[source] - (0 if since is None else times[since])
                if _range(elapsed - wanted * (1 if seconds else unit)) < unit:
                    yield Clock(
                        target=name, source=source, unit=unit, since=since, in_seconds=seconds
                    )


def _fitted(guess: Clock, wanted: Floats, times: dict[str, Floats]) -> Clock | None:
    """The guess with the roundest offset under which it holds in every row."""
    offsets = [0.0]
    if guess.part is not None:
        offsets = [np.nanmin(wanted - part_of(times[guess.source], guess.part))]
    elif guess.since is None and not guess.in_seconds:
        latest = np.nanmin(times[guess.source] - wanted * guess.unit)
        offsets = [latest // step * step for step in (DAY, HOUR, 1)]
    for offset in offsets:
        rule = guess.model_copy(update={"offset": float(offset)})
        if abs(offset) <= 1e15 and np.array_equal(rule.compute(times), wanted, equal_nan=True):
            return rule
    return None


def _range(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.max() - known.min()) if len(known) > 2 else np.inf
