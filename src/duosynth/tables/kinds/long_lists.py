"""Numbers from a long list, such as each area's income, of which many entries have few holders.

`trees` draws those exactly only in a large class, and a small one would stand out by missing them.
"""

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.grid import MAX_VALUES, are_scattered, at_place, nearest_place
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.profile import MANY, Profile
from duosynth.tables.protection import FREQUENT_IN_A_LIST, is_closed_list

_MOST_UNLISTED = 0.2
_MOST_MOVED = 0.02  # of the usual distance from the median


def kept_to_a_long_list(column: Column, profile: Profile) -> Numeric | None:
    """This column, with each value moved to the nearest common one, if it has such a list."""
    if not isinstance(column, Numeric) or column.values or column.storage.widened:
        return None
    declared = profile.options.step or profile.options.decimals is not None
    if declared or np.sum(profile.spread[1] >= FREQUENT_IN_A_LIST) <= MANY:
        return None
    people = profile.once_for_each(scaled=True)
    values = _entries(people, column)
    if not values or people.leaves_out_a_class(values) or _moves_far(people, column, values):
        return None
    plain = {name: getattr(column, name) for name in Numeric.model_fields}
    return type(column)(**plain | {"values": values, "low": values[0], "high": values[-1]})


def _entries(people: Profile, column: Numeric) -> tuple[float, ...]:
    distinct, counts = people.spread
    listed = (counts >= FREQUENT_IN_A_LIST) & (distinct >= column.low) & (distinct <= column.high)
    if not (is_closed_list(counts) and MANY < listed.sum() <= MAX_VALUES):
        return ()
    values = distinct[listed]
    covered = counts[~listed].sum() <= _MOST_UNLISTED * (counts.sum() - counts.max())
    return tuple(values.tolist()) if covered and are_scattered(values, column.spacing) else ()


def _moves_far(people: Profile, column: Numeric, values: tuple[float, ...]) -> bool:
    """Whether some class would, as it does if the dear items are the seldom sold."""
    known = np.isfinite(people.numbers)
    halves = people.numbers[known].clip(column.low, column.high) / 2  # so that nothing overflows
    moved = np.abs(halves - at_place(values, nearest_place(values, 2 * halves)) / 2)
    labels = np.zeros(len(halves)) if people.labels is None else people.labels[known]
    usual = np.median(np.abs(halves - np.median(halves)))
    return bool(pd.Series(moved).groupby(labels).mean().max() > _MOST_MOVED * usual)
