"""Which of two times to measure from the other. That one is a sum of two draws, and so blurred."""

import numpy as np
import pandas as pd

from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.time_numbers import DAY, HOUR, WEEK, month_number, month_start
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Columns, quantity
from duosynth.tables.rules.months import find_term
from duosynth.tables.rules.order import Order
from duosynth.tables.rules.plan import Plan

_WIDER, _FAR_WIDER = 1.25, 2  # in all rows, and in one class
_HEAP_PEOPLE, _HEAP_SHARE, _OVER_BLURRED = 10, 0.03, 2.5
_SURE = 5  # in standard errors
_TRIALS = 20_000
_FAR_MORE = 0.1  # of the rows, or of a class's


def is_measured_back(
    forth: Order, frame: pd.DataFrame, columns: Columns, plan: Plan, leaning: bool
) -> bool:
    """Whether the later is the sharper, as a month's payments are beside opening dates.

    If `leaning`, it need only be about as sharp. Its seasons, days and hours count too.
    """
    if not isinstance(columns[forth.target], TimestampColumn):
        return False
    if plan.works_out(forth.target):  # so it can have no gap of its own
        return True
    start, end = (quantity(columns, name).read(frame[name]) for name in (forth.other, forth.target))
    known = ~np.isnan(end - start)
    classes = [plan.labels == k for k in np.unique(plan.labels)]
    parts = [np.flatnonzero(known & rows) for rows in (known, *classes)]
    whole, *each = (np.log(_narrowest(start[rows]) / _narrowest(end[rows])) for rows in parts)
    clearest = max([whole, *(one for one in each if abs(one) > np.log(_FAR_WIDER))], key=abs)
    least = np.log(1 / _WIDER if leaning else _WIDER)
    if plan.owners is not None:
        parts = [rows[~pd.Index(plan.owners[rows]).duplicated()] for rows in parts]
    parts = [rows for rows in parts if len(rows)]
    if clearest <= least:
        later = _calendar_lost(quantity(columns, forth.target), end, start, parts)
        earlier = _calendar_lost(quantity(columns, forth.other), start, end, parts)
        # A later time that is made already can have no second gap, so only the earlier can lose.
        if not (earlier < _FAR_MORE if plan.makes(forth.target) else later > earlier + _FAR_MORE):
            return False
    if find_term(start, end, plan.owners) is not None:
        return False
    return not any(_loses_a_heap(start[rows], end[rows]) for rows in parts)


def _calendar_lost(column: Quantity, times: Floats, anchors: Floats, parts: list[Codes]) -> float:
    """The largest share of any part that would leave its months, days of the month or hours."""
    rng, lost = np.random.default_rng(0), 0.0
    for rows in parts:
        rows = rng.choice(rows, min(len(rows), _TRIALS), replace=False)
        real, gaps = times[rows], (times - anchors)[rows]
        drawn = rng.integers(len(rows), size=_TRIALS)
        blurred = column.snap(rng.choice(anchors[rows], _TRIALS) + gaps[drawn])
        # A gap of a day or more keeps its own time of day.
        clock = np.where(np.abs(gaps[drawn]) < DAY, blurred, real[drawn])
        lost = max(
            lost,
            _excess(month_number(real) % 12, month_number(blurred) % 12),
            _excess(_day_of_month(real), _day_of_month(blurred)),
            _excess(real % DAY // HOUR, clock % DAY // HOUR),
        )
    return lost


def _excess(real: Floats, made: Floats) -> float:
    """The share of `real` by which some of its small whole numbers are clearly the commoner."""
    own, theirs = (np.bincount(x.astype(np.int64), minlength=31) / len(x) for x in (real, made))
    clear = own > theirs + _SURE * np.sqrt((theirs + 1 / len(real)) / len(real))
    return float((own - theirs)[clear].sum())


def _narrowest(times: Floats) -> float:
    """The shortest stretch that holds a third of these, plus a day. Too few show nothing."""
    times, third = np.sort(times), len(times) // 3
    return DAY + (float((times[third:] - times[:-third]).min()) if third >= FREQUENT else 0)


def _loses_a_heap(start: Floats, end: Floats) -> bool:
    """Whether the earlier times heap on a date, a week or a day of the month, as blurred do not."""
    rng = np.random.default_rng(0)
    blurred = rng.choice(end, _TRIALS) - rng.choice(end - start, _TRIALS)
    for real, made in zip(_bins(start), _bins(blurred), strict=True):
        expected = made.reindex(real.index, fill_value=0) * len(start) / _TRIALS
        least = np.maximum(_OVER_BLURRED * expected, expected + _SURE * np.sqrt(expected + 1))
        if (real >= least.clip(max(_HEAP_PEOPLE, _HEAP_SHARE * len(start)))).any():
            return True
    return False


def _bins(times: Floats) -> list[pd.Series]:
    bins = times // DAY, times // WEEK, _day_of_month(times)
    return [pd.Series(line).value_counts() for line in bins]


def _day_of_month(times: Floats) -> Floats:
    return (times - month_start(month_number(times))) // DAY
