"""The rows that a search may see: the training part of `release`'s split, divided again."""

from dataclasses import dataclass, replace
from typing import Any, Self

from duosynth.core.seeds import derive, stream
from duosynth.recipe.model import Recipe
from duosynth.releasing.holdout import Split, split_table
from duosynth.studies.workspace import digest
from duosynth.synthesizer.preparation.record import Preparation
from duosynth.synthesizer.preparation.steps import plan_steps, prepare
from duosynth.tables.io.layout import Table
from duosynth.tables.kinds.detect import without_columns
from duosynth.tables.matrix import Mask, Matrix
from duosynth.tables.schema import Schema


@dataclass(frozen=True)
class SearchRows:
    split: Split
    """Its `holdout` is the validation rows. The release's holdout is nowhere in it."""
    recipe: Recipe
    """For these rows: features are already selected, and the size is theirs."""
    seed: int

    @classmethod
    def of(cls, table: Table, recipe: Recipe, seed: int) -> Self:
        outer = split_table(table, recipe, seed)
        # Where large classes were sampled, their counts no longer say which is rare.
        recipe = outer.keyed(recipe).updated(positive=outer.classes.labels[outer.classes.rare])
        split = split_table(replace(outer.train, label_totals=None), recipe, derive(seed, "tune"))
        # Selection does not depend on what is searched, so it runs once and not in every trial.
        quick = recipe.updated(prepare={"select": recipe.prepare.select and {"overlap": False}})
        dropped = list(plan_steps(split.train.frame, split.classes, quick, seed).dropped)
        split = replace(
            split,
            whole=replace(split.whole, frame=split.whole.frame.drop(columns=dropped)),
            train=replace(split.train, frame=split.train.frame.drop(columns=dropped)),
            holdout=split.holdout.drop(columns=dropped),
        )
        steps = recipe.prepare.model_copy(update={"select": None})
        changes = {"prepare": steps, "rows": None, "cluster": None}
        return cls(split, without_columns(recipe, dropped).model_copy(update=changes), seed)

    def updated(self, **options: Any) -> Self:
        return replace(self, recipe=self.recipe.updated(**options))

    def digest(self) -> str:
        """Of the rows, and of all in the recipe that can change a trial's result."""
        options = self.recipe.model_dump(mode="json", exclude={"tune", "bias", "compare"})
        return digest(self.split.whole.frame, options, self.seed)

    def encoded(self) -> "Encoded":
        """Both parts as an engine would see them, before noise and undersampling."""
        split, seed = self.split, derive(self.seed, "encoded")
        clean = self.recipe.updated(prepare={"noise": 0, "category_noise": 0, "undersample": 0})
        prepared = prepare(split.train.frame, split.classes, clean, seed)
        later = (prepared.record or Preparation()).begin(split.holdout)
        return Encoded(
            prepared.matrix,
            prepared.labels == split.classes.rare,
            prepared.schema.encode(later, stream(seed)),
            split.classes.is_rare(split.holdout),
            prepared.schema,
            prepared.spared,
        )


@dataclass(frozen=True)
class Encoded:
    train: Matrix
    train_rare: Mask
    validation: Matrix
    validation_rare: Mask
    schema: Schema
    spared: tuple[str, ...]
