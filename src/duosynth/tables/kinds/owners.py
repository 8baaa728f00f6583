"""Which repeating key stands for a person, and so which rows belong to one."""

import re

import numpy as np
import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.detect import column_kinds
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

_PERSON = re.compile(
    "cust|client|account|acct|user|member|person|patient|holder|borrower|applicant|card",
    re.IGNORECASE,
)
_PAIRS = 2_000
_NEARLY_ALWAYS = 0.98
_FEWEST_PEOPLE = 100
"""A key with fewer values stands for places or things, and counting by it would hide too much."""


def customer_keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    """The repeating keys, likeliest first: by name, and then by how many columns each fixes."""
    return _ranked(features, _keys(features, recipe))


def owner_key(features: pd.DataFrame, keys: list[str], recipe: Recipe) -> str | None:
    """The key by which protection counts people rather than rows, if there is one."""
    named = [key for key in keys if key.casefold() == str(recipe.audit.key).casefold()]
    named = [key for key in named if features[key].nunique() >= CROWD]
    many = [key for key in keys if features[key].nunique() >= _FEWEST_PEOPLE]
    return next(iter(named or _ranked(features, many)), None)


def find_owners(features: pd.DataFrame, recipe: Recipe) -> Codes | None:
    """Each row's person, for steps that come before the schema."""
    key = owner_key(features, _keys(features, recipe), recipe)
    return None if key is None else owner_codes(features[key])


def owner_codes(cells: pd.Series) -> Codes:
    """A code for each row's owner. A row with no key is its own."""
    codes, values = pd.factorize(cells)
    return np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes).astype(np.int64)


def _keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    return [name for name, kind in column_kinds(features, recipe).items() if kind == "key"]


def _ranked(features: pd.DataFrame, keys: list[str]) -> list[str]:
    if len(keys) < 2:
        return keys
    return sorted(keys, key=lambda key: (not _PERSON.search(key), -_fixed_columns(features, key)))


def _fixed_columns(features: pd.DataFrame, key: str) -> int:
    """Columns that agree wherever the key does, as a customer's age and income would."""
    codes = pd.factorize(features[key])[0]
    order = np.argsort(codes, kind="stable")
    repeats = np.flatnonzero((np.diff(codes[order]) == 0) & (codes[order][1:] >= 0))[:_PAIRS]
    first, second = (
        features.take(order[at]).reset_index(drop=True) for at in (repeats, repeats + 1)
    )
    agree = first.eq(second).fillna(False) | (first.isna() & second.isna())
    return int((agree.mean() >= _NEARLY_ALWAYS).sum())
