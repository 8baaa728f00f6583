"""What every run in a comparison shares: the split, the options, the seed and the saved work."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from duosynth.core.files import sha256_of
from duosynth.recipe.audit import Classifier
from duosynth.recipe.model import Recipe
from duosynth.releasing.holdout import Split
from duosynth.studies.compare.entrants import Entrant
from duosynth.studies.compare.fits import Fit
from duosynth.studies.compare.results import Findings, Usefulness
from duosynth.studies.compare.scoring import examine, train_and_test
from duosynth.studies.experiments.frames import Frames
from duosynth.studies.workspace import Job, Workspace, digest
from duosynth.synthesizer.storage import load_model
from duosynth.tables.classes import Classes
from duosynth.tables.io.layout import Layout, Table

_THESIS_CLASSIFIERS = ("adaboost", "decision-tree", "mlp", "xgboost")
_BOOSTED: tuple[Classifier, ...] = ("xgboost", "lightgbm")
# Used up before any run starts, set by each engine, or no concern of a comparison.
_NOT_SHARED = {"compare", "tune", "cluster", "seed", "engine", "single", "settings", "budget"}


@dataclass(frozen=True)
class Bench:
    real: Frames
    layout: Layout
    classes: Classes
    recipe: Recipe
    audited: Recipe
    """The same, for the privacy audit, which keeps to the split's key."""
    seed: int
    work: Workspace

    @classmethod
    def on(cls, split: Split, recipe: Recipe, seed: int, work: Workspace) -> Self:
        classes, recipe = split.classes, split.keyed(recipe)
        shared = Recipe.model_validate(recipe.model_dump(exclude=_NOT_SHARED, exclude_unset=True))
        # Named outright, so that a rebalanced training set cannot change which class is rare.
        shared = shared.updated(target=classes.target, positive=classes.labels[classes.rare])
        if "classifiers" not in shared.audit.model_fields_set:
            shared = shared.updated(audit={"classifiers": _THESIS_CLASSIFIERS})
        real = Frames(split.train.frame, split.train.frame, split.holdout)
        return cls(real, split.train.layout, classes, shared, split.audited(shared), seed, work)

    @property
    def lead_classifier(self) -> Classifier:
        chosen = self.recipe.audit.classifiers
        return next(name for name in (*_BOOSTED, *chosen) if name in chosen)

    def fit(self, entrant: Entrant, real: Frames) -> Fit:
        """Its samples default to the training rows' class counts, as in the thesis."""
        return Fit.plan(entrant, Table(real.real, self.layout), self.recipe, self.seed, self.work)

    def examination(self, model: Path) -> Job[Findings]:
        key = self._key(
            "findings", self.audited, sha256_of(model), self.real.real, self.real.holdout
        )
        arguments = (load_model(model), self.real, self.classes, self.recipe, self.audited)
        return Job(key, partial(examine, *arguments, self.seed))

    def training(
        self, frames: Frames, *, lead_only: bool = False, columns_only: bool = False
    ) -> Job[Usefulness]:
        only = {"classifiers": [self.lead_classifier]} if lead_only else {}
        recipe = self.recipe.updated(audit=only)
        tables = (frames.training, frames.real, frames.holdout)
        key = self._key("usefulness", recipe, columns_only, *tables)
        return Job(
            key, partial(train_and_test, frames, self.classes, recipe, self.seed, columns_only)
        )

    def _key(self, kind: str, recipe: Recipe, *inputs: object) -> str:
        return f"scores/{kind}-{digest(recipe.model_dump(mode='json'), self.seed, *inputs)}"
