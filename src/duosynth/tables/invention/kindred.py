"""Columns that number the same things, as a sender's and a receiver's account do."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes

_LEAST_SHARED = 0.2  # of the shorter list
_USUAL_SHARE = 0.05


def with_kindred_values(columns: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
    """Each column's distinct texts, followed by its kin's. One that gains none is left out.

    A column's kin share many values with it, and mostly have its usual spellings: short terminal
    numbers are among the transaction numbers only by chance.
    """
    if len(columns) < 2:
        return {}
    pooled, sizes = pd.concat(columns.values()), np.array(list(map(len, columns.values())))
    values, distinct = pd.factorize(pooled)
    places, found = np.repeat(np.arange(len(sizes)), sizes), {}

    @cache
    def spellings() -> Codes:
        return pd.factorize(distinct.str.replace(r"\d", "0", regex=True))[0][values]

    for place, (name, own) in enumerate(columns.items()):
        shared = np.isin(values, values[places == place])
        shares = np.bincount(places[shared], minlength=len(sizes))
        kin = shares > _LEAST_SHARED * sizes.clip(max=len(own))
        if kin.sum() < 2:
            continue
        alike = np.bincount(spellings(), places == place)[spellings()]
        kin &= np.bincount(places, alike >= _USUAL_SHARE * len(own), len(sizes)) > sizes / 2
        if len(more := pooled[kin[places] & (alike > 0) & ~shared].drop_duplicates()):
            found[name] = pd.concat([own, more])
    return found
