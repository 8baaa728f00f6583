"""Dates and timestamps, as a week, a weekday and a time of day."""

from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.core.errors import SettingError
from duosynth.recipe.columns import ColumnOptions, Resolution
from duosynth.tables.kinds.base import Verdict, cannot_be
from duosynth.tables.kinds.cells import stored
from duosynth.tables.kinds.grid import MAX_VALUES, at_place, nearest_place, value_set
from duosynth.tables.kinds.month_text import MonthSpelling
from duosynth.tables.kinds.naming import LAST, names_a_serial, names_dates
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.quantity import Quantity, declared_bounds, within_declared
from duosynth.tables.kinds.time_marks import Marks, are_days, find_marks, mark_codes, on_marks
from duosynth.tables.kinds.time_numbers import (
    DAY,
    HOUR,
    LAST_SECOND,
    WEEK,
    are_ordinal_dates,
    are_unix_times,
    calendar_unit,
    counts_from_a_secret_start,
    have_a_daily_cycle,
    month_number,
    month_start,
    unit_of,
)
from duosynth.tables.matrix import Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD, FEW_VALUES, safe_range

SECONDS: dict[Resolution, float] = {
    "day": DAY,
    "hour": HOUR,
    "minute": 60,
    "second": 1,
    "millisecond": 1e-3,
    "microsecond": 1e-6,
}
_MONTHS = {"year": 12, "month": 1}
_THURSDAY = 3  # 1 January 1970
_FAR = 25 * 365 * DAY
_SCREEN_ROWS, _CLOSELY, _SELDOM = 5_000, 0.9, 0.01


