"""Where categories must share levels, put together those that are alike in other columns."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from heapq import nlargest
from typing import NamedTuple

import numpy as np
import pandas as pd

from duosynth.core.seeds import stream
from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import MAX_LEVELS, Codes, Floats
from duosynth.tables.protection import CROWD, FEW_VALUES, first_holdings

_ROWS = 30_000
"""About how many rows are read for one column, unless that leaves a category under a crowd."""
_TRAITS = 32
_BEYOND_CHANCE = 6.0
"""In standard errors, and high because thousands of traits may be tried."""
_WORTH_IT = 0.05
"""The least correlation in a trait between two people of one category."""
_CLASS_LEANS = 4.0
"""In standard errors."""


class _Tie(NamedTuple):
    """How one trait goes with the categories."""

    strength: float
    means: Floats


def grouped_by_likeness(
    frame: pd.DataFrame,
    labels: Codes,
    owners: Codes | None,
    columns: Mapping[str, Column],
    made: Collection[str],
    seed: int,
) -> dict[str, Column]:
    """The columns, some regrouped. Those `made` by a rule keep their ties under any grouping."""
    drawn = [column for name, column in columns.items() if name not in made]
    regrouped = dict(columns)
    for column in drawn:
        if isinstance(column, CategoryColumn) and column.levels > MAX_LEVELS:
            codes = column.codes(frame[column.name])
            rows = witnesses(codes, column.sharing, owners, stream(seed, "likeness", column.name))
            if not len(rows) or _follows_frequency(labels[rows], column, codes[rows]):
                continue
            traits = (t for other in drawn for t in _traits(other, frame[other.name], rows))
            if ties := _ties(traits, codes[rows], column.levels):
                regrouped[column.name] = column.grouped_along(_leading(ties))
    return regrouped


def witnesses(
    codes: Codes, sharing: Codes, owners: Codes | None, rng: np.random.Generator
) -> Codes:
    """A sample of rows, one for each person in a category, of the categories that a crowd holds."""
    rows = rng.permutation(np.flatnonzero(np.isin(codes, sharing)))
    if owners is not None:
        rows = rows[first_holdings(pd.Series(codes[rows]), owners[rows])]
    held = pd.Series(rows).groupby(codes[rows])
    wanted = held.cumcount() < max(_ROWS // len(sharing), CROWD)
    return np.sort(rows[wanted & (held.transform("size") >= CROWD)])


def _follows_frequency(labels: Codes, column: CategoryColumn, codes: Codes) -> bool:
    """Whether a class leans to the rarer or commoner categories. Grouping by weight keeps that."""
    ranks = pd.Series(np.array(column.weights)[codes]).rank()
    classes = (ranks - ranks.mean()).groupby(labels)
    return bool((classes.sum() ** 2 > _CLASS_LEANS**2 * ranks.var() * classes.size()).any())


def _traits(column: Column, cells: pd.Series, rows: Codes) -> Iterator[Floats]:
    """A number's ranks, or a flag for each of a few categories. NaN is a missing number."""
    if isinstance(column, Quantity):
        yield pd.Series(column.read(cells.iloc[rows])).rank().to_numpy()
    elif isinstance(column, CategoryColumn) and column.levels <= FEW_VALUES:
        codes = column.codes(cells.iloc[rows])
        # The second of two flags says nothing new.
        for code in range(column.levels if column.levels > 2 else 1):
            yield (codes == code).astype(float)


def _ties(traits: Iterable[Floats], codes: Codes, levels: int) -> list[_Tie]:
    found = (_tie(trait, codes, levels) for trait in traits)
    return nlargest(_TRAITS, filter(None, found), key=lambda tie: tie.strength)


def _tie(trait: Floats, codes: Codes, levels: int) -> _Tie | None:
    """None unless people of one category clearly resemble each other in the trait."""
    known = ~np.isnan(trait)
    people = np.bincount(codes[known], minlength=levels)
    known &= people[codes] >= CROWD
    values, codes = trait[known], codes[known]
    if not len(values) or not values.std():
        return None
    people[people < CROWD] = 0
    values = (values - values.mean()) / values.std()
    squared = values**2
    sums, squares = np.bincount(codes, values, levels), np.bincount(codes, squared, levels)
    # Summed over pairs within a category. The error comes from the same pairs, so that a few
    # holders of a rare flag who meet by luck do not pass.
    agreement = sums @ sums - squares.sum()
    variance = 2 * (squares @ squares - squared @ squared)
    strength = min(agreement / (people @ (people - 1)), 1.0)
    if strength < _WORTH_IT or agreement**2 < _BEYOND_CHANCE**2 * variance:
        return None
    # A small category's mean is mostly luck, so it is shrunk towards everyone's.
    return _Tie(strength, sums * strength / (1 + np.maximum(people - 1, 0) * strength))


def _leading(ties: list[_Tie]) -> Floats:
    """Each category's place along the direction in which they differ most."""
    means = np.column_stack([tie.means for tie in ties])
    direction = np.linalg.eigh(means.T @ means)[1][:, -1]
    # Its sign is arbitrary, and may differ between machines.
    places: Floats = means @ (direction * np.sign(direction[np.abs(direction).argmax()]))
    return places
