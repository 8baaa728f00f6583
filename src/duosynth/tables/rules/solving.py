"""Which column of a sum to compute. It then has no shape but what the others give it."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    is_numeric,
    numbers,
    quantity,
    some_rows,
)
from duosynth.tables.rules.heaps import share_lost
from duosynth.tables.rules.leads import MOST_COLUMNS, screened, tried
from duosynth.tables.rules.sum import Sum

_CENT, _ROUNDER = 0.01, 0.1
_CLASS_ROWS = 2_000
_FAR_MORE = 0.1  # of the rows, or of a class's
_LEAST_PRODUCTS = 0.5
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
    """If the first would compute a column of many zeros, or a product, others are put before it.

    A credit would be zero too seldom, and a line's total no longer its price times its units.
    """
    if len(ways) < 2:
        return ways
    rows = frame.take(some_rows(frame, _CLASS_ROWS, np.random.default_rng(0)))
    zeros = {name: np.mean(numbers(columns[name], rows[name]) == 0) for name in ways[0].names()}

    def is_spared(rule: Sum) -> bool:
        return zeros[rule.target] > min(zeros.values()) + _FAR_MORE or _is_a_product(
            rule, rows, columns
        )

    if not is_spared(ways[0]):
        return ways
    steady = (rule for rule in ways[1:] if _scatter(rule, rows, columns) <= MOST_SCATTER)
    return [rule for rule in steady if not is_spared(rule)] + ways


def _is_a_product(rule: Sum, rows: pd.DataFrame, columns: Columns) -> bool:
    """Whether its target is mostly that of two columns outside the sum."""
    outside = [n for n, column in columns.items() if is_numeric(column) and n not in rule.names()]
    values = {n: numbers(columns[n], rows[n]) for n in (rule.target, *outside[:MOST_COLUMNS])}
    return any(
        working.form == "a * b" and tried(target, working, values, _LEAST_PRODUCTS * len(rows))
        for target, working in screened([quantity(columns, rule.target)], values)
    )


def sparing_heaps(
    ways: list[Sum], frame: pd.DataFrame, columns: Columns, labels: Codes
) -> list[Sum]:
    """If the first would cost a class its heaps, those that lose far less are put before it."""
    if len(ways) < 2:
        return ways
    rng = np.random.default_rng(0)  # its own, so that it sways no later search
    rows = frame[list(ways[0].names())]

    def some(among: Mask) -> pd.DataFrame:
        at = np.flatnonzero(among)
        return rows.take(rng.choice(at, min(len(at), _CLASS_ROWS), replace=False))

    present = np.flatnonzero(np.bincount(labels) >= FREQUENT)
    if len(present) < 2:
        return ways
    classes = [(some(labels == label), some(labels != label)) for label in present]
    most = max(_lost(ways[0], own, columns, others) for own, others in classes) - _FAR_MORE
    if most <= 0:
        return ways
    better = [
        rule
        for rule in ways[1:]
        if all(_lost(rule, own, columns) < most for own, _ in classes)
        and _scatter(rule, some(labels >= 0), columns) <= MOST_SCATTER
    ]
    return better + ways


def _lost(
    rule: Sum, rows: pd.DataFrame, columns: Columns, others: pd.DataFrame | None = None
) -> float:
    """The share of these rows that computing takes off a heap; with `others`, one they lack."""
    column = columns[rule.target]
    theirs = None if others is None else numbers(column, others[rule.target])
    real, step = numbers(column, rows[rule.target]), getattr(column, "spacing", None) or _CENT
    return share_lost(real, _loose_total(rule, rows, columns), step, theirs)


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
