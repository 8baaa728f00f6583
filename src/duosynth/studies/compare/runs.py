"""Fit every engine, then examine every checkpoint."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from duosynth.core.progress import collected
from duosynth.studies.compare.bench import Bench
from duosynth.studies.compare.fits import Fit, Fitted
from duosynth.studies.compare.results import Checkpoint, Findings, Run
from duosynth.studies.experiments.prediction import Prediction, predict_utility
from duosynth.studies.workspace import Failure, attempt


def examine_runs(
    bench: Bench, fits: Sequence[Fit], outcomes: Sequence[Fitted | Failure]
) -> tuple[Run, ...]:
    pairs = list(zip(fits, outcomes, strict=True))
    models = [path for fit, outcome in pairs if isinstance(outcome, Fitted) for path in fit.models]
    jobs = (attempt(partial(bench.examination, path)) for path in models)
    results = collected("Scoring the models", bench.work.results(jobs, Findings), len(models))
    found = dict(zip(models, results, strict=True))
    return tuple(_run(fit, outcome, found, bench.work.folder.parent) for fit, outcome in pairs)


def predictions(bench: Bench, runs: Sequence[Run]) -> tuple[Prediction, ...]:
    scored = [
        (divergence, skill)
        for run in runs
        for at in run.checkpoints
        if at.findings and (skill := at.findings.usefulness.of(bench.lead_classifier))
        for divergence in at.findings.divergence
    ]
    found = (
        predict_utility(
            [(d, getattr(skill, measure).value) for d, skill in scored if d.scope == scope],
            measure,
            bench.seed,
        )
        for scope in ("all", "rare")
        for measure in ("f1", "pr_auc")
    )
    return tuple(filter(None, found))


def _run(
    fit: Fit, outcome: Fitted | Failure, found: dict[Path, Findings | Failure], out: Path
) -> Run:
    run = Run(engine=fit.entrant.label, single=fit.recipe.single, settings=fit.recipe.settings)
    if isinstance(outcome, Failure):
        return run.model_copy(update={"failure": outcome})
    checkpoints = tuple(
        Checkpoint(
            epoch=epoch,
            model=path.relative_to(out).as_posix(),
            findings=result if isinstance(result := found[path], Findings) else None,
            failure=result if isinstance(result, Failure) else None,
        )
        for epoch, path in zip(fit.entrant.epochs, fit.models, strict=True)
    )
    timing = {"fit_seconds": outcome.seconds, "resumed": outcome.resumed}
    return run.model_copy(update=timing | {"checkpoints": checkpoints})
