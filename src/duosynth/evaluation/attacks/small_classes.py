"""A small class that is not the rare one could be copied whole within the limits for all rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Tables

_MOST_CLASSES = 5


def also_in_small_classes(measure: Callable[[Trial], Findings]) -> Callable[[Trial], Findings]:
    """Each can fail the check on all rows. Few rows clear no limit, so a pass needs none."""

    def measured(trial: Trial) -> Findings:
        found = measure(trial)
        further = [*found.further]
        for label in _small_classes(trial.whole) if trial.scope == "all" else ():
            own = measure(replace(trial, tables=trial.whole.of_class(label)))
            contests = (one for one in (*own.evidence, *own.further) if isinstance(one, Contest))
            where = f"in class {trial.whole.labels[label]!r}"
            further += [replace(one, name=f"{one.name}, {where}") for one in contests]
        return replace(found, further=tuple(further))

    return measured


def _small_classes(tables: Tables) -> list[int]:
    """The smallest of those that both real tables have."""
    shared = np.intersect1d(tables.train.labels, tables.holdout.labels)
    by_size = shared[np.argsort(np.bincount(tables.train.labels)[shared], kind="stable")]
    return [label for label in by_size[:-1].tolist() if label != tables.rare][:_MOST_CLASSES]
