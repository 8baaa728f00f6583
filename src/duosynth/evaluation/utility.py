"""Does a model trained on the synthetic table do what one trained on the real table does?"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from duosynth.core.errors import SettingError
from duosynth.core.executor import run_tasks
from duosynth.core.progress import collected
from duosynth.core.seeds import derive, stream
from duosynth.evaluation.classifiers import Examples, fit_classifier
from duosynth.evaluation.fairness import group_rates
from duosynth.evaluation.features import Rows, Tables
from duosynth.evaluation.intervals import optional, rounded
from duosynth.evaluation.results import GroupRates, Importance, Pairing, Score, Split, Utility
from duosynth.evaluation.scores import Predictions, score_predictions
from duosynth.evaluation.splits import Sides, sides_at_random, sides_by_time, thinned
from duosynth.recipe.audit import Classifier, LightGBMOptions
from duosynth.tables.matrix import Floats

PAIRINGS: tuple[Pairing, ...] = get_args(Pairing)
_FIT_ROWS, _TEST_ROWS, _CELLS = 120_000, 40_000, 5_000_000
_FLATTERY = 0.02


@dataclass(frozen=True)
class _Job:
    """One fit, and the tests of it."""

    tables: Tables
    classifier: Classifier
    rows: Rows
    tests: dict[Pairing, Rows]
    inputs: list[int]
    lightgbm: LightGBMOptions
    seed: int


@dataclass(frozen=True)
class _Outcome:
    scores: list[Score]
    fairness: list[GroupRates]
    importances: Floats | None


def measure_utility(
    tables: Tables,
    seed: int,
    *,
    classifiers: Sequence[Classifier] | None = None,
    pairings: Sequence[Pairing] = PAIRINGS,
    split: Split = "random",
) -> Utility:
    """Only the models that the pairings need are fitted."""
    if tables.rare is None:
        raise SettingError("Usefulness is measured by predicting a target. Pass --target.")
    options, fit_seed = tables.recipe.audit, derive(seed, "utility", split)
    by_time = tables.time if split == "time" else None
    sides = sides_by_time(tables) if split == "time" else sides_at_random(tables, seed)
    # Every test period is later than any seen in training, so the time itself says nothing.
    inputs = [i for i, feature in enumerate(tables.features) if feature.name != by_time]
    notes = _obstacles(tables, sides, pairings, inputs)
    usable = [pairing for pairing in pairings if pairing not in notes]
    jobs = [
        _Job(tables, classifier, rows, tests, inputs, options.lightgbm, fit_seed)
        for classifier in dict.fromkeys(classifiers or options.classifiers)
        for rows, tests in sides.fits(usable)
    ]
    outcomes = _run_all(jobs)
    scores = [score for outcome in outcomes for score in outcome.scores]
    flattery = _flattery(scores)
    importances = _importances(tables, inputs, outcomes)
    first = [
        o for job, o in zip(jobs, outcomes, strict=True) if job.classifier == jobs[0].classifier
    ]
    return Utility(
        split=split,
        time_column=by_time,
        amount_column=tables.amount,
        scores=tuple(scores),
        flatters=bool(flattery),
        importances=importances,
        importance_agreement=_agreement(importances),
        fairness=tuple(rates for outcome in first for rates in outcome.fairness),
        notes=(*flattery, *dict.fromkeys(notes.values())),
    )


def _obstacles(
    tables: Tables, sides: Sides, pairings: Sequence[Pairing], inputs: list[int]
) -> dict[Pairing, str]:
    found = {}
    for pairing in pairings:
        fit, test = sides.of(pairing)
        name = pairing.replace("-", " → ")
        if not inputs:
            found[pairing] = "There is no column to predict from."
        elif not len(fit):
            found[pairing] = f"{name} was not scored: there are no rows to train on."
        elif not 0 < (test.labels == tables.rare).sum() < len(test):
            found[pairing] = f"{name} was not scored: its test rows lack a class."
    return found


def _run_all(jobs: list[_Job]) -> list[_Outcome]:
    # The MLP stops at its default epoch limit, as in the thesis.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return collected("Training classifiers", run_tasks(_run, jobs, local=True), len(jobs))


def _run(job: _Job) -> _Outcome:
    tables, classes = job.tables, len(job.tables.labels)
    most = _CELLS // len(job.inputs)
    rows, stands_for = thinned(job.rows, classes, min(_FIT_ROWS, most), stream(job.seed, "fit"))
    examples = Examples(
        values=rows.matrix(job.inputs, np.float32),
        labels=rows.labels,
        weights=stands_for[rows.labels] if (stands_for != 1).any() else None,
        features=[tables.features[i] for i in job.inputs],
        lightgbm=job.lightgbm,
        seed=job.seed % 2**31,
    )
    model = fit_classifier(job.classifier, examples, classes)
    outcome = _Outcome([], [], model.importances)
    for pairing, test in job.tests.items():
        rows, stands_for = thinned(test, classes, min(_TEST_ROWS, most), stream(job.seed, "test"))
        chances = model.chances(rows.matrix(job.inputs, np.float32))
        found = Predictions(rows.labels, chances, stands_for, _amounts(tables, rows), rows.people)
        _record(outcome, job, pairing, rows, found)
    return outcome


def _record(outcome: _Outcome, job: _Job, pairing: Pairing, rows: Rows, found: Predictions) -> None:
    tables, rare = job.tables, job.tables.rare or 0
    about, rng = (job.classifier, pairing), stream(job.seed, "bootstrap")
    outcome.scores.append(score_predictions(found, tables.labels, rare, about, rng))
    for group, members in zip(tables.recipe.audit.groups, rows.groups, strict=True):
        outcome.fairness.append(group_rates(group, pairing, found, rare, rows.at(members)))


def _amounts(tables: Tables, rows: Rows) -> Floats | None:
    if tables.amount is None:
        return None
    return np.abs(np.nan_to_num(rows.column(tables.position(tables.amount))))


def _flattery(scores: list[Score]) -> list[str]:
    """A sentence if a test on synthetic rows promises clearly more than real rows deliver."""
    on_real = {score.classifier: score for score in scores if score.pairing == "synthetic-real"}
    for score in scores:
        if score.pairing == "synthetic-synthetic" and score.classifier in on_real:
            promised, delivered = score.pr_auc, on_real[score.classifier].pr_auc
            noise = np.hypot(promised.value - promised.low, delivered.high - delivered.value)
            if promised.value - delivered.value > max(noise, _FLATTERY):
                return [
                    f"Testing on synthetic rows flatters: {score.classifier} reaches a PR-AUC of "
                    f"{promised.value:.3f} on them, but {delivered.value:.3f} on real rows."
                ]
    return []


def _importances(
    tables: Tables, inputs: list[int], outcomes: list[_Outcome]
) -> tuple[Importance, ...]:
    """From the first classifier that has them for both tables."""
    shares = {
        (score.classifier, score.pairing): outcome.importances / outcome.importances.sum()
        for outcome in outcomes
        if outcome.importances is not None and outcome.importances.sum() > 0
        for score in outcome.scores
    }
    for (classifier, pairing), real in shares.items():
        if pairing == "real-real" and (classifier, "synthetic-real") in shares:
            synthetic = shares[classifier, "synthetic-real"]
            return tuple(
                Importance(
                    column=tables.features[inputs[i]].name,
                    real=rounded(real[i]),
                    synthetic=rounded(synthetic[i]),
                )
                for i in np.argsort(-real, kind="stable")
            )
    return ()


def _agreement(importances: tuple[Importance, ...]) -> float | None:
    if not importances:
        return None
    shares = pd.DataFrame([(one.real, one.synthetic) for one in importances])
    return optional(shares.corr("spearman").iloc[0, 1])
