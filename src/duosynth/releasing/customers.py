"""Which repeating key stands for a person, when a table has several."""

import re

import numpy as np
import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.detect import column_kinds

_PERSON = re.compile(
    "cust|client|account|acct|user|member|person|patient|holder|borrower|applicant|card",
    re.IGNORECASE,
)
_PAIRS = 2_000
_NEARLY_ALWAYS = 0.98


def customer_keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    """The repeating keys, likeliest first: by name, and then by how many columns each fixes."""
    keys = [name for name, kind in column_kinds(features, recipe).items() if kind == "key"]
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
