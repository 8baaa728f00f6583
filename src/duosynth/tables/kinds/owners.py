"""Which columns stand for a person, and so which rows belong to one."""

import re

import numpy as np
import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.tables.io.names import find_column, folded
from duosynth.tables.kinds.detect import column_kinds
from duosynth.tables.kinds.naming import suggests, words_of
from duosynth.tables.kinds.traits import codes_of, find_traits, fixed_by
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

_PERSON = re.compile("cust|client|user|member|person|patient|holder|borrower|applicant|ssn", re.I)
_HOLDING = re.compile("account|acct|card|^cc_?n", re.I)
"""What one person may have several of."""
_FEWEST_PEOPLE = 100
"""A key with fewer values stands for places or things, and counting by it would hide too much."""

Person = tuple[str, ...]
"""The columns that tell whose a row is: a repeating key, or several traits."""


def customer_keys(features: pd.DataFrame, recipe: Recipe) -> list[Person]:
    """The ways to tell people apart, likeliest first."""
    return _ranked(features, _keys(features, recipe), find_traits(features))


def owner_columns(features: pd.DataFrame, keys: list[str], recipe: Recipe) -> Person:
    """Those by which protection counts people rather than rows, if there are any."""
    wanted = recipe.audit.key
    named = [key for key in keys if wanted and folded(key) == folded(wanted)]
    if named and features[key := find_column(str(wanted), named, "audit.key")].nunique() >= CROWD:
        return (key,)
    many = [key for key in keys if features[key].nunique() >= _FEWEST_PEOPLE]
    traits = () if wanted is False else find_traits(features)
    return next(iter(_ranked(features, many, traits)), ())


def find_owners(features: pd.DataFrame, recipe: Recipe) -> Codes | None:
    """Each row's person, for steps that come before the schema."""
    return owners_by(features, owner_columns(features, _keys(features, recipe), recipe))


def owners_by(frame: pd.DataFrame, person: Person) -> Codes | None:
    return owner_codes(frame[list(person)]) if person and set(person) <= set(frame) else None


def owner_codes(cells: pd.DataFrame) -> Codes:
    """A code for each row's owner, by the first column.

    Where that is missing, the most varied of the others decides. A row with none is its own.
    """
    first, *others = codes_of(cells).values()
    codes = first.astype(np.int64)
    for line in sorted(others, key=lambda line: -line.max()):
        owner_of = np.full(line.max() + 2, -1)
        known = (codes >= 0) & (line >= 0)
        owner_of[line[known]] = codes[known]
        codes = np.where(codes < 0, owner_of[line], codes)
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    return [name for name, kind in column_kinds(features, recipe).items() if kind == "key"]


def _ranked(features: pd.DataFrame, keys: list[str], traits: Person) -> list[Person]:
    """Keys named like a person, then any that fix the traits, the traits, and other keys."""
    if len(keys) + bool(traits) < 2:
        return [traits] if traits else [(key,) for key in keys]
    codes = codes_of(features)
    fixed = {key: set(fixed_by(codes[key], codes)) for key in keys}
    theirs = {key for key in keys if 2 * len(fixed[key] & set(traits)) > len(traits)}
    owners = {key for key in keys if _personal(key) and _PERSON.search(key)}

    def rank(key: str) -> tuple[bool, bool, bool, int]:
        owned = key not in owners and bool(fixed[key] & owners)
        return not _personal(key), owned, key not in theirs, -len(fixed[key])

    people: list[Person] = [(key,) for key in sorted(keys, key=rank)]
    if traits:
        people.insert(sum(_personal(key) or key in theirs for key in keys), traits)
    return people


def _personal(name: str) -> bool:
    named = _PERSON.search(name) or _HOLDING.search(name)
    return bool(named) and not suggests("other party", words_of(name))
