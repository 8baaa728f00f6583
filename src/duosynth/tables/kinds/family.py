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
    """Each wrong one gives way to one of the right family, if any shares its level.

    None leaves its level, which holds what the engine learned of the category itself.
    `families`, `levels` and `weights` have an entry for each category.
    """
    keys, sought = levels * MAX_LEVELS + families, levels[drawn] * MAX_LEVELS + wanted
    order = np.argsort(keys, kind="stable")
    mass = np.append(0, weights[order].cumsum())
    low, high = (mass[np.searchsorted(keys[order], sought, side)] for side in ("left", "right"))
    places = np.searchsorted(mass, low + rng.random(len(low)) * (high - low), "right") - 1
    replaced = (families[drawn] != wanted) & (high > low)
    return np.where(replaced, order.take(places, mode="clip"), drawn)
