"""Reasons to distrust the audit's own inputs. Any one of them rules out a pass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from duosynth.core.seeds import stream
from duosynth.evaluation.attacks.copies import Twins
from duosynth.evaluation.features import Tables
from duosynth.evaluation.metrics import ks_distance

_RESPLIT = "Split the real rows at random, train on one part only, and pass the other as holdout."
_HARMLESS_DRIFT = 0.05
_FALSE_DOUBT = 1e-3
_ROWS = 10_000


@dataclass(frozen=True)
class Doubt:
    reason: str
    remedy: str


def doubts(tables: Tables, seed: int) -> Iterator[Doubt]:
    if tables.unmatched:
        yield Doubt(
            f"The training table has no {_listed(tables.unmatched)}, so that part of the synthetic "
            "table was not audited.",
            "Remove such columns from the synthetic table, or add them to both real tables.",
        )
    if recoded := [tables.features[i].name for i in tables.columns if _recoded(tables, i)]:
        yield Doubt(
            f"The synthetic table has none of the common real values of {_listed(recoded)}. "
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
    if drifted := _drifted(tables, seed):
        yield Doubt(
            f"The holdout is not a random part of the real rows: it differs in {_listed(drifted)}. "
            "Such drift can pass for a leak, or hide one.",
            _RESPLIT,
        )


def _recoded(tables: Tables, position: int) -> bool:
    common = len(tables.features[position].levels)
    real, made = (rows.column(position) for rows in (tables.train, tables.synthetic))
    return bool(common and (real < common).mean() > 0.5 and not (made < common).any())


def _drifted(tables: Tables, seed: int) -> list[str]:
    """Columns whose KS distance is too large for chance, within the largest class."""
    rng, largest = stream(seed, "drift"), int(np.bincount(tables.train.labels).argmax())
    parts = [rows.of_class(largest).sample(_ROWS, rng) for rows in (tables.train, tables.holdout)]
    if not len(parts[1]) or not tables.columns:
        return []
    counts = [np.unique(rows.people, return_counts=True)[1] for rows in parts]
    variance = sum((count**2).sum() / count.sum() ** 2 for count in counts)
    bar = _HARMLESS_DRIFT + np.sqrt(variance * np.log(2 * len(tables.columns) / _FALSE_DOUBT) / 2)
    return [
        tables.features[position].name
        for position in tables.columns
        if ks_distance(*(np.nan_to_num(rows.column(position), nan=np.inf) for rows in parts)) > bar
    ]


def _listed(names: list[str] | tuple[str, ...]) -> str:
    shown = ", ".join(map(repr, names[:5])) + (", ..." if len(names) > 5 else "")
    return f"column{'s' if len(names) > 1 else ''} {shown}"
