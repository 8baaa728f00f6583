"""Find the columns that are read off timestamps."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import permutations, product
from typing import get_args

import numpy as np
import pandas as pd

from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.storage import Holds
from duosynth.tables.kinds.time_numbers import DAY, HOUR, WEEK
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import CROWD, FREQUENT, people_in
from duosynth.tables.rules.base import Columns, holds, quantity, settable, some_rows, strays_in
from duosynth.tables.rules.clock import MAX_TIMESTAMPS, Clock, Part, Times, part_of
from duosynth.tables.rules.months import MONTH, USUAL_MONTH
from duosynth.tables.rules.plan import Plan

_UNITS = (1e-3, 1, 60, HOUR, DAY, WEEK)
_LONG_UNITS = (30 * DAY, USUAL_MONTH, 30.44 * DAY, 365 * DAY, 12 * USUAL_MONTH)
_PARTS = [part for part in get_args(Part) if part != "date"]  # from a fixed day, units count those
_SCREEN_ROWS = 200
_NOISE = 1e-6


def find_clocks(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    for rule in clocks_among(frame, columns, rng, passed_over=plan.sets):
        if not _dates_one_row(rule, quantity(columns, rule.target).read(frame[rule.target]), plan):
            plan.add(rule)


def clocks_among(
    frame: pd.DataFrame,
    columns: Columns,
    rng: np.random.Generator,
    passed_over: Callable[[str], bool] = lambda name: False,
) -> Iterator[Clock]:
    """Those that hold, the plainest for each column first, until that column is `passed_over`."""
    dated = timestamps_among(columns)
    if not dated or len(frame) < FREQUENT:
        return
    sample = frame.take(some_rows(frame, _SCREEN_ROWS, rng))
    few, every = ({n: quantity(columns, n).read(f[n]) for n in dated} for f in (sample, frame))
    screens = cache(partial(_Screen, few, min(strays_in(len(frame)), 1)))
    for name, column in columns.items():
        if not isinstance(column, Quantity) or not settable(column) or passed_over(name):
            continue
        if isinstance(column, TimestampColumn) and column.monthly:
            yield from _months_of(column, column.read(frame[name]), every)
        for guess in screens(column.storage.holds).passing(name, column.read(sample[name])):
            if rule := _fitted(guess, column, column.read(frame[name]), every):
                yield rule
            if passed_over(name):
                break


def timestamps_among(columns: Columns) -> list[str]:
    """Those to search, the finest first."""
    dated = [n for n, c in columns.items() if isinstance(c, TimestampColumn) and not c.specials]
    return sorted(dated, key=lambda name: quantity(columns, name).spacing or 0)[:MAX_TIMESTAMPS]


def _months_of(column: TimestampColumn, wanted: Floats, times: Times) -> Iterator[Clock]:
    """For a column that is another timestamp's month, or year."""
    for source, seconds in times.items():
        if source != column.name and holds(column.snap(seconds), wanted):
            yield Clock(target=column.name, source=source, in_seconds=True, rounded=True)


def _dates_one_row(rule: Clock, counts: Floats, plan: Plan) -> bool:
    """Whether its fixed time may be the first or the last row's, as in `time.max() - time`."""
    if rule.since is not None or rule.part is not None or rule.in_seconds:
        return False
    fixed = np.array([-rule.offset if rule.backwards else rule.offset])
    near = people_in(np.abs(counts) <= max(1, DAY / rule.unit), plan.owners)
    lone = 0 < near < CROWD and part_of(fixed, "day")[0] != 1
    return bool(lone) or rule.offset % HOUR != 0


class _Screen:
    """What every guess gives in a few rows, so that a column is tried against all at once."""

    def __init__(self, times: Times, strays: int, kind: Holds) -> None:
        self._guesses, self._strays = list(_guesses(list(times), kind)), strays
        units = np.array([guess.unit for guess in self._guesses])[:, None]
        self._counts = np.array([guess.span(times) for guess in self._guesses]) / units
        self._per_unit = np.ones_like(units) if kind == "numbers" else units

    def passing(self, name: str, wanted: Floats) -> Iterator[Clock]:
        """The guesses that stay within one unit of a column which itself does not."""
        if len(np.unique(wanted[~np.isnan(wanted)])) < 3:
            return
        wanted = wanted / self._per_unit
        near = _ranges(self._counts - wanted, self._strays) <= 1 + _NOISE
        for at in np.flatnonzero(near & (_ranges(wanted, self._strays) > 1 + _NOISE)):
            if name not in self._guesses[at].sources():
                yield self._guesses[at].model_copy(update={"target": name})


def _guesses(dated: list[str], kind: Holds) -> Iterator[Clock]:
    """The plainest first."""
    clock = partial(Clock, target="")
    if kind == "timestamps":
        yield from (clock(source=source, unit=DAY, in_seconds=True) for source in dated)
        return
    forwards = [clock(source=source) for source in dated]
    between = [clock(source=source, since=since) for source, since in permutations(dated, 2)]
    spans = [*between, *forwards, *(clock(source=source, backwards=True) for source in dated)]
    ways: list[dict[str, object]] = [{"unit": u, "in_seconds": kind != "numbers"} for u in _UNITS]
    if kind == "numbers":
        yield from (clock(source=s, part=part) for s, part in product(dated, _PARTS))
        ways += [{"part": "year"}, {"part": "period"}]
        months = product((MONTH, 12 * MONTH), ("even", "complete at their end"))
        ways += [{"unit": unit, "months": way} for unit, way in months]
        ways += [{"unit": unit} for unit in _LONG_UNITS]
    yield from (span.model_copy(update=way) for span, way in product(spans, ways))
    if kind == "numbers":
        yield from (span.model_copy(update={"part": "date"}) for span in between)


def _fitted(guess: Clock, column: Quantity, wanted: Floats, times: Times) -> Clock | None:
    """The guess with the rounding and the roundest offset under which it holds."""
    span, half_step = guess.span(times), (column.spacing or 0) / 2
    may_round = guess.part is None and guess.months is None and not guess.in_seconds
    for rounded in (False, True)[: 1 + may_round]:
        allowed = half_step + _NOISE * np.maximum(np.abs(wanted), 1) if rounded else 0
        middles = wanted if rounded or guess.part else wanted + 0.5
        for offset in _offsets(guess, span, middles):
            rule = guess.model_copy(update={"offset": offset, "rounded": rounded})
            if abs(offset) <= 1e15 and holds(rule.compute(times), wanted, allowed):
                return rule
    return None


def _offsets(guess: Clock, span: Floats, middles: Floats) -> list[float]:
    """Round ones near the centre of those that the rows allow. Each end is one row's own."""
    if guess.since is not None or guess.in_seconds:
        return [0.0]
    if guess.part is not None:
        return [float(np.rint(np.nanmedian(middles - span)))]
    each = np.sort((span - middles * guess.unit)[~np.isnan(span - middles)])
    strays = min(strays_in(len(span)), len(each) // 3)
    centre = each[strays] / 2 + each[-1 - strays] / 2
    rounded = (way(centre / step) * step for step in (DAY, HOUR, 1) for way in (np.ceil, np.floor))
    return list(dict.fromkeys(map(float, rounded)))


def _ranges(lines: Floats, strays: int) -> Floats:
    """Of each line's known values, without so many at either end. Infinite if too few remain."""
    lines, known = np.sort(lines, axis=1), (~np.isnan(lines)).sum(axis=1)
    highest = lines[np.arange(len(lines)), (known - 1 - strays).clip(0)]
    return np.where(known > 2 + 2 * strays, highest - lines[:, strays], np.inf)
