"""Train each engine once, and keep a model file for each of its checkpoints."""

import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from duosynth.core.executor import run_tasks
from duosynth.core.files import sha256_of
from duosynth.core.progress import progress
from duosynth.core.records import Record
from duosynth.recipe.model import Recipe
from duosynth.studies.compare.entrants import Entrant
from duosynth.studies.workspace import Failure, Workspace, attempt, digest
from duosynth.synthesizer.fitting import fit_model
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.storage import save_model
from duosynth.tables.io.layout import Table

_READ_AFTER_FITTING: dict[str, Any] = {
    **dict.fromkeys(("limits", "rows", "rate", "strict"), True),
    # Its other keys name columns, which decides whom a fit protects and what it keeps.
    "audit": {"classifiers", "lightgbm", "late_share", "attack_rows"},
}


class Fitted(Record):
    seconds: float
    resumed: bool
    hashes: tuple[str, ...]
    """Of each checkpoint's model file."""


@dataclass(frozen=True)
class Fit:
    entrant: Entrant
    table: Table
    recipe: Recipe
    seed: int
    space: Workspace

    @classmethod
    def plan(
        cls, entrant: Entrant, table: Table, recipe: Recipe, seed: int, work: Workspace
    ) -> "Fit":
        own = entrant.over(recipe)
        options = own.model_dump(mode="json", exclude=_READ_AFTER_FITTING)
        key = digest(table.frame, table.layout.model_dump(mode="json"), options, seed)
        name = re.sub(r"\W+", "-", entrant.plan.name + " single" * entrant.plan.single)
        return cls(entrant, table, own, seed, Workspace(work.folder / f"{name}-{key}"))

    @property
    def models(self) -> list[Path]:
        names = ("model" if epoch is None else f"epoch-{epoch}" for epoch in self.entrant.epochs)
        return [self.space.folder / f"{name}.duosynth" for name in names]

    @property
    def training_state(self) -> Path:
        return self.space.folder / "training"


def fit_all(fits: Sequence[Fit], *, local: bool) -> list[Fitted | Failure]:
    """Training that is cut short resumes only when `local`, as its state is on this disk."""
    distinct = {fit.space: fit for fit in fits}
    outcomes: dict[Workspace, Fitted | Failure] = {
        space: saved for space, fit in distinct.items() if (saved := _saved(fit))
    }
    # Results come back in order, so quick engines go first, to be saved before the slow ones end.
    unsaved = sorted(
        (fit for space, fit in distinct.items() if space not in outcomes),
        key=lambda fit: fit.entrant.traits.has_epochs,
    )
    # A private fit never leaves this machine: its rows stay with their accountant.
    here = [fit for fit in unsaved if local or fit.entrant.traits.private]
    away = [fit for fit in unsaved if not (local or fit.entrant.traits.private)]
    waiting = here + away
    resumed = [local and fit.training_state.exists() for fit in waiting]
    with progress("Fitting the engines", len(waiting)) as advance:
        trained = chain(
            run_tasks(attempt, [partial(_train, fit, local) for fit in here], local=True),
            run_tasks(attempt, [partial(_train, fit, local) for fit in away]),
        )
        for fit, again, result in zip(waiting, resumed, trained, strict=True):
            if isinstance(result, Failure):
                outcomes[fit.space] = result
            else:
                outcomes[fit.space] = attempt(partial(_save, fit, result, again))
            advance(1)
    return [outcomes[fit.space] for fit in fits]


def _train(fit: Fit, local: bool) -> tuple[Model, float]:
    started = time.perf_counter()
    state = fit.training_state if local else None
    model = fit_model(fit.table, fit.recipe, fit.seed, checkpoints=state)
    return model, time.perf_counter() - started


def _save(fit: Fit, trained: tuple[Model, float], resumed: bool) -> Fitted:
    model, seconds = trained
    for epoch, path in zip(fit.entrant.epochs, fit.models, strict=True):
        engine = model.engine if epoch is None else model.engine.at_epoch(epoch)
        save_model(replace(model, engine=engine), path, force=True)
    fitted = Fitted(seconds=seconds, resumed=resumed, hashes=tuple(map(sha256_of, fit.models)))
    fit.space.write("fit", fitted)
    shutil.rmtree(fit.training_state, ignore_errors=True)
    return fitted


def _saved(fit: Fit) -> Fitted | None:
    fitted = fit.space.read("fit", Fitted)
    hashes = tuple(sha256_of(path) for path in fit.models if path.is_file())
    return fitted if fitted and fitted.hashes == hashes else None
