"""Which columns stand for a person, and so which rows belong to one."""

import re

import numpy as np
import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.detect import column_kinds
from duosynth.tables.kinds.traits import codes_of, find_traits, fixed_by
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

_PERSON = re.compile(
    "cust|client|account|acct|user|member|person|patient|holder|borrower|applicant|card"
    "|policy|ssn|^cc_?n",
    re.IGNORECASE,
)
_OTHER_PARTY = re.compile("merchant|payee|receiver|recipient|beneficiary|manager", re.IGNORECASE)
_FEWEST_PEOPLE = 100
"""A key with fewer values stands for places or things, and counting by it would hide too much."""

Person = tuple[str, ...]
"""Rows that agree in these columns are one person's: a repeating key, or several traits."""


def customer_keys(features: pd.DataFrame, recipe: Recipe) -> list[Person]:
    """The ways to tell people apart, likeliest first."""
    return _ranked(features, _keys(features, recipe), find_traits(features))


def owner_columns(features: pd.DataFrame, keys: list[str], recipe: Recipe) -> Person:
    """Those by which protection counts people rather than rows, if there are any."""
    named = [key for key in keys if key.casefold() == str(recipe.audit.key).casefold()]
    if named and features[named[0]].nunique() >= CROWD:
        return (named[0],)
    many = [key for key in keys if features[key].nunique() >= _FEWEST_PEOPLE]
    traits = () if recipe.audit.key is False else find_traits(features)
    return next(iter(_ranked(features, many, traits)), ())


def find_owners(features: pd.DataFrame, recipe: Recipe) -> Codes | None:
    """Each row's person, for steps that come before the schema."""
    return owners_by(features, owner_columns(features, _keys(features, recipe), recipe))


def owners_by(frame: pd.DataFrame, person: Person) -> Codes | None:
    return owner_codes(frame[list(person)]) if person and set(person) <= set(frame) else None


def owner_codes(cells: pd.DataFrame) -> Codes:
    """A code for each row's owner. A row with none of these cells is its own."""
    unknown = cells.isna().all(axis=1).to_numpy()
    codes = np.cumsum(unknown) - 1
    groups = cells[~unknown].groupby(list(cells), sort=False, dropna=False, observed=True)
    codes[unknown] += groups.ngroups
    codes[~unknown] = groups.ngroup()
    return codes


def _keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    return [name for name, kind in column_kinds(features, recipe).items() if kind == "key"]


def _ranked(features: pd.DataFrame, keys: list[str], traits: Person) -> list[Person]:
    """A key that fixes the traits, or else those. Then keys by name, and by how much each fixes."""
    if len(keys) + bool(traits) < 2:
        return [traits] if traits else [(key,) for key in keys]
    codes = codes_of(features)
    fixed = {key: set(fixed_by(codes[key], codes)) for key in keys}
    theirs = {key for key in keys if 2 * len(fixed[key] & set(traits)) > len(traits)}
    keys = sorted(keys, key=lambda key: (key not in theirs, not _personal(key), -len(fixed[key])))
    return [*([traits] if traits and not theirs else []), *((key,) for key in keys)]


def _personal(name: str) -> bool:
    return bool(_PERSON.search(name) and not _OTHER_PARTY.search(name))
