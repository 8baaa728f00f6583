"""An attacker knows all of a person's columns but one, and reads it off the nearest synthetic row.

A column that is nearly always guessed right for anyone leaves too few misses to clear a limit.
So a pass is judged on the columns together, and on each one that the recipe calls sensitive.
Any single column that is shown to be over the limit fails.
"""

import numpy as np

from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Mask, Rows, some
from duosynth.evaluation.intervals import Rate
from duosynth.evaluation.neighbours import Space
from duosynth.tables.matrix import Codes

TOLERANCE = 0.02
"""A number is guessed if the guess lies within two percentiles of it."""
_MOST_SECRETS = 16

Guesses = tuple[Mask, Codes]
"""Which guesses were right, and whom each was about."""


def infer_attributes(trial: Trial) -> Findings:
    tables, positions = trial.tables, trial.space.positions
    if len(positions) < 2 or not len(tables.synthetic):
        return Findings()
    options = tables.recipe.audit
    secrets = some(positions, _MOST_SECRETS, trial.rng("secrets"))
    rows_each = 2 * options.attack_rows // len(secrets)
    guesses = {secret: _guess_column(trial, secret, rows_each) for secret in secrets}
    contests = [Contest("all columns together", *map(_rate, zip(*guesses.values(), strict=True)))]
    sensitive = [i for i in positions if tables.features[i].name in options.sensitive]
    guesses |= {
        secret: _guess_column(trial, secret, 4 * options.attack_rows) for secret in sensitive
    }
    for secret, (attack, control) in guesses.items():
        name, rates = f"column {tables.features[secret].name!r}", (attack, control)
        contests.append(
            Contest(name, *(Rate.of(*r) for r in rates), must_clear=secret in sensitive)
        )
    if tables.target in options.sensitive and trial.scope == "all":
        sides = trial.targets("label", most=4 * options.attack_rows)
        attack, control = (_guess_label(trial, rows) for rows in sides)
        contests.append(Contest(f"column {tables.target!r}", Rate.of(*attack), Rate.of(*control)))
    return Findings(tuple(contests))


def _guess_column(trial: Trial, secret: int, most: int) -> list[Guesses]:
    known = trial.space.only([i for i in trial.space.positions if i != secret])
    hidden = trial.space.only([secret]).ranked
    guesses = []
    for rows in trial.targets("inference", secret, most=most):
        miss = hidden.points(_lookalikes(trial, known, rows)) - hidden.points(rows)
        guesses.append((np.abs(miss[0]) <= TOLERANCE, rows.people))
    return guesses


def _guess_label(trial: Trial, rows: Rows) -> Guesses:
    return _lookalikes(trial, trial.space, rows).labels == rows.labels, rows.people


def _lookalikes(trial: Trial, known: Space, rows: Rows) -> Rows:
    synthetic = trial.tables.synthetic
    return synthetic.take(known.nearest(known.points(rows), synthetic)[1][:, 0])


def _rate(guesses: tuple[Guesses, ...]) -> Rate:
    return Rate.of(*map(np.concatenate, zip(*guesses, strict=True)))
