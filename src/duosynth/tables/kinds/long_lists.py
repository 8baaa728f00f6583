"""Numbers from a long list, such as each area's income, of which many entries have few holders.

`trees` draws those exactly only in a large class, and a small one would stand out by missing them.
"""

import numpy as np

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.grid import MAX_VALUES, STRAY_SHARE, are_scattered
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.profile import MANY, Profile
from duosynth.tables.protection import FREQUENT_IN_A_LIST, is_closed_list

_MOST_UNLISTED = 0.2


def kept_to_a_long_list(column: Column, profile: Profile) -> Numeric | None:
    """This column, with each value moved to the nearest common one, if it has such a list."""
    if not isinstance(column, Numeric) or column.values or column.storage.widened:
        return None
    declared = profile.options.step or profile.options.decimals is not None
    if declared or np.sum(profile.spread[1] >= FREQUENT_IN_A_LIST) <= MANY:
        return None
    people = profile.once_for_each(scaled=True)
    values = _entries(people, column)
    if not values or people.leaves_out_a_class(values):
        return None
    plain = {name: getattr(column, name) for name in Numeric.model_fields}
    return type(column)(**plain | {"values": values, "low": values[0], "high": values[-1]})


def _entries(people: Profile, column: Numeric) -> tuple[float, ...]:
    distinct, counts = people.spread
    listed = (counts >= FREQUENT_IN_A_LIST) & (distinct >= column.low) & (distinct <= column.high)
    if not (is_closed_list(counts) and MANY < listed.sum() <= MAX_VALUES):
        return ()
    values, rows = distinct[listed], counts.sum() - counts.max()
    outside = counts[(distinct < values[0]) | (distinct > values[-1])].sum()
    covered = counts[~listed].sum() <= _MOST_UNLISTED * rows and outside <= STRAY_SHARE * rows
    return tuple(values.tolist()) if covered and are_scattered(values, column.spacing) else ()
