"""The three tables behind every score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.features import Provenance, Rows, Tables
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.model import Model


@dataclass(frozen=True)
class Frames:
    """All in one coding."""

    training: pd.DataFrame
    """What a classifier learns from: synthetic rows, real ones, or both."""
    real: pd.DataFrame
    """What the generator learned from."""
    holdout: pd.DataFrame

    def map(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Self:
        return type(self)(change(self.training), change(self.real), change(self.holdout))

    def training_on(self, *parts: pd.DataFrame) -> Self:
        training = pd.concat([part for part in parts if len(part)], ignore_index=True)
        return type(self)(training, self.real, self.holdout)

    def beside(self, synthetic: pd.DataFrame, model: Model) -> Self:
        """A model's rows to train on, with the real rows binned and coded as they are."""
        viewed = self.map(model.description.view)
        return type(self)(synthetic, viewed.real, viewed.holdout)

    def encoded(self, recipe: Recipe, known: Provenance | None = None) -> Tables:
        return encode_tables(self.training, self.real, self.holdout, recipe, known)

    def columns_only(self, recipe: Recipe) -> Tables:
        """Without the hours and gaps that the audit derives, which would mask a user's own."""
        tables = self.encoded(recipe)

        def bare(rows: Rows) -> Rows:
            return replace(rows, features=tuple(rows.features[at] for at in tables.columns))

        return replace(
            tables,
            synthetic=bare(tables.synthetic),
            train=bare(tables.train),
            holdout=bare(tables.holdout),
            features=tuple(tables.features[at] for at in tables.columns),
        )