class TimestampColumn(Quantity):
    """Its numbers are seconds since 1970 on the wall clock, where daily habits show."""

    kind: Literal["timestamp"] = "timestamp"
    low: float = Constraint(ge=-1e12, le=1e12)
    high: float = Constraint(ge=-1e12, le=1e12)
    resolution: Resolution = "second"
    every: int = Constraint(default=1, ge=1, le=30)
    """A coarser grid within the day, in units of the resolution: 15 for quarter hours."""
    month_end: bool = False
    """Whether monthly or yearly dates fall on the period's last day rather than its first."""
    dates: tuple[float, ...] = Constraint(default=(), max_length=MAX_VALUES)
    """The only times that occur, rising, if they are few and far between, as paydays are."""
    weekdays: tuple[Annotated[int, Constraint(ge=0, le=6)], ...] = Constraint(
        default=tuple(range(7)), min_length=1, max_length=7
    )
    """The days that occur, Monday being 0."""
    hours: tuple[Annotated[int, Constraint(ge=0, le=23)], ...] = Constraint(
        default=tuple(range(24)), min_length=1, max_length=24
    )
    """Typical hours, which fill the unused fields of a missing timestamp."""
    marks: tuple[Annotated[Marks, Constraint(min_length=1, max_length=3)], ...] = Constraint(
        default=(), max_length=2
    )
    """Each set has a field, after the calendar's."""

    @classmethod
    def judge(cls, profile: Profile) -> Verdict:
        unit = calendar_unit(profile.spread[0]) if _is_whole(profile) else None
        if unit == "yyyymm" or _month_spelling(profile):
            return _judge_months(profile)
        if unit:
            return Verdict(True, "its numbers are dates, as in 20250131")
        if _holds_ordinal_dates(profile):
            return Verdict(True, "its name suggests a date, and its numbers are such as 2025031")
        timely = profile.named("time") and not profile.named("personal number", LAST)
        if _is_whole(profile) and timely and are_unix_times(profile.spread[0]):
            return Verdict(True, "its name suggests a time, and its numbers are Unix times")
        if _counts_seconds(profile):
            return Verdict(True, "its name suggests a time, and its seconds have a daily cycle")
        if profile.storage.holds != "timestamps":
            return Verdict(False, "its values are not dates")
        if profile.storage.categorical and profile.distinct <= FEW_VALUES:
            return Verdict(False, "its type is categorical")
        resolution, _ = _resolution(profile.spread[0])
        return Verdict(True, f"every value is a date or time, to the {resolution}")

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        profile = as_times(profile)
        if profile.storage.holds != "timestamps" or profile.known < CROWD:
            raise cannot_be("a timestamp", profile, "its cells are neither dates nor whole seconds")
        distinct, counts = profile.spread
        far = _placeholders(distinct)
        specials = profile.cells[np.isin(profile.numbers, distinct[far & (counts >= CROWD)])]
        odd, distinct, counts = distinct[far], distinct[~far], counts[~far]
        resolution, every = _resolution(distinct)
        if profile.options.resolution is not None:
            resolution, every = profile.options.resolution, 1
        step = SECONDS.get(resolution, DAY) * every
        low, high = within_declared(safe_range(distinct, counts, step), profile, step)
        dates = value_set(distinct, counts, step) if not profile.options.limits_values() else ()
        dense = len(dates) > (distinct[-1] - distinct[0]) / step / 2
        if resolution in _MONTHS or dense or profile.leaves_out_a_class(dates and (*dates, *odd)):
            dates = ()
        hours = np.bincount((distinct % DAY // HOUR).astype(int), counts, 24).cumsum()
        by_weekday = np.bincount(weekday(distinct), counts, 7)
        used = by_weekday >= (CROWD if counts.sum() >= 100 else 0)
        draft = cls(
            name=profile.name,
            storage=profile.storage,
            reason=reason,
            low=low,
            high=high,
            resolution=resolution,
            every=every,
            month_end=resolution in _MONTHS and not _starts(distinct, 1).mean() > 0.5,
            dates=dates,
            weekdays=tuple(np.flatnonzero(used).tolist()),
            hours=tuple(np.searchsorted(hours, (np.arange(24) + 0.5) / 24 * hours[-1]).tolist()),
            marks=() if dates or resolution in _MONTHS else find_marks(profile),
            nullable=profile.nullable,
            specials=tuple(map(stored, specials.unique())),
        )
        return draft.spanning(low, high, profile.options)

    def spanning(self, low: float, high: float, options: ColumnOptions) -> Self:
        """With these bounds on its grid. A month's first or last day may not pass declared ones."""
        first, last = self.snap(np.array([low, high]))[:, None]
        least, most = declared_bounds(options, self.storage)
        if least is not None:
            first = self.past(first, np.array([least]), 1, False)
        if most is not None:
            last = self.past(last, np.array([most]), -1, False)
        if first > last:
            raise SettingError(f"No date of {self.name!r} lies between min and max. Widen them.")
        return self.model_copy(update={"low": first.item(), "high": last.item()})

    @property
    def spacing(self) -> float:
        return SECONDS.get(self.resolution, DAY) * self.every

    @property
    def monthly(self) -> bool:
        return self.resolution in _MONTHS

    @property
    def numbered(self) -> bool:
        """Whether one field says all: the number of the month, the year or the listed date."""
        return self.monthly or bool(self.dates)

    @property
    def timed(self) -> bool:
        return self.spacing < DAY

    @property
    def dated(self) -> bool:
        """Whether its times are known on the calendar, and not only against each other."""
        return not counts_from_a_secret_start(self.high, self.storage.time_unit)

    def snap(self, values: Floats) -> Floats:
        if self.numbered:
            return self._from_periods(self._periods(values))
        if self.spacing < 1:  # a float holds today's seconds only to a quarter of a microsecond
            return np.rint(values / self.spacing) * self.spacing
        return (values + 1e-6) // self.spacing * self.spacing

    def calendar_fields(self) -> tuple[Field, ...]:
        """The weekday and the time of day, as far as the resolution has them."""
        day = Field(name=f"{self.name} (weekday)", levels=len(self.weekdays))
        time = Field(name=f"{self.name} (time of day)", step=self.spacing)
        return () if self.numbered else (day, time) if self.timed else (day,)

    def calendar(self, values: Floats, rng: np.random.Generator) -> list[Floats]:
        """What `calendar_fields` hold for these timestamps."""
        if self.numbered:
            return []
        missing = np.isnan(values)
        places = pd.Index(self.weekdays).get_indexer(weekday(np.nan_to_num(values)))
        spare = rng.integers(0, len(self.weekdays), len(values))
        day = np.where(missing | (places < 0), spare, places).astype(float)
        if not self.timed:
            return [day]
        typical = (rng.choice(self.hours, len(values)) + rng.random(len(values))) * HOUR
        return [day, np.where(missing, self.snap(typical), values % DAY)]

    def from_calendar(self, fields: Floats) -> tuple[Codes, Floats]:
        """The weekday and the second of the day."""
        days = np.array(self.weekdays)[fields[:, 0].astype(int)]
        time = fields[:, 1] if self.timed else np.zeros(len(fields))
        return days, (np.rint(time / self.spacing) * self.spacing).clip(0, DAY - self.spacing)

    def _neighbours(self, values: Floats, sign: int) -> list[Floats]:
        if not self.numbered:
            return super()._neighbours(values, sign)
        near = [self._from_periods(self._periods(values) + sign * k) for k in range(2)]
        if self.dates:  # there may be no listed date beyond the limit
            near += self.model_copy(update={"dates": ()})._neighbours(values, sign)
        return near

    def _scale_fields(self) -> tuple[Field, ...]:
        marks = (
            Field(name=f"{self.name} ({each[0]})", levels=len(each) + 1) for each in self.marks
        )
        period = Field(name=self.name, step=1, nullable=self.nullable)
        return (period, *self.calendar_fields(), *marks)

    def _split(self, values: Floats, rng: np.random.Generator) -> list[Floats]:
        period = self._periods(values) if self.numbered else (values // DAY + _THURSDAY) // 7
        marks = (mark_codes(values, each).astype(float) for each in self.marks)
        return [period, *self.calendar(values, rng), *marks]

    def _join(self, fields: Floats, rng: np.random.Generator) -> Floats:
        period = np.rint(fields[:, 0]).clip(-1e6, 1e6)
        if self.numbered:
            return self._from_periods(period)
        day, time = self.from_calendar(fields[:, 1:])
        values = self._drawn_in((period * 7 + day - _THURSDAY) * DAY + time)
        for at, marks in enumerate(self.marks, start=1 + len(self.calendar_fields())):
            values = self._on_marks(values, fields[:, at].astype(np.int64), marks, rng)
        return values

    def _on_marks(
        self, values: Floats, codes: Codes, marks: Marks, rng: np.random.Generator
    ) -> Floats:
        stride = rng.choice([-1, 1], len(values)) * (WEEK if are_days(marks) else self.spacing)
        moved = on_marks(values, codes, marks, stride)
        is_open = np.isin(weekday(np.nan_to_num(moved)), self.weekdays)
        return np.where(is_open & (moved >= self.low) & (moved <= self.high), moved, values)

    def _drawn_in(self, values: Floats) -> Floats:
        """Coming back by whole weeks, or else days, keeps the hour and heaps nothing on a bound."""
        if self.numbered:
            return values
        values = self.snap(values)  # under a declared resolution, noon is not past its day
        for stride in WEEK, DAY:
            moved = values + np.ceil((self.low - values).clip(0) / stride) * stride
            moved -= np.ceil((values - self.high).clip(0) / stride) * stride
            values = np.where((moved >= self.low) & (moved <= self.high), moved, values)
        return values

    def _periods(self, values: Floats) -> Floats:
        if self.dates:
            return nearest_place(self.dates, values)
        return np.where(np.isnan(values), np.nan, month_number(values) // _MONTHS[self.resolution])

    def _from_periods(self, periods: Floats) -> Floats:
        if self.dates:
            return at_place(self.dates, periods)
        months = (np.trunc(periods) + self.month_end) * _MONTHS[self.resolution]
        return month_start(months) - DAY * self.month_end


def weekday(seconds: Floats) -> Codes:
    return ((seconds // DAY + _THURSDAY) % 7).astype(np.int64)


def as_times(profile: Profile) -> Profile:
    """A timestamp column's profile, in which whole numbers or text are read as times."""
    reading: dict[str, object]
    if months := _month_spelling(profile):
        reading = {"months": months}
    elif _is_whole(profile) and profile.spread[0][0] >= -LAST_SECOND:
        reading = {"time_unit": unit_of(profile.spread[0])}
    else:
        return profile
    timed = Profile(profile.cells, profile.options, labels=profile.labels)
    timed.storage = profile.storage.model_copy(update=reading)
    return timed


def _judge_months(profile: Profile) -> Verdict:
    """A few months are served as well as they stand, and can then be looked up or encoded."""
    if profile.used_as_category or (profile.whole and profile.options.limits_values()):
        return Verdict(False, "the recipe uses its months as they are written")
    if profile.distinct <= FEW_VALUES:
        return Verdict(False, "it has few months")
    return Verdict(True, "every value is a year and a month")


def _holds_ordinal_dates(profile: Profile) -> bool:
    """2025001, 2025002 and so on may as well number a year's files."""
    if not names_dates(profile.name) or names_a_serial(profile.name) or profile.used_as_category:
        return False
    return _is_whole(profile) and are_ordinal_dates(profile.spread[0])


def _counts_seconds(profile: Profile) -> bool:
    """From some start that is kept secret, as a `TransactionDT` does."""
    named = names_dates(profile.name) or profile.words[-1:] in (["time"], ["timestamp"], ["ts"])
    if not named or profile.used_as_category or not _is_whole(profile):
        return False
    daily = profile.spread[0][-1] < LAST_SECOND and have_a_daily_cycle(profile.spread[0])
    return daily and not _is_tied_to_a_number(profile)


def _is_tied_to_a_number(profile: Profile) -> bool:
    """As a start is to its end, by closeness or order. No rule would do that for a timestamp."""
    if profile.table is None:
        return False
    some = profile.table.iloc[:: len(profile.table) // _SCREEN_ROWS + 1]
    numbers = some.select_dtypes("number", exclude="timedelta").astype(float)
    own = numbers.pop(profile.name)
    # A row's own number rises with the clock too, but is invented.
    serials = [name for name in numbers if names_a_serial(str(name)) and numbers[name].is_unique]
    numbers = numbers.drop(columns=serials)
    with np.errstate(all="ignore"):
        close = numbers.corrwith(own).abs() > _CLOSELY
    crossed, by_chance = (_crossing(numbers, s) for s in (own, own.sample(frac=1, random_state=0)))
    return bool(close.any() or ((by_chance > _SELDOM) & (crossed < by_chance / 2)).any())


def _crossing(numbers: pd.DataFrame, line: pd.Series) -> pd.Series:
    """For each column, the share of its rows that lie on the less usual side of the line."""
    gaps = numbers.sub(line.to_numpy(), axis=0)
    return (gaps > 0).sum().clip(upper=(gaps < 0).sum()) / gaps.count()


def _month_spelling(profile: Profile) -> MonthSpelling | None:
    if profile.storage.categorical or not (profile.known and profile.textual):
        return None
    return MonthSpelling.of(profile.texts)


def _is_whole(profile: Profile) -> bool:
    return profile.cells.dtype.kind in "iuf" and profile.known > 0 and profile.whole


def _starts(seconds: Floats, months: int) -> Mask:
    times = seconds.astype(np.int64).view("M8[s]")
    return (times == times.astype("M8[M]")) & (times.astype("M8[M]").view(np.int64) % months == 0)


def _resolution(distinct: Floats) -> tuple[Resolution, int]:
    def multiples(step: float) -> bool:
        units = distinct % DAY / step
        return bool((np.abs(units - np.rint(units)) * step < 4e-7).all())

    resolution: Resolution = next(
        (name for name, step in SECONDS.items() if multiples(step)), "microsecond"
    )
    if resolution == "day" and len(distinct) > 1:
        for name, months in _MONTHS.items():
            if _starts(distinct, months).all() or _starts(distinct + DAY, months).all():
                return "year" if name == "year" else "month", 1
    coarser = (30, 15, 10, 5) if resolution in ("minute", "second") else ()
    return resolution, next((n for n in coarser if multiples(n * SECONDS[resolution])), 1)


def _placeholders(distinct: Floats) -> Mask:
    """Marks a first or last date decades from all others, such as 9999-12-31 for "never"."""
    far = np.zeros(len(distinct), bool)
    if len(distinct) > CROWD + 2:
        reach = max(_FAR, distinct[-2] - distinct[1])
        far[[0, -1]] = np.diff(distinct)[[0, -1]] > reach
    return far
