"""Select the union of the best LightGBM models' top features, and see what other models pick."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from duosynth.core.executor import run_tasks
from duosynth.core.progress import collected
from duosynth.core.recall import tpr_at_fpr
from duosynth.core.seeds import derive, stream
from duosynth.engines.search import Choice, Range
from duosynth.recipe.prepare import SelectOptions
from duosynth.synthesizer.preparation import boosters
from duosynth.synthesizer.preparation.record import Overlap, Selection
from duosynth.tables.matrix import Floats, Mask, Matrix

_ROWS_PER_SIDE = 50_000
_LEVELS_IN_REGRESSION = 10
_TREE: dict[str, Range | Choice] = {
    "max_depth": Range(3, 20),
    "min_samples_leaf": Range(5, 200, log=True),
    "criterion": Choice(("gini", "entropy")),
}


@dataclass(frozen=True)
class _Task:
    table: Matrix
    rare: Mask
    held: Mask


Fit = Callable[[_Task, dict[str, Any], int], tuple[Floats, Floats]]
"""Gives the held rows' scores, and each field's importance."""


def select_features(
    table: Matrix,
    sources: Sequence[tuple[str, ...]],
    rare: Mask,
    options: SelectOptions,
    seed: int,
    *,
    columns: Sequence[str],
    kept: Collection[str],
) -> Selection:
    """Which of `columns` to drop. `sources` names the columns behind each field."""
    rng = stream(seed, "rows")
    sides = (rng.permutation(np.flatnonzero(side))[:_ROWS_PER_SIDE] for side in (rare, ~rare))
    rows = np.sort(np.concatenate(list(sides)))
    task = _Task(table.take(rows), rare[rows], boosters.validation_rows(rare[rows], rng))
    families = list(_FAMILIES) if options.overlap else ["LightGBM"]
    picks = {name: _pick(task, sources, name, options, seed) for name in families}
    chosen = picks["LightGBM"][0]
    # If no model finds any signal, there is no ground for preferring one column to another.
    final = (chosen or set(columns)) | set(kept)
    overlap = [
        Overlap(
            models=name,
            features=tuple(column for column in columns if column in picked),
            shared_with_lightgbm=len(picked & chosen),
            jaccard_with_lightgbm=_jaccard(picked, chosen),
            shared_with_final=len(picked & final),
            jaccard_with_final=_jaccard(picked, final),
            best_tpr_at_5pct=best,
        )
        for name, (picked, best) in picks.items()
    ]
    return Selection(dropped=tuple(c for c in columns if c not in final), overlap=tuple(overlap))


def _pick(
    task: _Task, sources: Sequence[tuple[str, ...]], family: str, options: SelectOptions, seed: int
) -> tuple[set[str], float]:
    """The union of the best models' top columns, and the best model's score."""
    seeds = [derive(seed, family, trial) for trial in range(options.trials)]
    trials = run_tasks(partial(_trial, task, family), seeds)
    results = collected(f"Selecting features by {family}", trials, len(seeds))
    results.sort(key=lambda result: -result[0])
    picked: set[str] = set()
    for _, importances in results[: options.best_models]:
        credits = pd.DataFrame({"column": sources, "gain": importances}).explode("column")
        by_column = credits.groupby("column", sort=False)["gain"].sum()
        picked.update(by_column[by_column > 0].nlargest(options.top_features).index)
    return picked, results[0][0]


def _trial(task: _Task, family: str, seed: int) -> tuple[float, Floats]:
    fit, space = _FAMILIES[family]
    scores, importances = fit(task, boosters.random_point(space, stream(seed)), seed % 2**31)
    return tpr_at_fpr(task.rare[task.held], scores), importances


def _lightgbm(task: _Task, parameters: dict[str, Any], seed: int) -> tuple[Floats, Floats]:
    booster = boosters.fit_booster(task.table, task.rare, task.held, parameters, seed)
    scores = booster.predict(task.table.values[task.held], num_threads=1)
    return np.asarray(scores), booster.feature_importance("gain")


def _trees(kind: type, task: _Task, parameters: dict[str, Any], seed: int) -> tuple[Floats, Floats]:
    limit = np.finfo(np.float32).max  # scikit-learn's trees work in single precision
    values = task.table.values.clip(-limit, limit)
    model = kind(**parameters, random_state=seed).fit(values[~task.held], task.rare[~task.held])
    return model.predict_proba(values[task.held])[:, 1], model.feature_importances_


def _regression(task: _Task, parameters: dict[str, Any], seed: int) -> tuple[Floats, Floats]:
    """On standardised numbers and indicators, so that the coefficients compare."""
    blocks = []
    for field, cells in zip(task.table.fields, task.table.values.T, strict=True):
        common = np.argsort(-np.bincount(cells.astype(int))) if field.levels else None
        blocks.append(
            cells[:, None] if common is None else cells[:, None] == common[:_LEVELS_IN_REGRESSION]
        )
    frame = pd.DataFrame(np.hstack(blocks).astype(float))
    train = frame[~task.held]
    values = ((frame - train.mean()) / train.std().replace(0, np.nan)).fillna(0).to_numpy()
    model = LogisticRegression(**parameters, solver="newton-cholesky", tol=1e-3)
    model.fit(values[~task.held], task.rare[~task.held])
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    importances = np.bincount(owners, model.coef_[0] ** 2).astype(float)
    return model.decision_function(values[task.held]), importances


def _jaccard(a: set[str], b: set[str]) -> float:
    return len(a & b) / max(len(a | b), 1)


_FAMILIES: dict[str, tuple[Fit, dict[str, Range | Choice]]] = {
    "LightGBM": (_lightgbm, boosters.LIGHTGBM_SPACE),
    "random forests": (
        partial(_trees, RandomForestClassifier),
        {**_TREE, "n_estimators": Range(10, 60), "max_samples": Range(0.2, 0.6)},
    ),
    "decision trees": (partial(_trees, DecisionTreeClassifier), _TREE),
    "logistic regressions": (_regression, {"C": Range(1e-4, 10.0, log=True)}),
}
