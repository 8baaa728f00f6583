"""A number that is the sum of others."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    Rule,
    complete_part,
    holds,
    is_numeric,
    is_plain_number,
    numbers,
    numeric,
    quantity,
    some_rows,
)
from duosynth.tables.rules.heaps import share_lost
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.syntax import quoted

MAX_TERMS = 24
_SPARE_ROWS = 500
_CENT, _ROUNDER = 0.01, 0.1
_LEAST_ROUNDED = 4  # columns; three are left to formulas, which also keep the near misses
_STEPS_OF_ROUNDING = 1.5  # the usual error of a sum of the most terms, each rounded apart
_MOST_BLUR = 0.02  # of a column's spread: small counts would nearly add up by chance
_CLASS_ROWS = 2_000
_FAR_MORE = 0.1  # of a class's rows
MOST_SCATTER = 3


class Sum(Rule):
    rule: Literal["sum"] = "sum"
    plus: tuple[str, ...] = Field(min_length=1, max_length=MAX_TERMS)
    minus: tuple[str, ...] = Field(default=(), max_length=MAX_TERMS)
    cushion: str | None = None
    """The term that is raised where the total would be negative, though no real one is."""
    least: float = Field(default=0, ge=0)
    """What the cushion raises the total to."""

    @property
    def least_slip(self) -> float:
        """The furthest that a total may fall short of its terms, as a negative number."""
        return 0.0

    def sources(self) -> tuple[str, ...]:
        return (*self.plus, *self.minus)

    def __str__(self) -> str:
        added, sign = " + ".join(map(quoted, self.plus)), "=" if self.always else "~"
        return " - ".join([f"{quoted(self.target)} {sign} {added}", *map(quoted, self.minus)])

    def meaning(self) -> str:
        return f"{self.target} is computed"

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column, slips = numeric(columns, self.target), self._drawn_slips(own)
        if self.cushion is not None:
            term = quantity(columns, self.cushion)
            values = term.read(cells[self.cushion])
            needed = values - self.total(cells, columns) - slips
            needed = np.maximum(needed, np.minimum(needed + self.least, term.high))
            cells[self.cushion] = term.write(term.past(values, needed, 1, False))
        total = self.total(cells, columns) + slips
        if column.decimals is not None:
            total = total.round(column.decimals) + 0.0
        cells[self.target] = column.write(total)

    def total(self, cells: Cells | pd.DataFrame, columns: Columns) -> Floats:
        plus, minus = (
            [numbers(columns[n], cells[n]) for n in ns] for ns in (self.plus, self.minus)
        )
        return np.sum(plus, axis=0) - np.sum(minus, axis=0)

    def rounding(self, columns: Columns) -> float:
        """How far a total may be moved to fit its column, if a term has more decimals."""
        step = last_place(columns[self.target])
        terms = (columns[name] for name in self.sources())
        return step / 2 * any(isinstance(t, Numeric) and last_place(t) < step for t in terms)

    def compared(self, frame: pd.DataFrame, columns: Columns) -> tuple[Floats, Floats, Floats]:
        """The computed totals, the real ones, and how far float arithmetic may part them."""
        types = [columns[name].storage.float_type for name in self.names()]
        size = sum(np.abs(numbers(columns[name], frame[name])) for name in self.sources())
        noise = 8 * max(np.finfo(kind).eps for kind in types) * size
        return self.total(frame, columns), numbers(columns[self.target], frame[self.target]), noise

    def _drawn_slips(self, own: Floats) -> Floats | float:
        return 0.0


def find_sums(frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator) -> None:
    """Exact sums first, and then those whose terms were rounded apart."""
    names = [
        name for name, column in columns.items() if is_numeric(column) and not plan.makes(name)
    ]
    if len(names) < 2:
        return
    sample = frame.take(some_rows(frame, 2 * len(names) + _SPARE_ROWS, rng))
    values = {name: numbers(columns[name], sample[name]) for name in names}
    for rounded in (False, True):
        names = [name for name in names if not plan.makes(name)]
        if len(names) < (least := _LEAST_ROUNDED if rounded else 2):
            return
        steps = np.array([rounded * last_place(columns[name]) for name in names])
        for signs in _relations(np.column_stack([values[name] for name in names]), steps):
            if len(signs) >= least:
                terms = {names[at]: sign for at, sign in signs.items()}
                rounder = rounder_columns({name: values[name] for name in terms}, columns)
                _add_sum(terms, rounder, steps[list(signs)].sum() / 2, frame, columns, plan)


def _add_sum(
    terms: dict[str, int],
    rounder: set[str],
    leeway: float,
    frame: pd.DataFrame,
    columns: Columns,
    plan: Plan,
) -> None:
    if any((numbers(columns[name], frame[name]) != 0).sum() < FREQUENT for name in terms):
        return
    ways = [rule for rule in ways_to_solve(terms) if is_plain_number(columns[rule.target])]
    ways.sort(key=lambda rule: rule.target in rounder)
    for rule in sparing_heaps(ways, frame, columns, plan.labels):
        made, real, noise = rule.compared(frame, columns)
        if holds(made, real, noise + leeway):
            if plan.add(rule):
                return
        # A term that was put first may have other blanks than the total, which may still hold.
        elif any(rule is way for way in ways):
            return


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
        rule.model_copy(update={"least": max(quantity(columns, rule.target).low, 0)})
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


def last_place(column: Column) -> float:
    """The last decimal place that the column keeps."""
    decimals = column.decimals if isinstance(column, Numeric) else None
    return 0.0 if decimals is None else 10.0**-decimals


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


def _relations(values: Floats, steps: Floats) -> Iterator[dict[int, int]]:
    """Sets of columns, smallest first, that add up to zero with these signs, to within `steps`."""
    values, usable = complete_part(values, rows_each=1, spare=FREQUENT)
    if len(usable) < 2:
        return
    size = np.abs(values / len(values)).sum(axis=0)
    order = [
        at for at in np.argsort(size, kind="stable") if values[:, at].min() < values[:, at].max()
    ]
    usable, size, values = usable[order], size[order], values[:, order] / size[order]
    # Where QR leaves nothing of a column, it is a combination of the smaller ones before it.
    left = np.abs(np.diagonal(np.linalg.qr(values, mode="r")))
    blur = np.minimum(_STEPS_OF_ROUNDING * steps[usable] / size, _MOST_BLUR * values.std(axis=0))
    derived = left < 1e-6 * np.linalg.norm(values, axis=0) + blur * np.sqrt(len(values))
    if not derived.any():
        return
    weights = np.linalg.lstsq(values[:, ~derived], values[:, derived])[0]
    weights = weights * size[derived] / size[~derived, None]
    for total, column in zip(usable[derived].tolist(), weights.T, strict=True):
        signs = np.rint(column)
        if np.abs(column - signs).max() < 0.1 and np.abs(signs).max() == 1:
            used = np.flatnonzero(signs)
            if len(used) <= MAX_TERMS:
                yield {int(usable[~derived][at]): int(signs[at]) for at in used} | {total: -1}
