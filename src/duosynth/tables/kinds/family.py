"""Make a category agree with the family that was drawn for it, as a zip does with its state."""

import numpy as np

from duosynth.tables.matrix import MAX_LEVELS, Codes, Floats


def of_families(
    drawn: Codes,
    wanted: Codes,
    families: Codes,
    levels: Codes,
    weights: Floats,
    rng: np.random.Generator,
) -> Codes:
    """Each wrong one gives way to one of the right family, which shares its level if any does.

    `families`, `levels` and `weights` have an entry for each category.
    """
    groups = levels * MAX_LEVELS
    anywhere = _pick(families, weights, wanted, drawn, rng)
    nearby = _pick(groups + families, weights, groups[drawn] + wanted, anywhere, rng)
    return np.where(families[drawn] == wanted, drawn, nearby)


def _pick(
    keys: Codes, weights: Floats, wanted: Codes, otherwise: Codes, rng: np.random.Generator
) -> Codes:
    """For each wanted key, the place of one that equals it, drawn by weight."""
    order = np.argsort(keys, kind="stable")
    mass = np.append(0, weights[order].cumsum())
    low, high = (mass[np.searchsorted(keys[order], wanted, side)] for side in ("left", "right"))
    places = np.searchsorted(mass, low + rng.random(len(low)) * (high - low), "right") - 1
    return np.where(high > low, order.take(places, mode="clip"), otherwise)
