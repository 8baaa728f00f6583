"""Find the numbers that are sums of others."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import (
    Columns,
    complete_part,
    holds,
    is_numeric,
    is_plain_number,
    numbers,
    some_rows,
)
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.solving import (
    rounder_columns,
    sparing_heaps,
    sparing_shapes,
    ways_to_solve,
)
from duosynth.tables.rules.sum import MAX_TERMS, last_place

_SPARE_ROWS = 500
_MOST_ODD = 50
_LEAST_ROUNDED = 4  # columns; three are left to formulas, which also keep the near misses
_STEPS_OF_ROUNDING = 1.5  # the usual error of a sum of the most terms, each rounded apart
_MOST_BLUR = 0.02  # of a column's spread: small counts would nearly add up by chance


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
    # A column with fewer decimals than its terms would keep the sum only roughly.
    ways.sort(key=lambda rule: (rule.rounding(columns) > 0, rule.target in rounder))
    in_turn = sparing_heaps(sparing_shapes(ways, frame, columns), frame, columns, plan)
    put_first = [rule for rule in in_turn[: -len(ways)] if not rule.rounding(columns)]
    for at, rule in enumerate([*put_first, *ways]):
        made, real, noise = rule.compared(frame, columns)
        if holds(made, real, noise + leeway):
            if plan.add(rule):
                return
        # A term that was put first may have other blanks than the total, which may still hold.
        elif at >= len(put_first):
            return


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
    yield from _with_unit_weights(
        usable[~derived], dict(zip(usable[derived].tolist(), weights.T, strict=True))
    )


def _with_unit_weights(basis: Codes, derived: dict[int, Floats]) -> Iterator[dict[int, int]]:
    """A flat tax among the basis stands in for a term. Two such columns then differ by a sum."""

    def terms(weights: Floats) -> dict[int, int]:
        signs = np.rint(weights)
        plain = np.abs(weights - signs).max() < 0.1 and np.abs(signs).max() == 1
        return {int(basis[at]): int(signs[at]) for at in np.flatnonzero(signs)} if plain else {}

    odd: list[int] = []
    for total, weights in derived.items():
        if not (found := terms(weights)):
            pairs = ((terms(weights - derived[other]), other) for other in odd[-_MOST_ODD:])
            found = next((rest | {other: 1} for rest, other in pairs if rest), {})
            odd.append(total)
        if 0 < len(found) <= MAX_TERMS:
            yield found | {total: -1}
