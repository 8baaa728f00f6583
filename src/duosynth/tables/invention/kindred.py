"""Columns that number the same things, as a sender's and a receiver's account do."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

_USUAL_SHARE = 0.05


def with_kindred_values(columns: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
    """Each column's distinct texts, followed by its kin's. One that gains none is left out.

    A column's kin share a value with it, and mostly have its usual spellings: short terminal
    numbers are among the transaction numbers only by chance.
    """
    if len(columns) < 2:
        return {}
    pooled, sizes = pd.concat(columns.values()), np.array(list(map(len, columns.values())))
    values, distinct = pd.factorize(pooled)
    if len(distinct) == len(pooled):
        return {}
    spellings = pd.factorize(distinct.str.replace(r"\d", "0", regex=True))[0][values]
    places, found = np.repeat(np.arange(len(sizes)), sizes), {}
    for place, (name, own) in enumerate(columns.items()):
        shared, alike = (np.isin(codes, codes[places == place]) for codes in (values, spellings))
        counts = np.bincount(spellings[places == place], minlength=spellings.max() + 1)
        usual = counts[spellings] >= _USUAL_SHARE * len(own)
        shares, resembles = (np.bincount(places, rows, len(sizes)) for rows in (shared, usual))
        kin = (shares > 0) & (resembles > sizes / 2)
        if len(more := pooled[kin[places] & alike & ~shared].drop_duplicates()):
            found[name] = pd.concat([own, more])
    return found
