"""Codes far from a column's amounts, such as 999999998. An average of both would be neither."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from duosynth.tables.kinds.grid import at_place, nearest_place
from duosynth.tables.matrix import Floats, Mask, Matrix
from duosynth.tables.protection import FREQUENT

_FAR = 10  # times as far as the amounts reach
_MOST_CODES = 10
_KINDRED = 1e-3


def find_far_codes(distinct: Floats, frequent: Mask) -> tuple[float, ...]:
    """Those of the rising values that are `frequent`, and among a few beyond a vast gap."""
    far = _beyond_a_gap(distinct) | _beyond_a_gap(-distinct[::-1])[::-1]
    return tuple(distinct[far & frequent].tolist())


def with_kindred_codes_merged(table: Matrix, far_codes: Sequence[tuple[float, ...]]) -> Matrix:
    """A code that too few hold, such as 999999994, becomes its frequent neighbour."""
    coded = [at for at, codes in enumerate(far_codes) if codes and table.fields[at].levels is None]
    values = table.values.copy() if coded else table.values
    for at in coded:
        line = values[:, at]
        nearest = at_place(far_codes[at], nearest_place(far_codes[at], line))
        kindred = np.abs(line / 2 - nearest / 2) <= _KINDRED * np.abs(nearest / 2)
        line[kindred] = nearest[kindred]
    return replace(table, values=values)


def _beyond_a_gap(distinct: Floats) -> Mask:
    halves = distinct / 2  # so that no difference overflows
    lasts = np.arange(max(len(halves) - 1 - _MOST_CODES, FREQUENT + _MOST_CODES), len(halves) - 1)
    # The other end's few may be codes too.
    vast = (halves[lasts + 1] - halves[lasts]) / _FAR > halves[lasts] - halves[_MOST_CODES:][:1]
    return np.arange(len(halves)) > lasts[vast].min(initial=len(halves))
