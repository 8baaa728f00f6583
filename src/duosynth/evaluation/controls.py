"""Reasons to distrust the audit's own inputs. Any one of them rules out a pass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from duosynth.core.errors import listed
from duosynth.core.seeds import stream
from duosynth.evaluation.attacks.copies import Twins, fingerprints
from duosynth.evaluation.attacks.reappearing import BEYOND_LUCK, occurrences
from duosynth.evaluation.cells import unseen_excess
from duosynth.evaluation.features import Rows, Tables
from duosynth.evaluation.intervals import Rate, clearly_over
from duosynth.evaluation.metrics import ks_distance
from duosynth.tables.matrix import Floats

_RESPLIT = "Split the real rows at random, train on one part only, and pass the other as holdout."
_HARMLESS_DRIFT = 0.05
_FALSE_DOUBT = 1e-3
_ROWS = 10_000
_MOSTLY = 0.5


@dataclass(frozen=True)
class Doubt:
    reason: str
    remedy: str
    mimics_a_leak: bool = False


def doubts(tables: Tables, seed: int) -> Iterator[Doubt]:
    if tables.unmatched:
        yield Doubt(
            f"The training table has no {listed(tables.unmatched)}, so that part of the synthetic "
            "table was not audited.",
            "Remove such columns from the synthetic table, or add them to both real tables.",
        )
    for part in tables.unread:
        yield Doubt(
            f"The synthetic table comes with {part}. No check reads that.",
            "Save the synthetic table's cells alone in a new file, such as a CSV, and audit that.",
        )
    if recoded := [tables.features[i].name for i in tables.columns if _recoded(tables, i)]:
        yield Doubt(
            f"The synthetic table has few or none of the real values of {listed(recoded)}. "
            "Values under other names can hide copies.",
            "Spell the categories alike in all three tables.",
        )
    twins = Twins.count(tables, like=tables.train)
    if twins.overlapping:
        yield Doubt(
            f"The holdout overlaps the training table: {twins.holdout.share:.1%} of its rows are "
            f"in it, where chance gives {twins.train.share:.1%}. That hides leaks.",
            _RESPLIT,
        )
    if tables.unparted:
        yield Doubt(
            f"Both real tables have rows of the same people, going by {listed(tables.unparted)}. "
            "That hides a leak of their details.",
            "Hold out whole people, of whom each class needs many. The dp engine does so only if "
            "[audit] key names their column. If these columns describe no person, set key = false.",
        )
    if seen := _held_out_yet_found(tables):
        yield Doubt(
            f"The synthetic table has more of the holdout than of the training table: {seen}. "
            "The checks take held-out rows to be unknown, so they miss this.",
            "Make the synthetic table without the holdout, and check which real table is which.",
        )
    elif known := [name for name in tables.unguessable if _drawn_from_both(tables, name)]:
        yield Doubt(
            f"The synthetic table has real values of {listed(known)} that only the holdout has. "
            "The checks take those for lucky guesses, and so excuse the training table's too.",
            "Replace the identifiers with invented ones, and make the synthetic table without "
            "the holdout.",
        )
    if drift := drift_in(tables, seed):
        yield drift


def drift_in(tables: Tables, seed: int) -> Doubt | None:
    if not (drifted := _drifted(tables, seed)):
        return None
    return Doubt(
        f"The holdout is not a random part of the real rows: it differs in {listed(drifted)}. "
        "Such drift can pass for a leak, or hide one.",
        _RESPLIT,
        mimics_a_leak=True,
    )


def _recoded(tables: Tables, position: int) -> bool:
    feature = tables.features[position]
    common = 0 if feature.name in tables.invented else len(feature.levels)
    real, made = (rows.column(position) for rows in (tables.train, tables.synthetic))
    if not (common and (real < common).mean() > 0.5):
        return False
    codes = [real, tables.holdout.column(position), made]
    return not (made < common).any() or unseen_excess(codes) > _MOSTLY


def _held_out_yet_found(tables: Tables) -> str | None:
    sides = tables.holdout, tables.train, tables.synthetic
    kinds = {"rows": [fingerprints(rows, tables.columns) for rows in sides]}
    for position, name in enumerate(tables.identifiers):
        kinds[f"values of {name!r}"] = [rows.identifier(position) for rows in sides]
    for what, (holdout, train, synthetic) in kinds.items():
        held, trained = (
            Rate.of(occurrences(real, synthetic) > 0, real) for real in (holdout, train)
        )
        if clearly_over(held, trained):
            return f"{held.share:.1%} of its {what}, against {trained.share:.1%}"
    return None


def _drawn_from_both(tables: Tables, name: str) -> bool:
    """Whether most of the synthetic values are real, and some are the holdout's alone."""
    position = tables.identifiers.index(name)
    sides = tables.holdout, tables.train, tables.synthetic
    held, trained, made = (rows.identifier(position) for rows in sides)
    made = np.unique(made[~np.isnan(made)])
    in_holdout, in_train = (occurrences(made, real) > 0 for real in (held, trained))
    return bool((in_holdout & ~in_train).any() and (in_holdout | in_train).mean() > BEYOND_LUCK)


def _drifted(tables: Tables, seed: int) -> list[str]:
    """Columns whose KS distance is too large for chance, within the largest class."""
    rng, largest = stream(seed, "drift"), int(np.bincount(tables.train.labels).argmax())
    wholes = [rows.of_class(largest) for rows in (tables.train, tables.holdout)]
    parts = [rows.sample(_ROWS, rng) for rows in wholes]
    if not len(parts[1]) or not tables.columns:
        return []
    counts = [np.unique(rows.people, return_counts=True)[1] for rows in parts]
    variance = sum((count**2).sum() / count.sum() ** 2 for count in counts)
    bar = _HARMLESS_DRIFT + np.sqrt(variance * np.log(2 * len(tables.columns) / _FALSE_DOUBT) / 2)

    def distance(position: int) -> float:
        values = [_filled(rows, position) for rows in parts]
        if not tables.features[position].ordered:
            values = _frequencies(values, [_filled(rows, position) for rows in wholes], rng)
        return ks_distance(*values)

    return [tables.features[at].name for at in tables.columns if distance(at) > bar]


def _filled(rows: Rows, position: int) -> Floats:
    return np.nan_to_num(rows.column(position), nan=np.inf)


def _frequencies(
    samples: list[Floats], wholes: list[Floats], rng: np.random.Generator
) -> list[Floats]:
    """An order for categories that favours neither table.

    Their codes follow the training rows, and a sample of the larger table thins its customers.
    """
    codes, counts = np.unique(np.hstack(wholes), return_counts=True)
    ranks = counts + rng.random(len(counts))
    return [ranks[np.searchsorted(codes, values)] for values in samples]
