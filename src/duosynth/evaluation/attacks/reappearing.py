"""Real identifiers, and values that few rows hold, found again in the synthetic table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import Array, Tables
from duosynth.evaluation.intervals import Rate
from duosynth.evaluation.results import Reappearance
from duosynth.tables.matrix import Codes, Mask, without_last_bits
from duosynth.tables.protection import CROWD

_MOST_ROWS = 50_000


def occurrences(values: Array, column: Array) -> Codes:
    """How often each value stands in a column. A missing value never does."""
    if values.dtype.kind == "f":
        values, column = without_last_bits(values), without_last_bits(column)
    codes, distinct = pd.factorize(values)
    places = pd.Index(distinct).get_indexer(column)
    return np.bincount(places + 1, minlength=len(distinct) + 1)[codes + 1] * (codes >= 0)


def find_identifiers(trial: Trial) -> Findings:
    """Counts every row. The control excuses values that anyone could guess, such as 1, 2, 3."""
    evidence, exhibits = [], []
    for position, name in enumerate(trial.tables.identifiers):
        (exact, found), (plain, found_plain) = (_reappeared(trial, position, at) for at in (0, 1))
        if not len(found[0]):
            continue
        evidence.append(Contest(f"column {name!r}", *exact, census=True))
        if plain != exact:
            # Short codes in mixed case then meet by chance, which must not bar a pass.
            test = f"column {name!r}, whatever its case and punctuation"
            evidence.append(Contest(test, *plain, must_clear=False, census=True))
        evidence += _traced(trial, position, found_plain[0])
        exhibits.append(_described(trial, name, "identifier", *found_plain))
    return Findings(tuple(evidence), tuple(exhibits))


def _reappeared(trial: Trial, position: int, spelling: int) -> tuple[tuple[Rate, Rate], list[Mask]]:
    """The training rows and the held-out rows whose identifier is in the synthetic table."""
    parts = trial.whole.synthetic, trial.tables.train, trial.tables.holdout
    released, *sides = (rows.at(rows.identifiers[position])[:, spelling] for rows in parts)
    sides = [values[~np.isnan(values)] for values in sides]
    found = [occurrences(values, released) > 0 for values in sides]
    excused = found[1]
    if trial.tables.identifiers[position] in trial.tables.unguessable:
        # A held-out row of a customer who was trained on shows the leak, not a lucky guess.
        trained = trial.whole.train.at(trial.whole.train.identifiers[position])[:, spelling]
        excused = excused & (occurrences(sides[1], trained) == 0)
    return (Rate.of(found[0], sides[0]), Rate.of(excused, sides[1])), found


def _traced(trial: Trial, position: int, found_whole: Mask) -> Iterator[Contest]:
    """Parts meet by chance too, so a pass does not need these."""
    name, sides = trial.tables.identifiers[position], (trial.tables.train, trial.tables.holdout)
    values = [rows.at(rows.identifiers[position])[:, 1] for rows in sides]
    for trace in (trace for trace in trial.tables.traces if trace.column == name):
        found = [
            (rows.at(hits)[~np.isnan(codes)], codes[~np.isnan(codes)])
            for rows, hits, codes in zip(sides, (trace.train, trace.holdout), values, strict=True)
        ]
        if (found[0][0] & ~found_whole).any():
            attack, control = (Rate.of(*side) for side in found)
            test = f"{trace.part} from column {name!r}"
            yield Contest(test, attack, control, must_clear=False, census=True)


def find_rare_values(trial: Trial) -> tuple[Reappearance, ...]:
    """Column by column, for the report. The membership attack on rare values judges them."""
    sides = trial.targets("rare values", most=_MOST_ROWS)
    exhibits = []
    for position in trial.tables.columns:
        found = [_rare_and_found(rows.column(position), position, trial.whole) for rows in sides]
        if len(found[0]):
            name = trial.tables.features[position].name
            exhibits.append(_described(trial, name, "rare value", *found))
    return tuple(exhibits)


def _rare_and_found(values: Array, position: int, whole: Tables) -> Mask:
    holders = sum(occurrences(values, t.column(position)) for t in (whole.train, whole.holdout))
    rare = values[(holders > 0) & (holders < CROWD)]
    return occurrences(rare, whole.synthetic.column(position)) > 0


def _described(trial: Trial, column: str, kind: str, train: Mask, holdout: Mask) -> Reappearance:
    return Reappearance(
        scope=trial.scope,
        column=column,
        kind=kind,
        rows=len(train),
        found=int(train.sum()),
        train=Rate.of(train).interval(),
        holdout=Rate.of(holdout).interval() if len(holdout) else None,
    )
