"""An attacker knows all of a person's columns but one, and reads it off the nearest synthetic row.

A column that is nearly always guessed right for anyone leaves too few misses to clear a limit.
So a pass is judged on the columns together, and on each one that the recipe calls sensitive.
Any single column that is shown to be over the limit fails.
"""

from collections.abc import Iterator

import numpy as np

from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Rows, some
from duosynth.evaluation.intervals import Rate
from duosynth.evaluation.neighbours import Space
from duosynth.tables.matrix import Codes, Mask

TOLERANCE = 0.02
"""A number is guessed if the guess lies within two percentiles of it."""
_MOST_SECRETS = 16

Guesses = tuple[Mask, Codes]
"""Which guesses were right, and whom each was about."""
Round = list[Guesses]
"""Guesses about training rows, and then about held-out ones."""


def infer_attributes(trial: Trial) -> Findings:
    if not len(trial.tables.synthetic):
        return Findings()
    return Findings((*_about_columns(trial), *_about_the_label(trial)))


def _about_columns(trial: Trial) -> Iterator[Contest]:
    tables, positions = trial.tables, trial.space.positions
    if len(positions) < 2:
        return
    names = {position: tables.features[position].name for position in positions}
    sensitive, rows = tables.recipe.audit.sensitive, tables.recipe.audit.attack_rows
    secrets = some(positions, _MOST_SECRETS, trial.rng("secrets"))
    rounds = {names[i]: _guess_column(trial, i, 4 * rows // len(secrets)) for i in secrets}
    yield _contest("all columns together", list(rounds.values()), must_clear=True)
    # A column that must pass by itself needs more rows than its share.
    rounds |= {names[i]: _guess_column(trial, i, 4 * rows) for i in names if names[i] in sensitive}
    for name, one in rounds.items():
        yield _contest(f"column {name!r}", [one], name in sensitive)


def _about_the_label(trial: Trial) -> Iterator[Contest]:
    target, options = trial.tables.target, trial.tables.recipe.audit
    if target in options.sensitive and trial.scope == "all":
        guessed = _guess_label(trial, 4 * options.attack_rows)
        yield _contest(f"column {target!r}", [guessed], must_clear=True)


def _guess_column(trial: Trial, secret: int, most: int) -> Round:
    known = trial.space.only([i for i in trial.space.positions if i != secret])
    hidden = trial.space.only([secret]).ranked
    guesses = []
    for rows in trial.targets("inference", secret, most=most):
        miss = hidden.points(_lookalikes(trial, known, rows)) - hidden.points(rows)
        guesses.append((np.abs(miss[0]) <= TOLERANCE, rows.people))
    return guesses


def _guess_label(trial: Trial, most: int) -> Round:
    return [
        (_lookalikes(trial, trial.space, rows).labels == rows.labels, rows.people)
        for rows in trial.targets("label", most=most)
    ]


def _lookalikes(trial: Trial, known: Space, rows: Rows) -> Rows:
    synthetic = trial.tables.synthetic
    return synthetic.take(known.nearest(known.points(rows), synthetic)[1][:, 0])


def _contest(name: str, rounds: list[Round], must_clear: bool) -> Contest:
    attack, control = (
        Rate.of(*map(np.concatenate, zip(*side, strict=True))) for side in zip(*rounds, strict=True)
    )
    return Contest(name, attack, control, must_clear=must_clear)
