"""`compare`: which engine suits this table?"""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from duosynth.core.blas import serial_blas
from duosynth.core.cluster import on_cluster
from duosynth.core.errors import FitError, SettingError, notify
from duosynth.core.files import PathLike, check_new_folder, new_folder, spare_inputs, user_path
from duosynth.evaluation.controls import drift_in
from duosynth.recipe.model import Label, Recipe, RecipeSource, load_recipe
from duosynth.releasing.holdout import split_as_given, split_table
from duosynth.report.page import REPORT_FILES, write_pages
from duosynth.studies.compare.bench import Bench
from duosynth.studies.compare.entrants import Entrant, parse_entrants
from duosynth.studies.compare.fits import Fitted, fit_all
from duosynth.studies.compare.page import render_page
from duosynth.studies.compare.results import Study, Usefulness
from duosynth.studies.compare.runs import examine_runs, predictions
from duosynth.studies.compare.scoring import size_of
from duosynth.studies.compare.summary import TRIAL_COLUMNS, summary_rows, trial_rows
from duosynth.studies.compare.trials import Extension, run_trials
from duosynth.studies.experiments.features import Features, Routine, routines_for
from duosynth.studies.workspace import Workspace
from duosynth.tables.classes import labelled_rows
from duosynth.tables.io.api import TableSource, load_table


class Comparison:
    """What `compare` found. It is private: every figure comes from real rows."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def table(self) -> pd.DataFrame:
        """The headline figures: a row for the real rows, then one for each engine and epoch."""
        return pd.DataFrame(summary_rows(self._study)).astype(
            {"epoch": "Int64", "rare_rows": "Int64"}
        )

    def experiments(self) -> pd.DataFrame:
        """A row for each training set that the experiments scored."""
        return pd.DataFrame(trial_rows(self._study), columns=TRIAL_COLUMNS)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as in report.json."""
        return self._study.model_dump(mode="json")

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, na_rep="")


def compare(
    data: TableSource,
    *,
    out: PathLike,
    target: str | None = None,
    holdout: TableSource | None = None,
    engines: Sequence[str] | None = None,
    epochs: Sequence[int] | None = None,
    experiments: Sequence[str] | None = None,
    features: Features | None = None,
    positive: Label | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    cluster: str | None = None,
    recipe: RecipeSource = None,
    force: bool = False,
) -> Comparison:
    """Fit and score each engine on one split, and write report.html and report.json to `out`.

    With `holdout`, the engines learn from all of `data` and are tested on those rows.
    Finished work is kept in `out`/work, and a later call reuses whatever still applies.
    """
    asked = load_recipe(
        recipe,
        target=target,
        positive=positive,
        settings=settings,
        seed=seed,
        cluster=cluster,
        compare={"engines": engines, "epochs": epochs, "experiments": experiments},
    )
    if asked.target is None:
        raise SettingError("A comparison trains classifiers. Name the class column with --target.")
    if asked.budget.ledger is not None:
        notify("A comparison lies outside any privacy guarantee, and enters nothing in the ledger.")
    entrants = parse_entrants(asked)
    routines = routines_for(features, pca="pca" in asked.compare.experiments)
    folder = user_path(out).absolute()
    work = Workspace(folder / "work")
    spare_inputs([work.seed_file, *(folder / name for name in REPORT_FILES)], data, holdout)
    check_new_folder(user_path(out), REPORT_FILES, force=force)
    table = load_table(data, asked, capped=True, beside=(holdout,))
    labelled_rows(table, asked)  # a wrong target is refused before anything is written
    given = None if holdout is None else split_as_given(table, holdout, asked)
    seed = work.seed(asked.seed)
    bench = Bench.on(given or split_table(table, asked, seed), asked, seed, work)
    if given and (drift := drift_in(bench.real.encoded(bench.audited), seed)):
        notify(f"{drift.reason} It also helps the detector.")
    # Scoring makes these two process-wide changes and undoes them, but scorings that overlap on
    # threads would undo each other's.
    with (
        on_cluster(asked.cluster),
        serial_blas(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        study = _study(bench, entrants, routines, asked)
    study = study.model_copy(update={"source_rows": table.source_rows})
    for name, message in study.failures():
        notify(f"{name} failed: {message}")
    comparison = Comparison(study)
    with new_folder(folder, REPORT_FILES, force=force) as staged:
        write_pages(staged, render_page(study), comparison.to_dict())
    if not study.scored():
        raise FitError(f"Every engine failed; {Path(out, 'report.html')} says why.")
    return comparison


def _study(
    bench: Bench, entrants: Sequence[Entrant], routines: Mapping[str, Routine], asked: Recipe
) -> Study:
    # The real rows go first: a fault in the table or in a feature function costs no training.
    extensions = {name: Extension(r, r(bench.real, bench.recipe)) for name, r in routines.items()}
    real = bench.work.result(bench.training(bench.real), Usefulness)
    local = asked.cluster is None
    fits = [bench.fit(entrant, bench.real) for entrant in entrants]
    outcomes = fit_all(fits, local=local)
    runs = examine_runs(bench, fits, outcomes)
    usable = [fit for fit, made in zip(fits, outcomes, strict=True) if isinstance(made, Fitted)]
    classes = bench.classes
    others = [label for label in range(len(classes.labels)) if label != classes.rare]
    return Study(
        seed=bench.seed,
        target=classes.target,
        rare_label=str(classes.labels[classes.rare]),
        common_label=str(classes.labels[max(others, key=classes.counts.__getitem__)]),
        holdout=size_of(bench.real.holdout, classes),
        classifiers=bench.recipe.audit.classifiers,
        lead_classifier=bench.lead_classifier,
        real=real,
        runs=runs,
        predictions=predictions(bench, runs),
        trials=run_trials(bench, usable, asked.compare.experiments, extensions, local=local),
    )
