"""Which of two times to measure from the other. That one is a sum of two draws, and so blurred."""

import numpy as np
import pandas as pd

from duosynth.tables.kinds.time_numbers import DAY, WEEK, month_number, month_start
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Columns, quantity
from duosynth.tables.rules.months import find_term
from duosynth.tables.rules.order import Order
from duosynth.tables.rules.plan import Plan

_WIDER, _FAR_WIDER = 1.25, 2  # in all rows, and in one class
_HEAP_PEOPLE, _HEAP_SHARE, _OVER_BLURRED = 10, 0.03, 2.5
_SURE = 5  # in standard errors
_TRIALS = 20_000


def is_measured_back(
    forth: Order, frame: pd.DataFrame, columns: Columns, plan: Plan, leaning: bool
) -> bool:
    """Whether the later is the sharper, as a month's payments are beside opening dates.

    If `leaning`, it need only be about as sharp.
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
    if clearest <= least or find_term(start, end, plan.owners) is not None:
        return False
    if plan.owners is not None:
        parts = [rows[~pd.Index(plan.owners[rows]).duplicated()] for rows in parts]
    return not any(_loses_a_heap(start[rows], end[rows]) for rows in parts if len(rows))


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
    in_month = times - month_start(month_number(times))
    return [pd.Series(b).value_counts() for b in (times // DAY, times // WEEK, in_month // DAY)]
