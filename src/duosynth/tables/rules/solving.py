"""Which column of a sum to compute. It then has no shape but what the others give it."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Cells, Columns, numbers, some_rows
from duosynth.tables.rules.heaps import share_lost, share_of_ratios_lost
from duosynth.tables.rules.ratios import has_a_rate, has_a_share, is_a_product, numbers_outside
from duosynth.tables.rules.sum import Sum
from duosynth.tables.rules.working import worked_out

_CENT, _ROUNDER = 0.01, 0.1
_CLASS_ROWS = 2_000
_FAR_MORE = 0.1  # of the rows, or of a class's
_MUCH_OF_A_CLASS = 0.25
MOST_SCATTER = 3


def ways_to_solve(terms: dict[str, int]) -> Iterator[Sum]:
    """The relation solved for each column in turn: plain sums first, and then the largest."""
    sides = Counter(terms.values())
    largest_first = list(reversed(terms))
    for target in sorted(largest_first, key=lambda name: sides[terms[name]] > 1):
        plus = tuple(name for name, sign in terms.items() if sign != terms[target])
        minus = tuple(
            name for name, sign in terms.items() if sign == terms[target] and name != target
        )
        if plus:
            yield Sum(target=target, plus=plus, minus=minus)


def rounder_columns(values: dict[str, Floats], columns: Columns) -> set[str]:
    """The columns that favour an ending, as loans do. Computed from the others, they would not."""
    step = min(getattr(columns[name], "spacing", 1) or 0 for name in values) or _CENT
    shares = {}
    for name, line in values.items():
        endings = np.rint(line[np.isfinite(line) & (line != 0)] / step) % 100
        commonest = np.unique(endings, return_counts=True)[1].max(initial=0)
        shares[name] = commonest / max(len(endings), FREQUENT)
    return {name for name, share in shares.items() if share > min(shares.values()) + _ROUNDER}


def sparing_shapes(ways: list[Sum], frame: pd.DataFrame, columns: Columns) -> list[Sum]:
    """If the first would compute a column of many zeros, or one with a ratio, others go before it.

    A credit would be zero too seldom, and a line's total no longer its price times its units.
    """
    if len(ways) < 2:
        return ways
    rows = frame.take(some_rows(frame, _CLASS_ROWS, np.random.default_rng(0)))
    zeros = {name: np.mean(numbers(columns[name], rows[name]) == 0) for name in ways[0].names()}

    def is_spared(rule: Sum) -> bool:
        return zeros[rule.target] > min(zeros.values()) + _FAR_MORE or any(
            has_a_ratio(rule, rows, columns)
            for has_a_ratio in (has_a_rate, has_a_share, is_a_product)
        )

    if not is_spared(ways[0]):
        return ways
    steady = (rule for rule in ways[1:] if _scatter(rule, rows, columns) <= MOST_SCATTER)
    return [rule for rule in steady if not is_spared(rule)] + ways


def sparing_heaps(
    ways: list[Sum], frame: pd.DataFrame, columns: Columns, labels: Codes
) -> list[Sum]:
    """If the first would cost a class its heaps, those that lose far less are put before it."""
    if len(ways) < 2:
        return ways
    rng = np.random.default_rng(0)  # its own, so that it sways no later search
    outside = numbers_outside(ways[0], columns)

    def some(among: Mask) -> pd.DataFrame:
        at = np.flatnonzero(among)
        return frame.take(rng.choice(at, min(len(at), _CLASS_ROWS), replace=False))

    present = np.flatnonzero(np.bincount(labels) >= FREQUENT)
    if len(present) < 2:
        return ways
    classes = [(some(labels == label), some(labels != label)) for label in present]
    losses = {
        beside: max(_lost(ways[0], beside, own, columns, others) for own, others in classes)
        for beside in (None, *outside)
    }
    if (most := max(losses.values()) - _FAR_MORE) <= 0:
        return ways
    heaped = [beside for beside, lost in losses.items() if beside is None or lost > _FAR_MORE]
    widest = MOST_SCATTER * (2 if most > _MUCH_OF_A_CLASS else 1)
    better = [
        rule
        for rule in ways[1:]
        if all(_lost(rule, beside, own, columns) < most for beside in heaped for own, _ in classes)
        and _scatter(rule, some(labels >= 0), columns) <= widest
    ]
    return better + ways


def _lost(
    rule: Sum,
    beside: str | None,
    rows: pd.DataFrame,
    columns: Columns,
    others: pd.DataFrame | None = None,
) -> float:
    """The share of these rows that computing takes off a heap; with `others`, one they lack.

    The heap is of the target itself, or of its ratio to the column `beside` it.
    """
    column = columns[rule.target]

    def scaled(line: Floats, frame: pd.DataFrame) -> Floats:
        return (
            line
            if beside is None
            else worked_out("a / b", line, numbers(columns[beside], frame[beside]))
        )

    theirs = None if others is None else scaled(numbers(column, others[rule.target]), others)
    real = scaled(numbers(column, rows[rule.target]), rows)
    made = scaled(_loose_total(rule, rows, columns), rows)
    if beside is not None:
        return share_of_ratios_lost(real, made, theirs)
    return share_lost(real, made, getattr(column, "spacing", None) or _CENT, theirs)


def _scatter(rule: Sum, rows: pd.DataFrame, columns: Columns) -> float:
    """How many times wider the target would spread if its terms were unrelated."""
    real = spread(numbers(columns[rule.target], rows[rule.target]))
    return spread(_loose_total(rule, rows, columns)) / real if real else np.inf


def _loose_total(rule: Sum, rows: pd.DataFrame, columns: Columns) -> Floats:
    return rule.total(parted(rows, rule.sources()), columns)


def parted(rows: pd.DataFrame, names: Iterable[str]) -> Cells:
    """Each column from another of these rows, which are in a random order."""
    places = np.arange(len(rows))
    return {name: rows[name].take(np.roll(places, k)) for k, name in enumerate(names)}


def spread(line: Floats) -> float:
    line = line[np.isfinite(line)]
    return float(np.abs(line - np.median(line)).mean()) if len(line) else 0.0
