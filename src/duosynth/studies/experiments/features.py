"""Feature routines: the thesis's principal components, or a function of the user's."""

import runpy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from duosynth.core.errors import SettingError, suggest
from duosynth.core.files import user_path
from duosynth.recipe.model import Recipe
from duosynth.studies.experiments.frames import Frames

FeatureFunction = Callable[[pd.DataFrame], pd.DataFrame | pd.Series]
Features = FeatureFunction | Mapping[str, FeatureFunction]
Routine = Callable[[Frames, Recipe], Frames]
"""Adds the same columns to all three tables. It may learn from `training` only."""

_COMPONENTS = 3


def routines_for(features: Features | None, *, pca: bool) -> dict[str, Routine]:
    if callable(features):
        features = {getattr(features, "__name__", "feature"): features}
    named = {} if features is None else features
    if not isinstance(named, Mapping) or not all(map(callable, named.values())):
        raise SettingError("`features` must be a function, or a dict of names to functions.")
    routines = {str(name): _routine_from(function, str(name)) for name, function in named.items()}
    return ({"principal components": principal_components} if pca else {}) | routines


def principal_components(frames: Frames, recipe: Recipe) -> Frames:
    """p1 to p3, of the standardised features with categories as integers."""
    tables = frames.columns_only(recipe)
    matrices = [part.matrix() for part in (tables.synthetic, tables.train, tables.holdout)]
    pipeline = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        StandardScaler(),
        PCA(min(_COMPONENTS, *matrices[0].shape), svd_solver="covariance_eigh"),
    ).fit(matrices[0])
    prefix = "p"
    while any(f"{prefix}{n + 1}" in frames.real for n in range(_COMPONENTS)):
        prefix += "c"

    def extended(frame: pd.DataFrame, matrix: Any) -> pd.DataFrame:
        # Rounded, so that the last bits of a threaded product cannot change a result.
        components = np.round(pipeline.transform(matrix), 5).T
        return frame.assign(**{f"{prefix}{n + 1}": part for n, part in enumerate(components)})

    return Frames(*map(extended, (frames.training, frames.real, frames.holdout), matrices))


def _routine_from(function: FeatureFunction, name: str) -> Routine:
    def extended(frame: pd.DataFrame, target: str | None) -> pd.DataFrame:
        # The label is withheld, so that no feature can leak it into the score.
        features = frame.drop(columns=target)
        try:
            made = function(features)
        except Exception as error:
            # The error's own text may quote a cell, so it stays in the chained exception.
            raise SettingError(
                f"The feature function {name!r} raised {type(error).__name__}. "
                "Try it on the table without its target column."
            ) from error
        return pd.concat([frame, _new_columns(made, frame, name)], axis=1)

    return lambda frames, recipe: frames.map(lambda frame: extended(frame, recipe.target))


def load_function(reference: str) -> tuple[str, FeatureFunction]:
    """The name and function that `FILE.py:NAME` refers to. This runs the file."""
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise SettingError(f"--features {reference!r} is not FILE:FUNCTION, as in mine.py:gap.")
    if not (path := user_path(file)).is_file():
        raise SettingError(f"There is no file {file} for --features. Check the path.")
    try:
        defined = runpy.run_path(str(path))
    except Exception as error:
        raise SettingError(f"Cannot run {file}: {type(error).__name__}: {error}") from error
    functions = {key: value for key, value in defined.items() if callable(value)}
    if name not in functions:
        raise SettingError(f"{file} has no function {name!r}. {suggest(name, functions)}")
    return name, functions[name]


def _new_columns(made: Any, frame: pd.DataFrame, name: str) -> pd.DataFrame:
    if isinstance(made, pd.Series):
        made = made.to_frame(name)
    if not isinstance(made, pd.DataFrame) or not made.index.sort_values().equals(frame.index):
        raise SettingError(
            f"The feature function {name!r} must return a pandas Series or DataFrame "
            "with the index of the frame that it was given."
        )
    added = made.rename(columns=str).drop(columns=frame.columns, errors="ignore")
    if added.columns.empty:
        raise SettingError(f"The feature function {name!r} added no column. Give each a new name.")
    return added.reindex(frame.index)
