"""Which columns stand for a person, and so which rows belong to one."""

import numpy as np
import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.tables.io.names import find_column, folded
from duosynth.tables.kinds.detect import column_kinds
from duosynth.tables.kinds.ranking import FEWEST_PEOPLE, Person, chosen_person, ranked_people
from duosynth.tables.kinds.traits import codes_of, find_traits
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

_RECURRING = 0.05  # of the values: a few duplicated rows or a common "none" make no key


def keys_among(features: pd.DataFrame, kinds: dict[str, str], recipe: Recipe) -> list[str]:
    """A key that is declared an identifier gets no repeats, but still tells people apart."""
    declared = {folded(name) for name, said in recipe.columns.items() if said.kind == "identifier"}
    return [
        name
        for name, kind in kinds.items()
        if kind == "key"
        or (folded(name) in declared and (features[name].value_counts() > 1).mean() > _RECURRING)
    ]


def customer_keys(features: pd.DataFrame, recipe: Recipe) -> list[Person]:
    """The ways to tell people apart, likeliest first, or the one that the recipe names."""
    keys = _keys(features, recipe)
    if isinstance(named := recipe.audit.key, str):
        return [chosen_person(features, find_column(named, features, "audit.key"), keys, recipe)]
    keys = [key for key in keys if features[key].nunique() > 1]  # one value parts no rows
    return ranked_people(features, keys, find_traits(features), recipe)


def owner_columns(features: pd.DataFrame, keys: list[str], recipe: Recipe) -> Person:
    """Those by which protection counts people rather than rows, if there are any."""
    wanted = recipe.audit.key
    named = [key for key in keys if wanted and folded(key) == folded(wanted)]
    if named and features[key := find_column(str(wanted), named, "audit.key")].nunique() >= CROWD:
        return chosen_person(features, key, keys, recipe)
    many = [key for key in keys if features[key].nunique() >= FEWEST_PEOPLE]
    traits = () if wanted is False else find_traits(features)
    person = next(iter(ranked_people(features, many, traits, recipe)), traits)
    return person if person is traits else chosen_person(features, person[0], keys, recipe)


def find_owners(features: pd.DataFrame, recipe: Recipe) -> Codes | None:
    """Each row's person, for steps that come before the schema."""
    return owners_by(features, owner_columns(features, _keys(features, recipe), recipe))


def owners_by(frame: pd.DataFrame, person: Person) -> Codes | None:
    return owner_codes(frame[list(person)]) if person and set(person) <= set(frame) else None


def owner_codes(cells: pd.DataFrame) -> Codes:
    """A code for each row's owner, by the first column.

    Where that is missing, the most varied of the others that has been seen with it decides. Failing
    that, the others tell people apart in turn, and a row with none is a person of its own.
    """
    first, *others = codes_of(cells).values()
    codes = first.astype(np.int64)
    for line in sorted(others, key=lambda line: -line.max(initial=-1)):
        codes = _filled_by(codes, line)
    for line in others:
        codes = _filled_by(codes, line)
        unmet = (codes < 0) & (line >= 0)
        codes[unmet] = codes.max() + 1 + np.unique(line[unmet], return_inverse=True)[1]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _filled_by(codes: Codes, line: Codes) -> Codes:
    """A row without a code takes that of another with the same value in `line`."""
    owner_of = np.full(line.max(initial=-1) + 2, -1)  # the last is for a missing value
    known = (codes >= 0) & (line >= 0)
    owner_of[line[known]] = codes[known]
    return np.where(codes < 0, owner_of[line], codes)


def _keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    return keys_among(features, column_kinds(features, recipe), recipe)
