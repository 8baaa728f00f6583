"""Codes far from a column's amounts, such as 999999998. An average of both would be neither."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from duosynth.tables.kinds.grid import at_place, nearest_place
from duosynth.tables.matrix import Floats, Mask, Matrix
from duosynth.tables.protection import FREQUENT

_FAR = 10  # times as far as the amounts reach
_MOST_CODES = 10
_KINDRED = 1e-3


@dataclass(frozen=True)
class FarCodes:
    codes: tuple[float, ...] = ()
    kindred: tuple[float, ...] = ()
    """Those beside them that too few hold, such as 999999994."""

    @classmethod
    def find(cls, distinct: Floats, frequent: Mask) -> Self:
        """Among the few rising values that lie beyond a vast gap, the `frequent` ones."""
        far = _beyond_a_gap(distinct) | _beyond_a_gap(-distinct[::-1])[::-1]
        codes, others = distinct[far & frequent], distinct[far & ~frequent]
        beside = np.isclose(others[:, None] / 2, codes / 2, rtol=_KINDRED, atol=0).any(axis=1)
        return cls(tuple(codes.tolist()), tuple(others[beside].tolist()))


def with_kindred_codes_merged(table: Matrix, far: Sequence[FarCodes]) -> Matrix:
    """Each becomes the nearest frequent code."""
    coded = [at for at, own in enumerate(far) if own.kindred and table.fields[at].levels is None]
    values = table.values.copy() if coded else table.values
    for at in coded:
        rows, codes = np.isin(values[:, at], far[at].kindred), far[at].codes
        values[rows, at] = at_place(codes, nearest_place(codes, values[rows, at]))
    return replace(table, values=values)


def _beyond_a_gap(distinct: Floats) -> Mask:
    halves = distinct / 2  # so that no difference overflows
    lasts = np.arange(max(len(halves) - 1 - _MOST_CODES, FREQUENT + _MOST_CODES), len(halves) - 1)
    # The other end's few may be codes too.
    vast = (halves[lasts + 1] - halves[lasts]) / _FAR > halves[lasts] - halves[_MOST_CODES:][:1]
    return np.arange(len(halves)) > lasts[vast].min(initial=len(halves))
