"""The Duo-GAN thesis's four classifiers at their libraries' defaults, and LightGBM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from duosynth.evaluation.boosting import boost
from duosynth.evaluation.features import Array, Feature
from duosynth.recipe.audit import Classifier, LightGBMOptions
from duosynth.tables.matrix import Codes, Floats

_MLP_LEVELS = 30
_MLP_REACH = 10


@dataclass(frozen=True)
class Examples:
    values: Array
    labels: Codes
    weights: Floats | None
    features: Sequence[Feature]
    lightgbm: LightGBMOptions
    seed: int


@dataclass(frozen=True)
class Fitted:
    chances: Callable[[Array], Floats]
    importances: Floats | None = None


def fit_classifier(name: Classifier, examples: Examples, classes: int) -> Fitted:
    """A model that gives a chance for every class, even one that the examples lack."""
    present, labels = np.unique(examples.labels, return_inverse=True)
    if len(present) > 1:
        fitted = _FITTERS[name](replace(examples, labels=labels))
    else:
        fitted = Fitted(lambda values: np.ones((len(values), 1)))

    def chances(values: Array) -> Floats:
        every_class = np.zeros((len(values), classes))
        every_class[:, present] = fitted.chances(values)
        return every_class

    return Fitted(chances, fitted.importances)


def _lightgbm(examples: Examples) -> Fitted:
    classes = int(examples.labels.max()) + 1
    goal = {"objective": "multiclass", "num_class": classes} if classes > 2 else {}
    # With no penalty, one nearly pure leaf can throw a very rare class's scores far off.
    parameters = {"objective": "binary", "lambda_l2": 1, "seed": examples.seed} | goal
    parameters |= examples.lightgbm.model_dump()
    model = boost(examples.values, examples.labels, examples.features, parameters, examples.weights)

    def chances(values: Array) -> Floats:
        found = model.predict(values)
        return found if classes > 2 else np.column_stack([1 - found, found])

    return Fitted(chances, model.gains)


def _xgboost(examples: Examples) -> Fitted:
    from xgboost import XGBClassifier

    model = XGBClassifier(n_jobs=1, random_state=examples.seed, importance_type="total_gain")
    return _estimator(model, examples, lambda values: values)


def _adaboost(examples: Examples) -> Fitted:
    from sklearn.ensemble import AdaBoostClassifier

    return _estimator(AdaBoostClassifier(random_state=examples.seed), examples, _filler(examples))


def _decision_tree(examples: Examples) -> Fitted:
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(random_state=examples.seed)
    return _estimator(model, examples, _filler(examples))


def _mlp(examples: Examples) -> Fitted:
    from sklearn.neural_network import MLPClassifier

    return _estimator(MLPClassifier(random_state=examples.seed), examples, _scaler(examples))


_FITTERS: dict[Classifier, Callable[[Examples], Fitted]] = {
    "lightgbm": _lightgbm,
    "xgboost": _xgboost,
    "adaboost": _adaboost,
    "decision-tree": _decision_tree,
    "mlp": _mlp,
}


def _estimator(model: Any, examples: Examples, prepare: Callable[[Array], Array]) -> Fitted:
    model.fit(prepare(examples.values), examples.labels, sample_weight=examples.weights)
    importances = getattr(model, "feature_importances_", None)
    return Fitted(lambda values: model.predict_proba(prepare(values)), importances)


def _filler(examples: Examples) -> Callable[[Array], Array]:
    """Missing cells go below every value, where one split sets them apart."""
    lowest = np.nan_to_num(examples.values).min(axis=0)
    return lambda values: np.where(np.isnan(values), 2 * np.minimum(lowest, 0) - 1, values)


def _scaler(examples: Examples) -> Callable[[Array], Array]:
    """Standard scores, missing flags and one-hot categories: an MLP collapses on raw input."""
    ordered = np.array([feature.ordered for feature in examples.features])
    numbers = np.ma.masked_invalid(examples.values[:, ordered].astype(np.float64))
    centre, spread = numbers.mean(axis=0).filled(0), numbers.std(axis=0).filled(0)
    gappy = np.isnan(examples.values).any(axis=0)
    highest = np.nan_to_num(examples.values).max(axis=0).clip(0, _MLP_LEVELS - 1)

    def prepare(values: Array) -> Array:
        scores = (values[:, ordered] - centre) / np.where(spread > 0, spread, 1)
        flags = [values[:, [i]] == np.arange(highest[i] + 1) for i in np.flatnonzero(~ordered)]
        scores = np.nan_to_num(scores).clip(-_MLP_REACH, _MLP_REACH)
        return np.hstack([scores, np.isnan(values[:, gappy]), *flags], dtype=np.float32)

    return prepare
