"""Two outside tables each hold half of a person's columns. Does the synthetic table join them?"""

import numpy as np

from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Rows
from duosynth.evaluation.intervals import Rate

_MOST_NEIGHBOURS = 10


def link(trial: Trial) -> Findings:
    space, synthetic = trial.space, trial.tables.synthetic
    if len(space.positions) < 2 or not len(synthetic):
        return Findings()
    halves = space.only(space.positions[::2]), space.only(space.positions[1::2])
    # In a small table ten neighbours would meet by chance, and drown the signal.
    count = int(np.clip(np.sqrt(len(synthetic)) / 10, 1, _MOST_NEIGHBOURS))

    def linked(rows: Rows) -> Rate:
        first, second = (half.nearest(half.points(rows), synthetic, count)[1] for half in halves)
        return Rate.of((first[:, :, None] == second[:, None, :]).any(axis=(1, 2)), rows.people)

    attack, control = map(linked, trial.targets("linkability"))
    return Findings((Contest("two halves of the columns", attack, control),))
