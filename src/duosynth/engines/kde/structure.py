"""Which features stand alone, and which are predicted from a partner."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import Field as Constraint

from duosynth.core.errors import SettingError, TableError, suggest
from duosynth.core.records import Record
from duosynth.engines.kde.selection import select_features
from duosynth.tables.matrix import Codes, Field, Floats, Matrix

LEAST_RANGE, _LARGEST = 1e-150, 1e150
"""Beyond these, the squares in a variance vanish or overflow."""


class Pair(Record):
    """Field `y` is predicted from field `x`."""

    y: int
    x: int
    correlation: float = Constraint(ge=-1, le=1)


class Structure(Record):
    """Fields by position. Each one is independent or in exactly one pair."""

    selected: tuple[int, ...]
    unpaired: tuple[int, ...]
    pairs: tuple[Pair, ...]

    @property
    def independent(self) -> tuple[int, ...]:
        return self.selected + self.unpaired

    def covers(self, fields: int) -> bool:
        paired = [side for pair in self.pairs for side in (pair.y, pair.x)]
        return sorted([*self.independent, *paired]) == list(range(fields))


def find_structure(table: Matrix, labels: Codes | None, named: Mapping[str, str]) -> Structure:
    """`named` maps a predicted field to its predictor; those pairs win over selection."""
    _check_sizes(table)
    sides = [(_position(y, table.fields), _position(x, table.fields)) for y, x in named.items()]
    free = set(range(len(table.fields))).difference(*sides)
    selected = set() if labels is None else free & set(select_features(table.values, labels))
    matrix = correlations(table.values)
    for first, second in _greedy_pairs(np.abs(matrix), sorted(free - selected)):
        # A line suits a number better than it suits a category's codes.
        only_first_is_number = table.fields[second].levels and not table.fields[first].levels
        sides.append((first, second) if only_first_is_number else (second, first))
    return Structure(
        selected=tuple(sorted(selected)),
        unpaired=tuple(sorted(free.difference(selected, *sides))),
        pairs=tuple(Pair(y=y, x=x, correlation=matrix[y, x]) for y, x in sides),
    )


def correlations(values: Floats) -> Floats:
    """Pearson's, with 0 for a constant column. Rounded, so BLAS threading cannot break a tie."""
    varying = np.flatnonzero(np.ptp(values, axis=0) > LEAST_RANGE)
    matrix = np.zeros((values.shape[1], values.shape[1]))
    if len(varying):
        matrix[np.ix_(varying, varying)] = np.corrcoef(values[:, varying], rowvar=False)
    return matrix.round(6) + 0.0


def _check_sizes(table: Matrix) -> None:
    for field, column in zip(table.fields, table.values.T, strict=True):
        if (np.abs(column) > _LARGEST).any():
            raise TableError(
                f"{field.name!r} has numbers beyond ±{_LARGEST:g}, too large for 'kde-shift'. "
                "Give the column a min and max in the recipe, or use another engine."
            )


def _greedy_pairs(strength: Floats, candidates: Sequence[int]) -> Iterator[tuple[int, int]]:
    firsts, seconds = np.array(candidates, int)[np.array(np.triu_indices(len(candidates), 1))]
    order = np.argsort(-strength[firsts, seconds], kind="stable")
    left = set(candidates)
    for first, second in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True):
        if first in left and second in left:
            left -= {first, second}
            yield first, second


def _position(name: str, fields: Sequence[Field]) -> int:
    names = [field.name for field in fields]
    if name not in names:
        raise SettingError(
            f"The setting 'pairs' names {name!r}, which is not a modelled feature. "
            f"{suggest(name, names)}"
        )
    return names.index(name)
