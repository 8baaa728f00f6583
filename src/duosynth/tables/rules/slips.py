"""How far each row is from a rule that nearly all keep. The rows that are off may be the frauds."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.core.records import Record
from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.kinds.grid import MAX_VALUES
from duosynth.tables.kinds.number import NumberColumn
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD, FREQUENT, people_by_value, people_in
from duosynth.tables.rules.base import hidden_column

NEARLY_ALL = 0.9
_HEAP_SHARE, _OVER_CHANCE = 0.25, 3
_BLUR = (0.01, 0.05)  # of a slip's size


class Slips(Record):
    """One field, which is missing where a row is not off.

    A zero there would be smeared by some engines, and make a few dozen slips look like strays.
    """

    column: NumberColumn
    common: tuple[float, ...] = Constraint(default=(), max_length=MAX_VALUES)
    """Those that many people share, such as a fee."""

    @classmethod
    def learn(
        cls, target: str, slips: Floats, owners: Codes | None, labels: Codes | None
    ) -> Self | None:
        """None if too few people are off."""
        if people_in(~np.isnan(slips), owners) < CROWD:
            return None
        column = hidden_column(target, "slip", slips, ColumnOptions(missing=True), owners, labels)
        people = people_by_value(pd.Series(slips), owners)
        common = people.index[people >= FREQUENT].dropna()[:MAX_VALUES]
        return cls(column=column, common=column.values or tuple(sorted(common)))

    def encode(self, slips: Floats, rng: np.random.Generator) -> Floats:
        """Rare slips are blurred: a class may hold just one, which a kernel would give back."""
        # Equal ones stay equal, so that an engine still sees how few people hold them.
        distinct, codes = np.unique(slips, return_inverse=True)
        blur = (rng.uniform(*_BLUR, len(distinct)) * rng.choice((-1, 1), len(distinct)))[codes]
        return self.column.protect(np.where(np.isin(slips, self.common), slips, slips * (1 + blur)))

    def decode(self, drawn: Floats) -> Floats:
        return np.nan_to_num(self.column.protect(drawn))


def slips_of(made: Floats, wanted: Floats, allowed: Floats | float = 0) -> Floats:
    """NaN where a row is not off."""
    slips = wanted - made
    return np.where(np.isfinite(slips) & (np.abs(slips) > allowed), slips, np.nan)


def share_kept(made: Floats, wanted: Floats, allowed: Floats | float = 0) -> float:
    """Of the rows in which both are known."""
    gaps = np.abs(wanted - made)
    return int(np.sum(gaps <= allowed)) / max(int(np.sum(~np.isnan(gaps))), 1)


def are_heaped(wanted: Floats, off: Mask, sources: Iterable[Floats] = ()) -> bool:
    """Whether the rows that are off favour one number, such as a refusal's zero, or copy a source.

    An engine gives those back exactly, and a drawn slip would not.
    """
    if off.sum() < FREQUENT:
        return False
    heaps = (wanted == line for line in (commonest(wanted[off]), *sources))
    return any(h[off].mean() > max(_HEAP_SHARE, _OVER_CHANCE * h[~off].mean()) for h in heaps)


def commonest(line: Floats) -> float:
    values, counts = np.unique(line, return_counts=True)
    return float(values[counts.argmax()])
