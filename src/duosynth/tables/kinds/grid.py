"""The grid that a column's numbers lie on."""

import numpy as np

from duosynth.recipe.columns import MAX_DECIMALS
from duosynth.tables.matrix import Codes, Floats, denoised
from duosynth.tables.protection import CROWD, FEW_VALUES, FREQUENT

MAX_VALUES = 1000

_EXACT = 2.0**53
_PROBES = 256
_CENTS, _USUAL_SHARE = 2, 0.1
# A gap below both of these shares is left by arithmetic, as in 0.1 + 0.2 = 0.30000000000000004.
# Copy checks must forgive as much, so the second stays far under `without_last_bits`.
_NOISE_OF_STEP, _NOISE_OF_VALUE = 1e-6, 2e-15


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
    # Every second point of a full grid would lie on a coarser one, so probes are not evenly spaced.
    probes = np.sort(np.random.default_rng(0).choice(units, min(len(units), _PROBES), False))
    groups = max(len(probes) // 8, 1)
    divisors = {int(np.gcd.reduce(probes[start::groups])) for start in range(groups)}
    for divisor in sorted(divisors - {0, 1}, reverse=True):
        if rows[units % divisor != 0].sum() <= odd:
            return decimals, divisor / 10**decimals
    return decimals, None


def shorter_decimals(
    distinct: Floats, counts: Codes, decimals: int | None, float_type: type
) -> tuple[int, ...]:
    """Of 0, 1 and 2 decimals, those that many rows keep to though others have more.

    Frequent values are no evidence, as engines keep those one by one.
    """
    tried = tuple(range(min(MAX_DECIMALS if decimals is None else decimals, _CENTS + 1) + 1))
    rare = counts < FREQUENT
    needed = needed_decimals(distinct[rare], tried, float_type)
    rows = np.bincount(needed, counts[rare], len(tried))[: len(tried)]
    # By chance, each has a ninth of the rows of the next.
    usual = (rows[:-1] > rows[1:]) & (rows[:-1] >= max(FREQUENT, _USUAL_SHARE * counts.sum()))
    return tuple(np.flatnonzero(usual).tolist())


def needed_decimals(values: Floats, choices: tuple[int, ...], float_type: type) -> Codes:
    """The place of the first of these decimals that holds each value, or one past them."""
    values = values.clip(-_EXACT, _EXACT)  # larger ones are whole, and rounding could overflow
    kept: Floats = values.astype(float_type)
    noise = _NOISE_OF_VALUE * np.abs(values)
    holds = [np.abs(values.round(d).astype(float_type) - kept) <= noise for d in choices]
    return np.argmax([*holds, np.ones(len(values), bool)], axis=0)


def value_set(distinct: Floats, counts: Codes, spacing: float | None) -> tuple[float, ...]:
    """The values that nearly all rows keep to: a few of them, or codes scattered over a range."""
    if len(distinct) <= FEW_VALUES:
        shared = counts >= CROWD
        return tuple(distinct[shared]) if counts[shared].sum() >= 0.9 * counts.sum() else ()
    shared = counts >= FREQUENT
    values = distinct[shared]
    strayed = counts[~shared].sum() > 0.02 * (counts.sum() - counts.max())
    if strayed or not 2 < len(values) <= MAX_VALUES:
        return ()
    return tuple(values) if are_scattered(values, spacing) else ()


def are_scattered(rising: Floats, spacing: float | None) -> bool:
    return spacing is None or bool(len(rising) < 0.2 * (rising[-1] - rising[0]) / spacing)


def nearest_place(listed: tuple[float, ...], values: Floats) -> Floats:
    """The index of the nearest listed number, or NaN for a missing value."""
    halves = np.array(listed) / 2
    return np.where(np.isnan(values), np.nan, np.searchsorted(halves[1:] + halves[:-1], values))


def at_place(listed: tuple[float, ...], places: Floats) -> Floats:
    inside = np.nan_to_num(places).clip(0, len(listed) - 1).astype(int)
    return np.where(np.isnan(places), np.nan, np.array(listed)[inside])


def decimals_of(step: float) -> int:
    return next((d for d in range(MAX_DECIMALS) if round(step, d) == step), MAX_DECIMALS)


def _decimals(values: Floats, rows: Codes, odd: int, float_type: type) -> int | None:
    def fits(decimals: int, at: slice) -> bool:
        small = np.abs(values[at]) < _EXACT
        kept = values[at][small]
        gaps = np.abs(kept.round(decimals).astype(float_type) - kept.astype(float_type))
        off = gaps > np.minimum(_NOISE_OF_STEP / 10**decimals, _NOISE_OF_VALUE * np.abs(kept))
        if clean is not None:
            off &= clean[at][small] != kept.round(decimals)
        return bool(rows[at][small][off].sum() <= odd)

    if len(values) and np.abs(values).max() > 1e100:
        return None
    clean, probe = denoised(values), slice(None, None, len(values) // _PROBES + 1)
    return next(
        (d for d in range(MAX_DECIMALS + 1) if fits(d, probe) and fits(d, slice(None))), None
    )
