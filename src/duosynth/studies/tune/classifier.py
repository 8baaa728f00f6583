"""Tune the LightGBM that scores every trial, over the BAF paper's space, on real training rows."""

from functools import partial
from typing import Any

import numpy as np

from duosynth.core.executor import run_tasks
from duosynth.core.progress import progress
from duosynth.core.recall import tpr_at_fpr
from duosynth.core.records import Record
from duosynth.core.seeds import derive, stream
from duosynth.studies.tune.proposals import Values, propose
from duosynth.studies.tune.rows import SearchRows
from duosynth.synthesizer.preparation.boosters import LIGHTGBM_SPACE, fit_booster, validation_rows
from duosynth.synthesizer.preparation.made_columns import with_made_columns
from duosynth.tables.matrix import Mask, Matrix


class TunedClassifier(Record):
    trials: int
    tpr_at_5pct: float
    parameters: dict[str, Any]


def tune_classifier(rows: SearchRows) -> TunedClassifier:
    """It is scored on a share of the fitting rows, so the validation rows stay new to it."""
    options, seed = rows.recipe.tune, derive(rows.seed, "classifier")
    data = rows.encoded()
    train = with_made_columns(data.schema, data.train, stream(seed, "made"))
    measure = partial(_measure, train, data.train_rare, seed)
    history: list[tuple[Values, float]] = []
    fitted = []
    with progress("Tuning the classifier", options.classifier_trials) as advance:
        while left := options.classifier_trials - len(history):
            count = min(left, options.parallel)
            batch = propose(LIGHTGBM_SPACE, history, count, derive(seed, len(history)))
            for values, (score, rounds) in zip(batch, run_tasks(measure, batch), strict=True):
                history.append((values, score))
                fitted.append((values | {"n_estimators": rounds}, score))
                advance(1)
    parameters, score = max(fitted, key=lambda pair: pair[1])
    return TunedClassifier(trials=len(history), tpr_at_5pct=score, parameters=parameters)


def _measure(train: Matrix, rare: Mask, seed: int, values: Values) -> tuple[float, int]:
    held = validation_rows(rare, stream(seed))
    booster = fit_booster(train, rare, held, values, seed)
    scores = np.asarray(booster.predict(train.values[held], num_threads=1))
    return tpr_at_fpr(rare[held], scores), booster.best_iteration
