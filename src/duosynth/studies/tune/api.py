"""`tune` and `noise-sweep`: search on validation rows, and write a recipe for `release`.

Finished work is kept in the output's `work` folder, and a later call reuses what still applies.
"""

import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from duosynth.core.cluster import on_cluster
from duosynth.core.errors import DuosynthError, FitError, SettingError, notify, require_extra
from duosynth.core.files import PathLike, check_new_folder, holds, new_folder, spare_inputs
from duosynth.engines.registry import blueprint
from duosynth.recipe.model import Recipe
from duosynth.report.page import REPORT_FILES, write_pages, write_text
from duosynth.studies.tune.classifier import TunedClassifier, tune_classifier
from duosynth.studies.tune.noise import Sweep, sweep_noise
from duosynth.studies.tune.page import render_page
from duosynth.studies.tune.results import Findings, Search
from duosynth.studies.tune.rows import SearchRows
from duosynth.studies.tune.search import merit, search
from duosynth.studies.tune.trial import Trial, with_values
from duosynth.studies.workspace import Job, Workspace, digest
from duosynth.tables.io.api import TableSource, load_table

_RECIPE = "recipe.toml"
_OUTPUTS = (_RECIPE, *REPORT_FILES)
_NOISE_LOSS = 0.05


def tune(
    data: TableSource,
    recipe: Recipe,
    out: Path,
    *,
    force: bool = False,
    recipe_file: PathLike | None = None,
) -> Search:
    deadline = time.time() + 60 * (recipe.tune.minutes or math.inf)
    _check(data, recipe, out, force=force)
    if recipe.tune.trials is None and recipe.tune.minutes is None:
        raise SettingError("Give the search a budget: --trials N, --minutes M, or both.")
    require_extra("tune", "duosynth tune", "optuna")
    with on_cluster(recipe.cluster), _workspace(out) as work:
        rows, recipe, findings = _before_search(data, recipe, work)
        trials = sorted(search(rows, work, deadline), key=lambda trial: -merit(trial, recipe))
    won = merit(trials[0], recipe) >= 0
    _notify_of_a_tie(trials, recipe)
    found = Search(
        engine=recipe.engine,
        criterion=recipe.tune.criterion,
        time=recipe.time,
        winner=trials[0].number if won else None,
        discarded=sum(trial.discarded is not None for trial in trials),
        trials=tuple(trials),
    )
    findings = findings.model_copy(update={"search": found})
    best = with_values(recipe, trials[0].values) if won else None
    # With no winner, an earlier one's recipe is withdrawn, unless the search started from it.
    owned = REPORT_FILES if not won and holds(out / _RECIPE, recipe_file) else _OUTPUTS
    _write(findings, best, out, owned, force=force)
    if not won:
        raise FitError(
            f"No trial can be released: {found.discarded} of {len(trials)} were discarded, and any "
            f"others failed the privacy audit or could not be scored. {out / 'report.html'} says "
            "why. Try more trials, another engine or wider periods."
        )
    return found


def choose_noise(data: TableSource, recipe: Recipe, out: Path, *, force: bool = False) -> Sweep:
    _check(data, recipe, out, force=force)
    if recipe.tune.noise_loss is None:
        recipe = recipe.updated(tune={"noise_loss": _NOISE_LOSS})
    with on_cluster(recipe.cluster), _workspace(out) as work:
        _, recipe, findings = _before_search(data, recipe, work)
    _write(findings, recipe, out, _OUTPUTS, force=force)
    assert findings.noise is not None
    return findings.noise


def _check(data: TableSource, recipe: Recipe, out: Path, *, force: bool) -> None:
    if blueprint(recipe.engine, recipe.settings, single=recipe.single).engine_type.traits.private:
        raise SettingError(
            "Choosing among fits by their score on real rows voids differential privacy. "
            f"Release with {recipe.engine!r} as it is, or search on a public table like yours."
        )
    if recipe.target is None:
        raise SettingError("A search trains classifiers. Name the class column with --target.")
    if recipe.tune.classifier_trials:
        require_extra("tune", "tune.classifier_trials", "optuna")
    spare_inputs([Workspace(out / "work").seed_file, *(out / name for name in _OUTPUTS)], data)
    check_new_folder(out, _OUTPUTS, force=force)


