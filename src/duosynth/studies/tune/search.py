"""The search over an engine's settings. Each finished trial is saved at once."""

import time
from collections.abc import Callable
from functools import partial

from duosynth.core.executor import run_tasks
from duosynth.core.progress import Advance, progress
from duosynth.core.seeds import derive
from duosynth.engines.registry import blueprint
from duosynth.engines.search import Choice, Dimension
from duosynth.recipe.model import Recipe
from duosynth.studies.tune.proposals import propose
from duosynth.studies.tune.rows import SearchRows
from duosynth.studies.tune.trial import UNDERSAMPLE, Trial, run_trial
from duosynth.studies.workspace import Workspace, digest

_PREVALENCES = (0.05, 0.1, 0.2)
_MOST_TRIALS = 500
_Attempt = Callable[[Trial], Trial | None]


def merit(trial: Trial, recipe: Recipe) -> float:
    """The criterion's TPR. It is negative for a trial that may not win."""
    criterion = recipe.tune.criterion
    if trial.scores is None or (rate := trial.tpr(criterion)) is None:
        return -3.0
    refused = {"fail", "inconclusive"} if recipe.strict else {"fail"}
    leaks = criterion == "synthetic-real" and trial.scores.verdict in refused
    return rate - 2 * leaks


def search(rows: SearchRows, work: Workspace, deadline: float) -> list[Trial]:
    """After the `deadline`, no new trial starts."""
    options, space = rows.recipe.tune, _space(rows)
    budget = (options.trials or _MOST_TRIALS) if space else 1
    attempt = partial(_unless_late, partial(run_trial, rows), deadline)
    key = rows.digest()
    trials: list[Trial] = []
    with progress("Tuning", options.trials) as advance:
        while len(trials) < budget:
            batch = _next_batch(rows, space, trials)[: budget - len(trials)]
            done = _settle(batch, attempt, work, key, advance)
            trials += done
            if len(done) < len(batch):
                break
    return trials


def _settle(
    batch: list[Trial], attempt: _Attempt, work: Workspace, key: str, advance: Advance
) -> list[Trial]:
    """The trials that are saved or can still be run. Values that come up again run only once."""
    names = [digest(key, trial.values) for trial in batch]
    known = {name: work.read(name, Trial) for name in names}
    new = {name: trial for name, trial in zip(names, batch, strict=True) if known[name] is None}
    advance(len(batch) - len(new))
    for name, result in zip(new, run_tasks(attempt, new.values()), strict=True):
        if result is not None:
            work.write(name, result)
            known[name] = result
            advance(1)
    return [
        found.model_copy(update={"number": trial.number})
        for name, trial in zip(names, batch, strict=True)
        if (found := known[name]) is not None
    ]


def _space(rows: SearchRows) -> dict[str, Dimension]:
    """The engine's space and undersampling, less whatever the user has fixed."""
    recipe, classes = rows.recipe, rows.split.classes
    declared = blueprint(recipe.engine, recipe.settings).engine_type.search_space
    space = {name: found for name, found in declared.items() if name not in recipe.settings}
    higher = [p for p in _PREVALENCES if p > classes.counts[classes.rare] / sum(classes.counts)]
    if higher and UNDERSAMPLE not in recipe.prepare.model_fields_set:
        space[UNDERSAMPLE] = Choice((0.0, *higher))
    return space


def _next_batch(rows: SearchRows, space: dict[str, Dimension], done: list[Trial]) -> list[Trial]:
    history = [(trial.values, merit(trial, rows.recipe)) for trial in done[1:]]
    seed = derive(rows.seed, "propose", len(done))
    values = propose(space, history, rows.recipe.tune.parallel, seed)
    if not done:
        values = [{}, *values[:-1]]
    return [Trial(number=len(done) + i + 1, values=value) for i, value in enumerate(values)]


def _unless_late(run: Callable[[Trial], Trial], deadline: float, trial: Trial) -> Trial | None:
    return run(trial) if not trial.values or time.time() < deadline else None
