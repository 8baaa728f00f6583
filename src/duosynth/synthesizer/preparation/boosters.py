"""The BAF paper's search space for LightGBM (its A.2), and a model fitted and scored within it."""

from typing import Any

import numpy as np

from duosynth.core.boosters import REPEATABLE, lightgbm
from duosynth.engines.search import Choice, Range
from duosynth.tables.matrix import Mask, Matrix

LIGHTGBM_SPACE: dict[str, Range | Choice] = {
    "n_estimators": Range(20, 10_000, log=True),
    "max_depth": Range(3, 30),
    "learning_rate": Range(0.02, 0.1, log=True),
    "num_leaves": Range(10, 100),
    "data_sample_strategy": Choice(("bagging", "goss")),
    "min_child_samples": Range(5, 200),
    "max_bin": Range(100, 500),
    "enable_bundle": Choice((True, False)),
}
_FIXED = {"objective": "binary", "lambda_l2": 1, **REPEATABLE}
_STALE_ROUNDS = 30


def random_point(space: dict[str, Range | Choice], rng: np.random.Generator) -> dict[str, Any]:
    return {name: _random_value(dimension, rng) for name, dimension in space.items()}


def validation_rows(rare: Mask, rng: np.random.Generator) -> Mask:
    """A random quarter of each class."""
    chosen = np.zeros(len(rare), bool)
    for side in (rare, ~rare):
        chosen[rng.permutation(np.flatnonzero(side))[::4]] = True
    return chosen


def fit_booster(
    table: Matrix, rare: Mask, held: Mask, parameters: dict[str, Any], seed: int
) -> lightgbm.Booster:
    """Fitted on the rows that are not `held`, and stopped when it gains no more on the rest."""
    coded = [index for index, field in enumerate(table.fields) if field.levels]
    settings = {**parameters, **_FIXED, "seed": seed % 2**31}
    rounds = settings.pop("n_estimators")
    train = lightgbm.Dataset(table.values[~held], rare[~held], categorical_feature=coded)
    return lightgbm.train(
        settings,
        train,
        rounds,
        valid_sets=[train.create_valid(table.values[held], rare[held])],
        callbacks=[lightgbm.early_stopping(_STALE_ROUNDS, verbose=False)],
    )


def _random_value(dimension: Range | Choice, rng: np.random.Generator) -> Any:
    if isinstance(dimension, Choice):
        return dimension.options[rng.integers(len(dimension.options))]
    low, high = dimension.low, dimension.high
    value = low * (high / low) ** rng.random() if dimension.log else rng.uniform(low, high)
    return round(value) if isinstance(low, int) and isinstance(high, int) else float(value)
