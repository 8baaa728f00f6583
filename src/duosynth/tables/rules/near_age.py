"""An age that follows from two timestamps in nearly all rows. The engine draws each row's slip."""

from collections.abc import Iterator
from itertools import permutations
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.time_numbers import DAY
from duosynth.tables.matrix import Field, Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    holds,
    is_numeric,
    is_plain_number,
    quantity,
    some_rows,
)
from duosynth.tables.rules.clock import Clock, Times
from duosynth.tables.rules.clocks import timestamps_among
from duosynth.tables.rules.months import MONTH, USUAL_MONTH
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.slips import NEARLY_ALL, Slips, are_heaped, share_kept, slips_of
from duosynth.tables.rules.syntax import quoted

_WAYS: tuple[dict[str, object], ...] = (
    {"part": "year"},
    {"unit": 12 * MONTH, "months": "even"},
    {"unit": 12 * MONTH, "months": "complete at their end"},
    {"unit": 365 * DAY},
    {"unit": 12 * USUAL_MONTH},
)
_SCREEN_ROWS, _SCREEN_SHARE = 200, 0.75
_MOST_LUCK = 0.5


class NearAge(Clock):
    rule: Literal["near age"] = "near age"  # type: ignore[assignment]
    since: str
    slip: Slips
    has_exceptions: ClassVar[bool] = True

    def __str__(self) -> str:
        return f"{quoted(self.target)} ~ {', '.join(map(quoted, self.sources()))}"

    def meaning(self) -> str:
        return f"{super().meaning()}, and is off about as often and as far as in real rows"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return (*super().fields(columns), *self.slip.column.fields())

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        slips = slips_of(*_compared(self, frame, columns))
        return np.column_stack([super().encode(frame, columns, rng), self.slip.encode(slips, rng)])

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column, slips = quantity(columns, self.target), self.slip.decode(own[:, -1])
        # Where an age is drawn, it is the stated one, and the start moves to fit the true one.
        super().apply(cells, columns, own[:, :-1] - slips[:, None], rng)
        ages = column.read(cells[self.target])
        stated = (ages + slips).clip(np.minimum(ages, column.low), np.maximum(ages, column.high))
        cells[self.target] = column.write(stated)


def find_near_ages(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    for rule in near_ages_among(frame, columns, plan):
        plan.add_tentatively(rule)


def near_ages_among(frame: pd.DataFrame, columns: Columns, plan: Plan) -> Iterator[Clock]:
    """An exact one, where too few people are off."""
    dated = timestamps_among(columns)
    names = [n for n, c in columns.items() if _is_whole(c) and not plan.makes(n)]
    if len(dated) < 2 or not names:
        return
    sample = frame.take(some_rows(frame, _SCREEN_ROWS, np.random.default_rng(0)))
    times = {name: quantity(columns, name).read(sample[name]) for name in dated}
    guesses = list(_guesses(times))
    for name in names:
        wanted = quantity(columns, name).read(sample[name])
        likely = [
            guess.model_copy(update={"target": name})
            for guess, ages in guesses
            if share_kept(ages, wanted) >= _SCREEN_SHARE and _beats_chance(ages, wanted)
        ]
        best = max(likely, key=lambda g: share_kept(*_compared(g, frame, columns)), default=None)
        if best and (rule := _with_slips(best, frame, columns, plan)):
            yield rule


def _is_whole(column: Column) -> bool:
    plain = is_plain_number(column) and is_numeric(column)
    return plain and isinstance(column, Numeric) and column.spacing == 1


def _guesses(times: Times) -> Iterator[tuple[Clock, Floats]]:
    """Each, with the ages that it gives."""
    for since, source in permutations(times, 2):
        for way in _WAYS:
            guess = Clock(target="", source=source, since=since).model_copy(update=way)
            yield guess, guess.compute(times)


def _beats_chance(ages: Floats, wanted: Floats) -> bool:
    known = ~np.isnan(ages - wanted)
    lucky = share_kept(np.roll(ages[known], 1), wanted[known])
    return bool(known.sum() >= FREQUENT and lucky <= _MOST_LUCK)


def _with_slips(rule: Clock, frame: pd.DataFrame, columns: Columns, plan: Plan) -> Clock | None:
    made, real = _compared(rule, frame, columns)
    slips = slips_of(made, real)
    kept = share_kept(made, real) >= NEARLY_ALL and holds(made, real, np.inf)
    if not kept or are_heaped(real, ~np.isnan(slips)):
        return None
    slip = Slips.learn(rule.target, slips, plan.owners, plan.labels)
    return rule if slip is None else NearAge(**rule.model_dump(exclude={"rule"}), slip=slip)


def _compared(rule: Clock, frame: pd.DataFrame, columns: Columns) -> tuple[Floats, Floats]:
    """The true ages, and the stated ones."""
    values = {name: quantity(columns, name).read(frame[name]) for name in rule.names()}
    return rule.compute(values), values[rule.target]
