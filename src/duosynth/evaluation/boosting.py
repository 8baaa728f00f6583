"""LightGBM as the audit uses it: on one thread, so that a seed gives the same trees anywhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import lightgbm
import numpy as np

from duosynth.evaluation.features import Array, Feature
from duosynth.tables.matrix import MAX_LEVELS, Floats, Mask

_FIXED = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}
_QUICK = {"objective": "binary", "learning_rate": 0.2, "max_bin": 63, "lambda_l2": 1}


def boost(
    values: Array,
    labels: Array,
    features: Sequence[Feature],
    parameters: Mapping[str, Any],
    weights: Floats | None = None,
) -> lightgbm.Booster:
    categories = [i for i, feature in enumerate(features) if not feature.ordered]
    values = values.copy(order="K")
    values[:, categories] = np.minimum(values[:, categories], MAX_LEVELS)
    data = lightgbm.Dataset(values, labels, weight=weights, categorical_feature=categories)
    return lightgbm.train({**parameters, **_FIXED}, data)


def tell_apart(
    values: Array, positive: Mask, features: Sequence[Feature], rounds: int
) -> lightgbm.Booster:
    """A quick model of which of two tables a row came from."""
    leaf = int(np.clip(len(values) // 20, 2, 20))
    parameters = _QUICK | {"num_iterations": rounds, "min_data_in_leaf": leaf}
    return boost(values, positive, features, parameters)


def predict(model: lightgbm.Booster, values: Array) -> Floats:
    return np.asarray(model.predict(values, num_threads=1))
