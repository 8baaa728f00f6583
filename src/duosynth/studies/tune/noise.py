"""The noise sweep: how much noise the rows can take before a classifier suffers."""

from functools import partial
from itertools import product, takewhile
from typing import Any

import numpy as np

from duosynth.core.executor import run_tasks
from duosynth.core.progress import collected
from duosynth.core.recall import tpr_at_fpr
from duosynth.core.records import Record
from duosynth.core.seeds import derive, stream
from duosynth.recipe.prepare import PrepareOptions
from duosynth.studies.tune.rows import Encoded, SearchRows
from duosynth.synthesizer.preparation.boosters import fit_booster, validation_rows
from duosynth.synthesizer.preparation.made_columns import with_made_columns
from duosynth.synthesizer.preparation.noise import add_noise

REPEATS = 3


class Point(Record):
    """TPR at 5% FPR on the validation rows, as the mean over the repeats."""

    noise: float
    training_only: float
    both_sets: float

    @property
    def worse(self) -> float:
        return min(self.training_only, self.both_sets)


class Sweep(Record):
    accepted_loss: float
    chosen: float
    validation_rare_rows: int
    points: tuple[Point, ...]
    """From no noise upwards."""


def sweep_noise(rows: SearchRows, accepted_loss: float) -> Sweep:
    data, scales = rows.encoded(), sorted({0.0, *rows.recipe.tune.noise_scales})
    # Every scale reuses the same seeds, so that two scales differ by their noise alone.
    seeds = [derive(rows.seed, "sweep", repeat) for repeat in range(REPEATS)]
    levels = [rows.recipe.prepare.model_copy(update={"noise": scale}) for scale in scales]
    measure = partial(_measure, data, rows.recipe.audit.lightgbm.model_dump())
    pairs = run_tasks(measure, product(levels, seeds))
    scores = collected("Sweeping the noise", pairs, len(scales) * REPEATS)
    means = np.reshape(scores, (len(scales), REPEATS, 2)).mean(axis=1).tolist()
    points = [
        Point(noise=scale, training_only=one, both_sets=both)
        for scale, (one, both) in zip(scales, means, strict=True)
    ]
    # Stopping at the first loss keeps a lucky score further up from being chosen.
    *_, best = takewhile(lambda point: point.worse >= points[0].worse - accepted_loss, points)
    return Sweep(
        accepted_loss=accepted_loss,
        chosen=best.noise,
        validation_rare_rows=int(data.validation_rare.sum()),
        points=tuple(points),
    )


def _measure(
    data: Encoded, parameters: dict[str, Any], task: tuple[PrepareOptions, int]
) -> list[float]:
    level, seed = task
    blurred = [
        add_noise(table, data.schema.sources(), level, derive(seed, part), spared=data.spared)
        for part, table in enumerate([data.train, data.validation])
    ]
    train, noisy, clean = (
        with_made_columns(data.schema, table, stream(seed, "made"))
        for table in (*blurred, data.validation)
    )
    held = validation_rows(data.train_rare, stream(seed))
    booster = fit_booster(train, data.train_rare, held, parameters, seed)
    scores = (booster.predict(table.values, num_threads=1) for table in (clean, noisy))
    return [tpr_at_fpr(data.validation_rare, np.asarray(score)) for score in scores]
