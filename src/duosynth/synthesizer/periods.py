"""Each period's rows in each class, for output that matches them exactly."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from duosynth.core.errors import SettingError, notify
from duosynth.core.records import Record
from duosynth.recipe.model import MAX_ROWS
from duosynth.recipe.prepare import Period
from duosynth.synthesizer.preparation.bins import crowd_quantiles
from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.time_numbers import first_from
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, people_by_value
from duosynth.tables.time_order import in_time_order

MAX_PERIODS = 120
_PARTS = 8
_STRAY = 5000
_UNITS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_DATES = ("datetime64", "datetime", "date")


class Periods(Record):
    """Periods in order of time. A crowd stands behind each name and each cut."""

    column: str
    names: tuple[str, ...] = Field(min_length=1, max_length=MAX_PERIODS + 1)
    cuts: tuple[float, ...] | None
    """Where each period after the first begins. None if the cells are the periods' names."""
    undated: bool = False
    """Whether the first name stands for rows with no time."""
    counts: tuple[tuple[Annotated[int, Field(ge=0, le=MAX_ROWS)], ...], ...] = ()
    """Rows by class, then by period."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sizes = {len(self.names), *map(len, self.counts)}
        if self.cuts is not None:
            sizes.add(len(self.cuts) + 1 + self.undated)
        if len(sizes) > 1 or len(set(self.names)) < len(self.names):
            raise ValueError("the periods do not agree with their counts")
        if any(a >= b for a, b in pairwise(self.cuts or ())):
            raise ValueError("the periods are out of order")
        return self

    def locate(self, cells: pd.Series) -> Codes:
        """Each cell's period. One that has no period of its own falls in the first."""
        if self.cuts is None:
            return pd.Index(self.names).get_indexer(cells.astype("string")).clip(0)
        positions = _positions(cells)
        found = np.searchsorted(self.cuts, positions, side="right") + self.undated
        return np.where(np.isnan(positions), 0, found)

    def counted(self, cells: pd.Series, labels: Codes, classes: int) -> Self:
        counts = np.zeros((classes, len(self.names)), np.int64)
        np.add.at(counts, (labels, self.locate(cells)), 1)
        return self.model_copy(update={"counts": tuple(map(tuple, counts.tolist()))})


def learn_periods(
    cells: pd.Series,
    unit: Period | None = None,
    owners: Codes | None = None,
    column: Column | None = None,
) -> Periods:
    """The periods of a time column, not yet counted. `column` tells if its numbers are times."""
    filled = cells.notna().to_numpy()
    known, holders = cells[filled], None if owners is None else owners[filled]
    names, cuts = _divided(known, unit, holders, column)
    if not 2 <= len(names) <= MAX_PERIODS:
        raise SettingError(
            f"The time column {cells.name!r} has {len(names):,} periods of {CROWD} or more people, "
            f"and 2 to {MAX_PERIODS} are needed. Name a column of dates or period numbers, "
            "or change prepare.period."
        )
    undated = len(cells) - len(known) >= CROWD
    return Periods(
        column=str(cells.name),
        names=("(no time)",) * undated + tuple(names),
        cuts=None if cuts is None else tuple(cuts),
        undated=undated,
    )


def _divided(
    known: pd.Series, unit: Period | None, owners: Codes | None, column: Column | None
) -> tuple[list[str], list[float] | None]:
    if pd.api.types.infer_dtype(known) in _DATES:
        return _calendar(_moments(known), unit, owners)
    if not pd.api.types.is_numeric_dtype(known) or pd.api.types.is_bool_dtype(known):
        _notify_of_ignored(unit, f"{known.name!r} holds labels, and each is a period")
        return in_time_order(_crowded(known, owners)), None
    if not isinstance(column, TimestampColumn):
        _notify_of_ignored(unit, f"the numbers of {known.name!r} are not read as dates")
    elif unit or (column.dated and known.nunique() > MAX_PERIODS):
        names, cuts = _calendar_in_digits(known, unit, owners, column)
        if 2 <= len(names) <= MAX_PERIODS:
            return names, cuts
        _notify_of_ignored(
            unit, f"{known.name!r} has {len(names):,} such periods, and not 2 to {MAX_PERIODS}"
        )
    return _numbered(known, owners)


def _notify_of_ignored(unit: Period | None, why: str) -> None:
    if unit:
        notify(f"Ignored prepare.period = {unit!r}: {why}.")


def _calendar_in_digits(
    known: pd.Series, unit: Period | None, owners: Codes | None, column: TimestampColumn
) -> tuple[list[str], list[float]]:
    """The cuts are in the column's own numbers. A placeholder such as 0 is a period of its own."""
    seconds = column.read(known)
    names, cuts = _calendar(Storage(dtype="datetime64[us]").from_numbers(seconds), unit, owners)
    cuts = first_from(np.array(cuts), column.storage.time_unit or "s").tolist()
    earliest = known[~np.isnan(seconds)].min()
    for placeholder in map(int, _crowded(known.where(np.isnan(seconds)), owners)):
        if placeholder < earliest:
            names, cuts = [str(placeholder), *names], [placeholder + 1, *cuts]
        else:
            names, cuts = [*names, str(placeholder)], [*cuts, placeholder]
    return names, cuts


def _calendar(
    moments: pd.Series, unit: Period | None, owners: Codes | None
) -> tuple[list[str], list[float]]:
    for candidate in [unit] if unit else ["month", "day", "hour", "year"]:
        spans = _crowded(moments.dt.to_period(_UNITS[candidate]), owners).sort_values()
        if 2 <= len(spans) <= MAX_PERIODS:
            break
    return list(map(str, spans)), _positions(pd.Series(spans[1:].start_time)).tolist()


def _numbered(known: pd.Series, owners: Codes | None) -> tuple[list[str], list[float]]:
    if known.nunique() <= MAX_PERIODS:
        values = [value for value in sorted(_crowded(known, owners)) if np.isfinite(value)]
        return [str(value).removesuffix(".0") for value in values], list(map(float, values[1:]))
    # A running clock, such as seconds since the start, has no periods of its own.
    cuts = np.unique(crowd_quantiles(known.to_numpy(float), _PARTS, owners)).tolist()
    return [f"part {part}" for part in range(1, len(cuts) + 2)], cuts


def _crowded(cells: pd.Series, owners: Codes | None) -> pd.Index:
    """A stray period would give its few rows away, and take too many draws to fill."""
    counts = cells.value_counts()
    people = people_by_value(cells, owners).reindex(counts.index)
    return counts.index[(people >= CROWD) & (counts >= len(cells) // _STRAY)]


def _moments(cells: pd.Series) -> pd.Series:
    """Clock time where the rows were recorded, since that is what a month is counted in."""
    return pd.to_datetime(cells).dt.tz_localize(None)


def _positions(cells: pd.Series) -> Floats:
    if pd.api.types.infer_dtype(cells) in _DATES:
        cells = (_moments(cells) - pd.Timestamp("1970-01-01")) // pd.Timedelta("1s")
    return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
