"""Round moments that one class favours: a month's end, 1 January, the quarter hour.

Each is too rare for an engine to keep by itself, so a field says which a row falls on, if any.
"""

from typing import Literal

import numpy as np

from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.time_numbers import DAY, HOUR, month_number, month_start
from duosynth.tables.matrix import Codes, Floats

Mark = Literal["year's start", "month's start", "month's end", "hour", "quarter hour", "minute"]
Marks = tuple[Mark, ...]
"""Days or times of day, but not both. A row has the first that it falls on."""

_DAYS: dict[Mark, tuple[int, int]] = {
    "year's start": (12, 0),
    "month's start": (1, 0),
    "month's end": (1, DAY),
}
"""The months from one to the next, and the seconds by which each precedes a month's start."""
_TIMES: dict[Mark, int] = {"hour": HOUR, "quarter hour": HOUR // 4, "minute": 60}
_FAVOURED = 0.1


def find_marks(profile: Profile) -> tuple[Marks, ...]:
    families = (_favoured(profile, tuple(family)) for family in (_DAYS, _TIMES))
    return tuple(filter(None, families))


def are_days(marks: Marks) -> bool:
    return marks[0] in _DAYS


def mark_codes(seconds: Floats, marks: Marks) -> Codes:
    """One more than the index of each time's mark, or 0."""
    on = [_nearest(seconds, mark) == seconds for mark in marks]
    return np.select(on, list(range(1, len(marks) + 1)), 0)


def on_marks(seconds: Floats, codes: Codes, marks: Marks, stride: Floats) -> Floats:
    """Each time moved to its mark. One with none that fell on a mark moves off it by `stride`."""
    aside = np.where(mark_codes(seconds, marks) > 0, seconds + stride, seconds)
    return np.choose(codes, [aside, *(_nearest(seconds, mark) for mark in marks)])


def _favoured(profile: Profile, family: Marks) -> Marks:
    seconds, found = profile.numbers, list[Mark]()
    for mark in family:
        on = mark_codes(seconds, (*found, mark)) > len(found)
        if profile.sets_a_class_apart(on, share=_FAVOURED):
            found.append(mark)
    return tuple(found)


def _nearest(seconds: Floats, mark: Mark) -> Floats:
    """A day's mark keeps the time of day, and a time's mark the day."""
    time = seconds % DAY
    if mark in _TIMES:
        step = _TIMES[mark]
        return seconds - time + np.minimum(np.rint(time / step) * step, DAY - step)
    months, early = _DAYS[mark]
    day = seconds - time + early
    before, after = (month_start((month_number(day) // months + k) * months) for k in (0, 1))
    return np.where(day - before <= after - day, before, after) - early + time
