"""Which column of a sum to compute. It then has no shape but what the others give it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Cells, Columns, numbers, some_rows
from duosynth.tables.rules.heaps import CENT, share_lost, share_of_ratios_lost
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.ratios import has_a_rate, has_a_share, is_a_product, numbers_outside
from duosynth.tables.rules.sum import Sum
from duosynth.tables.rules.tariffs import charged_on
from duosynth.tables.rules.working import worked_out

ROUNDER = 0.1
_CLASS_ROWS = 2_000
_FAR_MORE = 0.1  # of the rows, or of a class's
_MUCH_OF_A_CLASS = 1 / 3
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
    shares = ending_shares(values, columns)
    return {name for name, share in shares.items() if share > min(shares.values()) + ROUNDER}


def ending_shares(values: dict[str, Floats], columns: Columns) -> dict[str, float]:
    """By column, the share of its commonest ending."""
    step = min(getattr(columns[name], "spacing", 1) or 0 for name in values) or CENT
    shares = {}
    for name, line in values.items():
        endings = np.rint(line[np.isfinite(line) & (line != 0)] / step) % 100
        commonest = np.unique(endings, return_counts=True)[1].max(initial=0)
        shares[name] = commonest / max(len(endings), FREQUENT)
    return shares


def sparing_shapes(ways: list[Sum], frame: pd.DataFrame, columns: Columns) -> list[Sum]:
    """If the first would compute a column of many zeros, or one with a ratio, others go before it.

    A credit would be zero too seldom, and a line's total no longer its price times its units.
    """
    if len(ways) < 2:
        return ways
    rows = frame.take(some_rows(frame, _CLASS_ROWS, np.random.default_rng(0)))
    spared = _charged_or_rounder(ways[0], rows, columns)

    @cache
    def harm(rule: Sum) -> int:
        if _has_its_own_shape(rule, rows, columns):
            return 2
        rated = rule.target in spared or has_a_rate(rule, rows, columns)
        return int(rated or has_a_share(rule, rows, columns))

    if not harm(ways[0]):
        return ways
    steady = (rule for rule in ways[1:] if _scatter(rule, rows, columns) <= MOST_SCATTER)
    return sorted((rule for rule in steady if harm(rule) < harm(ways[0])), key=harm) + ways


def _charged_or_rounder(rule: Sum, rows: pd.DataFrame, columns: Columns) -> set[str]:
    """The amount on which a fee is charged, and any column that is too round to take its place."""
    if not (charged := charged_on(rule.names(), rows, columns)):
        return set()
    shares = ending_shares({n: numbers(columns[n], rows[n]) for n in rule.names()}, columns)
    least = min((shares[name] for name in charged & rule.names()), default=np.inf)
    return charged | {name for name, share in shares.items() if share > least + ROUNDER}


def _has_its_own_shape(rule: Sum, rows: pd.DataFrame, columns: Columns) -> bool:
    """Whether its target is zero far more often than its other columns, or is a product."""
    zeros = {name: np.mean(numbers(columns[name], rows[name]) == 0) for name in rule.names()}
    often_zero = zeros[rule.target] > min(zeros.values()) + _FAR_MORE
    return bool(often_zero) or is_a_product(rule, rows, columns)


def sparing_heaps(ways: list[Sum], frame: pd.DataFrame, columns: Columns, plan: Plan) -> list[Sum]:
    """If the first would cost a class its heaps, those that lose far less are put before it."""
    if len(ways) < 2:
        return ways
    rng = np.random.default_rng(0)  # its own, so that it sways no later search
    some, labels = partial(_some, frame[list(ways[0].names())], rng), plan.labels
    present = np.flatnonzero(np.bincount(labels) >= FREQUENT)
    if len(present) < 2:
        return ways
    classes = [(some(labels == label), some(labels != label)) for label in present]
    most = max(_lost(ways[0], own, columns, others) for own, others in classes)
    if most <= _FAR_MORE:
        return _sparing_ratios(ways, frame, columns, plan) if plan.sharp else ways
    widest = _widest(most) if plan.sharp else MOST_SCATTER
    better = [
        rule
        for rule in ways[1:]
        if all(_lost(rule, own, columns) < most - _FAR_MORE for own, _ in classes)
        and _scatter(rule, some(labels >= 0), columns) <= widest
    ]
    return better + ways


def _sparing_ratios(
    ways: list[Sum], frame: pd.DataFrame, columns: Columns, plan: Plan
) -> list[Sum]:
    """As `sparing_heaps`, for the rare class's heaps in a ratio to a column outside the sum."""
    some, sizes = partial(_some, frame, np.random.default_rng(0)), np.bincount(plan.labels)
    rare = plan.labels == np.where(sizes >= FREQUENT, sizes, np.inf).argmin()
    own, others = some(rare), some(~rare)

    def lost(rule: Sum, names: list[str]) -> dict[str, float]:
        real, theirs = (numbers(columns[rule.target], rows[rule.target]) for rows in (own, others))
        lines = (real, own), (_loose_total(rule, own, columns), own), (theirs, others)
        return {
            name: share_of_ratios_lost(
                *(
                    worked_out("a / b", line, numbers(columns[name], rows[name]))
                    for line, rows in lines
                )
            )
            for name in names
        }

    losses = lost(ways[0], numbers_outside(ways[0], columns))
    if not (heaped := [name for name, share in losses.items() if share > _FAR_MORE]):
        return ways
    most = max(losses.values())
    better = [
        rule
        for rule in ways[1:]
        if max(lost(rule, heaped).values()) < most - _FAR_MORE
        and _scatter(rule, others, columns) <= _widest(most)
        and not (has_a_rate(rule, others, columns) or _has_its_own_shape(rule, others, columns))
    ]
    return better + ways


def _widest(lost: float) -> float:
    """The scatter that is worth bearing, so that a class does not lose this share of its rows."""
    return MOST_SCATTER * (2 if lost > _MUCH_OF_A_CLASS else 1)


def _some(rows: pd.DataFrame, rng: np.random.Generator, among: Mask) -> pd.DataFrame:
    at = np.flatnonzero(among)
    return rows.take(rng.choice(at, min(len(at), _CLASS_ROWS), replace=False))


def _lost(
    rule: Sum, rows: pd.DataFrame, columns: Columns, others: pd.DataFrame | None = None
) -> float:
    """The share of these rows that computing takes off a heap; with `others`, one they lack."""
    column = columns[rule.target]
    theirs = None if others is None else numbers(column, others[rule.target])
    real, step = numbers(column, rows[rule.target]), getattr(column, "spacing", None) or CENT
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
