"""LightGBM as the audit uses it: on one thread, so that a seed gives the same trees anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from duosynth.core.boosters import REPEATABLE, lightgbm
from duosynth.evaluation.features import Array, Feature
from duosynth.tables.matrix import MAX_LEVELS, Floats, Mask

_QUICK = {"objective": "binary", "learning_rate": 0.2, "max_bin": 63, "lambda_l2": 1}


@dataclass(frozen=True)
class Boosted:
    booster: lightgbm.Booster
    commonest: dict[int, Array]
    """For each column of very many categories, those that it tells apart."""

    def predict(self, values: Array) -> Floats:
        return np.asarray(self.booster.predict(_pooled(values, self.commonest), num_threads=1))

    @property
    def gains(self) -> Floats:
        return self.booster.feature_importance("gain")


def boost(
    values: Array,
    labels: Array,
    features: Sequence[Feature],
    parameters: Mapping[str, Any],
    weights: Floats | None = None,
) -> Boosted:
    categories = [i for i, feature in enumerate(features) if not feature.ordered]
    commonest = {
        i: _commonest(values[:, i]) for i in categories if (values[:, i] > MAX_LEVELS).any()
    }
    pooled = _pooled(values, commonest)
    data = lightgbm.Dataset(pooled, labels, weight=weights, categorical_feature=categories)
    return Boosted(lightgbm.train({**parameters, **REPEATABLE}, data), commonest)


def tell_apart(values: Array, positive: Mask, features: Sequence[Feature], rounds: int) -> Boosted:
    """A quick model of which of two tables a row came from."""
    leaf = int(np.clip(len(values) // 20, 2, 20))
    parameters = _QUICK | {"num_iterations": rounds, "min_data_in_leaf": leaf}
    return boost(values, positive, features, parameters)


def _commonest(codes: Array) -> Array:
    """By these rows alone, ties left out: the codes' own order would hint at the training rows."""
    distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    bar = np.sort(counts)[-MAX_LEVELS - 1] if len(counts) > MAX_LEVELS else 0
    return distinct[counts > bar]


def _pooled(values: Array, commonest: Mapping[int, Array]) -> Array:
    """With one code, 0, for all of a column's other categories."""
    if not commonest:
        return values
    values = values.copy(order="K")
    for at, kept in commonest.items():
        places = pd.Index(kept).get_indexer(values[:, at]) + 1
        values[:, at] = np.where(np.isnan(values[:, at]), np.nan, places)
    return values
