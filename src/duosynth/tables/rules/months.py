"""Arithmetic in calendar months, on seconds since 1970. A missing time stays missing."""

from typing import Literal, get_args

import numpy as np

from duosynth.tables.kinds.time_numbers import DAY, month_number, month_start
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT, people_in

Shortfall = Literal[0, 1, 86_400]
"""In seconds: a term ends on its anniversary, just before it, or on the day before."""

MONTH = 31 * DAY
"""On the scale of `on_even_months`."""
USUAL_MONTH = 365.25 * DAY / 12
_NEAR = 3.5 * DAY
_NEARLY_ALL = 0.9


def on_even_months(seconds: Floats, *, complete: bool = False) -> Floats:
    """The times as if every month had 31 days, so that anniversaries are evenly spaced.

    If `complete`, each month's last day is its 31st.
    """
    months = month_number(seconds)
    within = seconds - month_start(months)
    if complete:
        last_day = seconds + DAY >= month_start(months + 1)
        within = np.where(last_day, MONTH - DAY + within % DAY, within)
    return months * MONTH + within


def find_term(start: Floats, end: Floats, owners: Codes | None) -> Shortfall | None:
    """The shortfall that nearly all times have which lie near an anniversary of their start."""
    for shortfall in get_args(Shortfall):
        due = term_ends(start, end - start, shortfall)
        kept = due == end
        if (
            people_in(kept, owners) >= FREQUENT
            and kept.sum() > _NEARLY_ALL * np.isfinite(due).sum()
        ):
            return shortfall
    return None


def term_ends(start: Floats, gaps: Floats, shortfall: Shortfall) -> Floats:
    """The end of the term of whole months that each gap nearly is. NaN where it is near none."""
    months = np.rint(gaps / USUAL_MONTH)
    near = (months > 0) & (np.abs(gaps + shortfall - months * USUAL_MONTH) <= _NEAR)
    return months_later(start, np.where(near, months, np.nan)) - shortfall


def months_later(seconds: Floats, count: Floats) -> Floats:
    """The same day and time, or the last day of a month that is too short."""
    months = month_number(seconds)
    day, time = np.divmod(seconds - month_start(months), DAY)
    start, following = month_start(months + count), month_start(months + count + 1)
    return np.minimum(start + day * DAY, following - DAY) + time
