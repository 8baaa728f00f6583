"""Real identifiers, and values that few rows hold, found again in the synthetic table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from duosynth.evaluation.attacks.trial import Contest, Findings, Trial
from duosynth.evaluation.features import EXACT, PLAIN, Array, Tables
from duosynth.evaluation.intervals import Rate
from duosynth.evaluation.results import Reappearance
from duosynth.tables.matrix import Codes, Mask, without_last_bits
from duosynth.tables.protection import CROWD

BEYOND_LUCK = 0.5
"""A share of hits on e-mail addresses and the like that no guessing explains."""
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
    evidence, exhibits, further = [], [], list[Contest]()
    for position, name in enumerate(trial.tables.identifiers):
        exact, found = _reappeared(trial, position, EXACT)
        plain, found_plain = _reappeared(trial, position, PLAIN)
        if not len(found[0]):
            continue
        evidence.append(Contest(f"column {name!r}", *exact, census=True))
        if plain != exact:
            # Short codes in mixed case then meet by chance, which must not bar a pass.
            test = f"column {name!r}, whatever its case and punctuation"
            evidence.append(Contest(test, *plain, must_clear=False, census=True))
        further += _traced(trial, position, found_plain[0])
        exhibits.append(_described(trial, name, "identifier", *found_plain))
    return Findings(tuple(evidence), tuple(exhibits), tuple(further))


def _reappeared(trial: Trial, position: int, spelling: int) -> tuple[tuple[Rate, Rate], list[Mask]]:
    """The training rows and the held-out rows whose identifier is in the synthetic table."""
    parts = trial.whole.synthetic, trial.tables.train, trial.tables.holdout
    released, *sides = (rows.identifier(position, spelling) for rows in parts)
    sides = [values[~np.isnan(values)] for values in sides]
    found = [occurrences(values, released) > 0 for values in sides]
    excused = found[1] & ~_trained_on(trial, position, spelling, sides[1])
    return (Rate.of(found[0], sides[0]), Rate.of(excused, sides[1])), found


def _trained_on(trial: Trial, position: int, spelling: int, held: Array) -> Mask:
    """A held-out value that nobody guesses, but that training rows have too, shows the leak."""
    if trial.tables.identifiers[position] not in trial.tables.unguessable:
        return np.zeros(len(held), bool)
    return occurrences(held, trial.whole.train.identifier(position, spelling)) > 0


def _traced(trial: Trial, position: int, found_whole: Mask) -> Iterator[Contest]:
    name, sides = trial.tables.identifiers[position], (trial.tables.train, trial.tables.holdout)
    train, holdout = (rows.take(~np.isnan(rows.identifier(position))) for rows in sides)
    trained, held = train.identifier(position), holdout.identifier(position)
    for trace in (trace for trace in trial.tables.traces if trace.column == name):
        found, excused = train.at(trace.train), holdout.at(trace.holdout)
        if found.mean() > BEYOND_LUCK:  # fewer parts do meet by chance
            excused = excused & ~_trained_on(trial, position, PLAIN, held)
        if (found & ~found_whole).any():
            rates = Rate.of(found, trained), Rate.of(excused, held)
            yield Contest(f"{trace.part} from column {name!r}", *rates, census=True)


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