@contextmanager
def _workspace(out: Path) -> Iterator[Workspace]:
    """A search that is refused before it has finished any work leaves nothing behind."""
    work, fresh = Workspace(out / "work"), not out.exists()
    try:
        yield work
    except DuosynthError:
        if fresh and sorted(out.rglob("*")) == [work.folder, work.seed_file]:
            shutil.rmtree(out)
        raise


def _before_search(
    data: TableSource, recipe: Recipe, work: Workspace
) -> tuple[SearchRows, Recipe, Findings]:
    """Tune the classifier and sweep the noise, where asked; both go into the recipe."""
    table, options = load_table(data, recipe, capped=True), recipe.tune
    # The seed fixes the holdout, so the written recipe must carry it to `release`.
    seed = work.seed(recipe.seed)
    recipe = recipe.updated(seed=seed)
    rows = SearchRows.of(table, recipe, seed)
    classifier = sweep = None
    if options.classifier_trials:
        key = digest(rows.digest(), "classifier", options.classifier_trials, options.parallel)
        classifier = work.result(Job(key, partial(tune_classifier, rows)), TunedClassifier)
        audit = {"lightgbm": classifier.parameters}
        rows, recipe = rows.updated(audit=audit), recipe.updated(audit=audit)
    if options.noise_loss is not None:
        key = digest(rows.digest(), "noise", options.noise_loss, options.noise_scales)
        sweep = work.result(Job(key, partial(sweep_noise, rows, options.noise_loss)), Sweep)
        _notify_of_no_limit(sweep)
        if recipe.prepare.noise not in (0, sweep.chosen):
            notify(
                f"The sweep replaces prepare.noise = {recipe.prepare.noise:g} by {sweep.chosen:g}. "
                "To keep yours, run `tune` without noise_loss."
            )
        noise = {"noise": sweep.chosen}
        rows, recipe = rows.updated(prepare=noise), recipe.updated(prepare=noise)
    size = len(rows.split.holdout)
    return rows, recipe, Findings(validation_rows=size, classifier=classifier, noise=sweep)


def _notify_of_no_limit(sweep: Sweep) -> None:
    if sweep.chosen and sweep.chosen == sweep.points[-1].noise:
        notify(
            f"Even the most noise tried, {sweep.chosen:g}, cost little TPR. The signal may be "
            "weak, or lie in the time or a binned column, which get no noise. The other columns "
            "can be far from real: check a release's resemblance, or lower prepare.noise."
        )


def _notify_of_a_tie(trials: list[Trial], recipe: Recipe) -> None:
    merits = [score for trial in trials if (score := merit(trial, recipe)) >= 0]
    if len(merits) > 1 and min(merits) == max(merits):
        notify(
            f"All {len(merits)} trials that could win have the same TPR, so the search is no "
            "ground for preferring the winner. The validation rows may hold too few of the rare "
            "class."
        )


def _write(
    findings: Findings, recipe: Recipe | None, out: Path, owned: tuple[str, ...], *, force: bool
) -> None:
    with new_folder(out, owned, force=force) as folder:
        write_pages(folder, render_page(findings), findings.model_dump(mode="json"))
        if recipe is not None:
            write_text(folder / _RECIPE, _settled(recipe).for_any_machine().to_toml())


def _settled(recipe: Recipe) -> Recipe:
    """It holds these steps' results, which a second run of them would put over the user's edits."""
    done = recipe.tune.model_copy(update={"noise_loss": None, "classifier_trials": 0})
    return recipe.model_copy(update={"tune": done})
