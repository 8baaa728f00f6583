"""Which columns stand for a person, and so which rows belong to one."""

import numpy as np
import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.tables.io.names import find_column, folded
from duosynth.tables.kinds.detect import column_kinds
from duosynth.tables.kinds.ranking import Person, ranked_people
from duosynth.tables.kinds.traits import codes_of, find_traits
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

_FEWEST_PEOPLE = 100
"""A key with fewer values stands for places or things, and counting by it would hide too much."""


def customer_keys(features: pd.DataFrame, recipe: Recipe) -> list[Person]:
    """The ways to tell people apart, likeliest first."""
    return ranked_people(features, _keys(features, recipe), find_traits(features))


def owner_columns(features: pd.DataFrame, keys: list[str], recipe: Recipe) -> Person:
    """Those by which protection counts people rather than rows, if there are any."""
    wanted = recipe.audit.key
    named = [key for key in keys if wanted and folded(key) == folded(wanted)]
    if named and features[key := find_column(str(wanted), named, "audit.key")].nunique() >= CROWD:
        return (key,)
    many = [key for key in keys if features[key].nunique() >= _FEWEST_PEOPLE]
    traits = () if wanted is False else find_traits(features)
    return next(iter(ranked_people(features, many, traits)), ())


def find_owners(features: pd.DataFrame, recipe: Recipe) -> Codes | None:
    """Each row's person, for steps that come before the schema."""
    return owners_by(features, owner_columns(features, _keys(features, recipe), recipe))


def owners_by(frame: pd.DataFrame, person: Person) -> Codes | None:
    return owner_codes(frame[list(person)]) if person and set(person) <= set(frame) else None


def owner_codes(cells: pd.DataFrame) -> Codes:
    """A code for each row's owner, by the first column.

    Where that is missing, the most varied of the others that has been seen with it decides. Failing
    that, the second column tells people apart, and a row without it is a person of its own.
    """
    first, *others = codes_of(cells).values()
    codes = first.astype(np.int64)
    for line in sorted(others, key=lambda line: -line.max()):
        owner_of = np.full(line.max() + 2, -1)
        known = (codes >= 0) & (line >= 0)
        owner_of[line[known]] = codes[known]
        codes = np.where(codes < 0, owner_of[line], codes)
    if others and (unmet := (codes < 0) & (others[0] >= 0)).any():
        codes[unmet] = codes.max() + 1 + np.unique(others[0][unmet], return_inverse=True)[1]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    return [name for name, kind in column_kinds(features, recipe).items() if kind == "key"]
