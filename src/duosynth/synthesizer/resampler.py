"""Oversampling with synthetic rows, in the shape that imbalanced-learn's pipelines expect."""

import itertools
from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from duosynth.core.errors import SettingError, TableError, notify
from duosynth.core.seeds import derive, or_fresh, stream
from duosynth.recipe.model import Label, Recipe, RecipeSource, load_recipe
from duosynth.synthesizer.fitting import fit_model
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.sampling import sample_frame
from duosynth.tables.io.api import load_table, present
from duosynth.tables.io.layout import Layout, Table
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

Randomness = int | np.random.RandomState | np.random.Generator | None


class Resampler(BaseEstimator):  # type: ignore[misc]
    """Adds synthetic rows to the small classes. The real rows stay, so the result is private.

    `sampling_strategy` is "auto" to raise every class to the size of the largest, "minority" to
    raise only the smallest, a number for the size of the smallest as a share of the largest, or
    a mapping from labels to the rows that they should end with.
    """

    _sampling_type = "over-sampling"  # imbalanced-learn's ensembles ask

    def __init__(
        self,
        engine: str | None = None,
        *,
        sampling_strategy: str | float | Mapping[Label, int] = "auto",
        settings: Mapping[str, Any] | None = None,
        random_state: Randomness = None,
        recipe: RecipeSource = None,
    ) -> None:
        self.engine = engine
        self.sampling_strategy = sampling_strategy
        self.settings = settings
        self.random_state = random_state
        self.recipe = recipe

    def fit(self, X: Any, y: Any) -> Self:
        """Check the input and set `sampling_strategy_`, the rows that each class would gain."""
        if np.ndim(y) > 2 or np.size(y) != len(y) or len(y) != np.shape(X)[0]:
            raise TableError("y must hold one label for each row of X.")
        self.sampling_strategy_ = _rows_to_add(_labels(y).value_counts(), self.sampling_strategy)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The real rows followed by the synthetic ones, in the containers that came in."""
        self.fit(X, y)
        recipe = load_recipe(
            self.recipe, engine=self.engine, settings=self.settings, seed=_seed(self.random_state)
        )
        if recipe.prepare.bins or recipe.prepare.label_encode:
            raise SettingError(
                "A Resampler's added rows must have the form of the real ones. Take bins and "
                "label_encode out of [prepare], and apply them to X or to the result."
            )
        features = load_table(_as_frame(X), recipe)
        target = _name_for_y(features.frame.columns)
        labels = _labels(y)
        real = replace(features, frame=features.frame.assign(**{target: labels}))
        made = _synthetic_rows(real, recipe.updated(target=target), self.sampling_strategy_)
        if made is None:
            return X, y
        added = made.pop(target).astype(labels.dtype)
        if list(made.columns) != list(features.frame.columns):
            raise SettingError("A Resampler's recipe cannot drop or add columns.")
        return _extended(X, made, features.layout), _extended_labels(y, labels, added)


def _seed(state: Randomness) -> int | None:
    """A generator moves on with each use, as it does in scikit-learn."""
    if isinstance(state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(state.bytes(4))
    return state


def _name_for_y(taken: pd.Index) -> str:
    return next(name for count in itertools.count() if (name := "_" * count + "y") not in taken)


def _refuse_tiny_classes(labels: pd.Series, recipe: Recipe) -> None:
    counts = labels.value_counts()
    tiny, others = counts[counts.between(1, CROWD - 1)], np.count_nonzero(counts >= CROWD)
    if len(tiny) and (others < 2 or not recipe.drop_tiny_classes):
        skip = ', or skip it with recipe={"drop_tiny_classes": True}' if others > 1 else ""
        raise TableError(
            f"Class {tiny.index.tolist()[0]!r} of y has fewer than the {CROWD} rows that a "
            f"Resampler needs. Give it more rows{skip}."
        )


def _as_frame(X: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        return X.reset_index(drop=True)
    if hasattr(X, "columns"):
        return X
    if hasattr(X, "toarray") or np.ndim(X) != 2:
        raise TableError("X must be a frame, or a dense array with two dimensions.")
    return pd.DataFrame(X).infer_objects()


def _labels(y: Any) -> pd.Series:
    if isinstance(y, pd.DataFrame):
        y = y.iloc[:, 0]
    return y.reset_index(drop=True) if isinstance(y, pd.Series) else pd.Series(np.ravel(y))


def _rows_to_add(counts: pd.Series, strategy: Any) -> dict[Label, int]:
    have = {x: n for x, n in zip(counts.index.tolist(), counts.tolist(), strict=True) if n}
    if len(have) < 2:
        raise TableError("y has fewer than two classes, so there is nothing to balance.")
    largest, smallest = max(have.values()), min(have, key=have.__getitem__)
    if isinstance(strategy, Mapping) and set(strategy) <= set(have):
        wanted = dict(strategy)
    elif isinstance(strategy, Real) and 0 < float(strategy) <= 1:
        wanted = {smallest: int(float(strategy) * largest)}
    elif strategy in ("auto", "not majority", "all", "minority"):
        wanted = dict.fromkeys([smallest] if strategy == "minority" else have, largest)
    else:
        raise SettingError(
            "sampling_strategy must be 'auto', 'minority', a share above 0 and up to 1, "
            "or a mapping from labels of y to row counts."
        )
    if any(rows < have[label] for label, rows in wanted.items()):
        raise SettingError("sampling_strategy asks for fewer rows than a class has. Ask for more.")
    return {label: int(rows) - have[label] for label, rows in wanted.items() if rows > have[label]}


def _synthetic_rows(real: Table, recipe: Recipe, wanted: dict[Label, int]) -> pd.DataFrame | None:
    if not wanted:
        return None
    _refuse_tiny_classes(real.frame[recipe.target], recipe)
    seed = or_fresh(recipe.seed)
    model = fit_model(real, recipe, seed)
    classes = model.description.classes
    if left_out := set(wanted) - set(classes.labels):
        notify(f"{len(left_out)} of the classes could not be learned, and gained no rows.")
    counts = tuple(wanted.get(label, 0) for label in classes.labels)
    if not any(counts):
        return None
    made = sample_frame(_with_counts(model, counts), derive(seed, "resample"))
    columns = model.description.codec.columns
    withheld = [
        column.name for column in columns if column.invents or not made[column.name].count()
    ]
    return _with_real_values(made, real.frame, withheld, str(recipe.target), stream(seed, "lend"))


def _with_real_values(
    made: pd.DataFrame, real: pd.DataFrame, names: list[str], target: str, rng: np.random.Generator
) -> pd.DataFrame:
    """Invented or withheld values would mark the added rows, so real rows of their class lend."""
    lenders = _lenders(made, real, names, target, rng)
    for name in names:
        lent = real[name].take(lenders).set_axis(made.index)
        known = made[name].isin(real[name].dropna())
        made[name] = made[name].astype(object).where(known, lent.astype(object)).astype(lent.dtype)
    return made


def _lenders(
    made: pd.DataFrame, real: pd.DataFrame, names: list[str], target: str, rng: np.random.Generator
) -> Codes:
    """For each made row, a real one of its class: if there is any, one blank in the same places."""
    drawn = [name for name in names if 0 < made[name].count() < len(made)]
    lenders = np.zeros(len(made), np.int64)
    for label in made[target].unique():
        rows, theirs = (
            np.flatnonzero((each[target] == label).to_numpy(bool, na_value=False))
            for each in (made, real)
        )
        alike = _by_blanks(real[drawn], theirs)
        for blanks, asking in _by_blanks(made[drawn], rows).items():
            lenders[asking] = rng.choice(alike.get(blanks, theirs), len(asking))
    return lenders


def _by_blanks(frame: pd.DataFrame, rows: Codes) -> dict[Hashable, Codes]:
    patterns = pd.Series([row.tobytes() for row in frame.isna().to_numpy()[rows]])
    return {blanks: rows[at] for blanks, at in patterns.groupby(patterns).indices.items()}


def _with_counts(model: Model, counts: tuple[int, ...]) -> Model:
    """A model draws its class counts by default, and so this one draws `counts`."""
    classes = model.description.classes.model_copy(update={"counts": counts})
    description = model.description.model_copy(update={"classes": classes, "periods": None})
    return replace(model, description=description)


def _extended(X: Any, made: pd.DataFrame, layout: Layout) -> Any:
    added = present(made, layout)
    if isinstance(X, pd.DataFrame):
        added = added.set_axis(X.columns, axis="columns")
        shared = {c: _widened(kind, added[c]) for c, kind in X.dtypes.items() if kind == "category"}
        return pd.concat([X.astype(shared), added.astype(shared)], ignore_index=True)
    if layout.library == "polars":
        return X.vstack(added.cast(X.schema))
    if layout.library == "arrow":
        return type(added).from_batches([*X.to_batches(), *added.cast(X.schema).to_batches()])
    if isinstance(X, np.ndarray):
        return np.vstack([X, added.to_numpy(X.dtype)])
    return [*X, *added.to_numpy(object).tolist()]


def _widened(kind: pd.CategoricalDtype, added: pd.Series) -> pd.CategoricalDtype:
    """The real categories, followed by any new ones, such as dates."""
    new = pd.Index(added.dropna().unique().tolist()).difference(kind.categories)
    return pd.CategoricalDtype([*kind.categories, *new], kind.ordered) if len(new) else kind


def _extended_labels(y: Any, labels: pd.Series, added: pd.Series) -> Any:
    both = pd.concat([labels, added], ignore_index=True)
    if isinstance(y, pd.DataFrame):
        return both.to_frame().set_axis(y.columns, axis="columns")
    if isinstance(y, pd.Series):
        return both.rename(y.name)
    if isinstance(y, list):
        return both.tolist()
    if type(y).__module__.startswith("polars") and hasattr(y, "name"):
        return type(y)(y.name, both.tolist(), dtype=y.dtype)
    return both.to_numpy(np.asarray(y).dtype)
