"""The grid that a column's numbers lie on."""

import numpy as np

from duosynth.recipe.columns import MAX_DECIMALS
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD

_EXACT = 2.0**53
_PROBES = 256


def find_grid(
    distinct: Floats, counts: Codes, float_type: type = np.float64
) -> tuple[int | None, float | None]:
    """The decimals, and the step if it is coarser than they are. A few odd rows are overruled."""
    values, rows = distinct[distinct != 0], counts[distinct != 0]
    odd = min(CROWD - 1, int(rows.sum()) // 100)
    decimals = _decimals(values, rows, odd, float_type)
    if decimals is None or len(values) < 3 or np.abs(values).max() >= _EXACT / 10**decimals:
        return decimals, None
    units = np.rint(values * 10**decimals).astype(np.int64)
    probes = units[:: len(units) // _PROBES + 1]
    groups = max(len(probes) // 8, 1)
    divisors = {int(np.gcd.reduce(probes[start::groups])) for start in range(groups)}
    for divisor in sorted(divisors - {0, 1}, reverse=True):
        if rows[units % divisor != 0].sum() <= odd:
            return decimals, divisor / 10**decimals
    return decimals, None


def decimals_of(step: float) -> int:
    return next((d for d in range(MAX_DECIMALS) if round(step, d) == step), MAX_DECIMALS)


def _decimals(values: Floats, rows: Codes, odd: int, float_type: type) -> int | None:
    def fits(decimals: int, at: slice) -> bool:
        small = np.abs(values[at]) < _EXACT
        kept = values[at][small]
        off = kept.round(decimals).astype(float_type) != kept.astype(float_type)
        return bool(rows[at][small][off].sum() <= odd)

    if len(values) and np.abs(values).max() > 1e100:
        return None
    probe = slice(None, None, len(values) // _PROBES + 1)
    return next(
        (d for d in range(MAX_DECIMALS + 1) if fits(d, probe) and fits(d, slice(None))), None
    )
