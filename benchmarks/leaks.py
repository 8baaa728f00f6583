"""Tables that are known to give their training rows away. The audit must fail every one."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

Leak = Callable[[pd.DataFrame, pd.DataFrame, str, np.random.Generator], pd.DataFrame]
"""From the training table, a harmless stand-in for it, the target's name and a random stream."""

NOISE = 0.05
COPIED = 0.05
SMOTE_ROWS = 20


def training_table(train, good, target, rng):
    return train.sample(frac=1, random_state=rng)


def noisy_copy(train, good, target, rng):
    return noised(train, train, target, rng)


def noisy_frauds(train, good, target, rng):
    rare = _rare_label(train, target)
    frauds = noised(train[train[target] == rare], train, target, rng)
    return pd.concat([good[good[target] != rare], frauds])


def some_copied(train, good, target, rng):
    count = round(COPIED * len(good))
    parts = good.sample(len(good) - count, random_state=rng), train.sample(count, random_state=rng)
    return pd.concat(parts)


def smote(train, good, target, rng):
    """New frauds between each real one and its 5 nearest. The real frauds themselves are gone."""
    rare, numbers = _rare_label(train, target), _numbers(train, target)
    frauds = train[train[target] == rare]
    scaled = ((frauds[numbers] - frauds[numbers].mean()) / train[numbers].std()).fillna(0)
    nearest = NearestNeighbors(n_neighbors=5).fit(scaled).kneighbors(return_distance=False)
    starts = np.repeat(np.arange(len(frauds)), SMOTE_ROWS)
    ends = nearest[starts, rng.integers(5, size=len(starts))]
    values, along = frauds[numbers].to_numpy(float), rng.random((len(starts), 1))
    made = frauds.iloc[starts].copy()
    made[numbers] = _like(values[starts] + along * (values[ends] - values[starts]), train[numbers])
    return pd.concat([good[good[target] != rare], made])


LEAKS: dict[str, Leak] = {
    "the training table itself": training_table,
    "a copy with small noise": noisy_copy,
    "only the frauds are noisy copies": noisy_frauds,
    "5% of the rows copied": some_copied,
    "SMOTE, 20 rows per fraud": smote,
}


def noised(rows, train, target, rng):
    """The rows with normal noise of `NOISE` standard deviations on every number."""
    numbers, noisy = _numbers(train, target), rows.copy()
    noise = rng.normal(size=(len(rows), len(numbers))) * NOISE * train[numbers].std().to_numpy()
    noisy[numbers] = _like(rows[numbers].to_numpy(float) + noise, train[numbers])
    return noisy


def _like(values, real):
    """Whole numbers stay whole, as a careful leaker would keep them."""
    return np.where([dtype.kind == "i" for dtype in real.dtypes], values.round(), values)


def _numbers(train, target):
    return [name for name in train.select_dtypes("number") if name != target]


def _rare_label(train, target):
    return train[target].value_counts().idxmin()
