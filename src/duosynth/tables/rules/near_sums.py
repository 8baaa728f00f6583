"""Find the sums of three or more terms that nearly every row keeps, and choose what to compute."""

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import (
    Columns,
    holds,
    is_numeric,
    is_plain_number,
    numbers,
    some_rows,
)
from duosynth.tables.rules.near_relations import ROWS_FOR_A_COLUMN, near_relations
from duosynth.tables.rules.near_sum import leeway_of, with_slips
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.slips import NEARLY_ALL, are_heaped, commonest, share_kept, slips_of
from duosynth.tables.rules.solving import (
    MOST_SCATTER,
    parted,
    rounder_columns,
    sparing_heaps,
    spread,
    ways_to_solve,
)
from duosynth.tables.rules.sum import MAX_TERMS, Sum

_LEAST_TERMS = 3  # two are left to formulas
_MOST_COLUMNS = 400
_SPARE_ROWS = 1_000
_MOST_ROWS, _OVER_CHANCE = 0.75, 2


def find_near_sums(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    names = [n for n, c in columns.items() if is_numeric(c)]
    names = [n for n in names if plan.works_out(n) or not plan.makes(n)][:_MOST_COLUMNS]
    if len(names) <= _LEAST_TERMS:
        return
    rng = np.random.default_rng(0)  # its own, so that it sways no later search
    sample = frame.take(some_rows(frame, ROWS_FOR_A_COLUMN * len(names) + _SPARE_ROWS, rng))
    for signs in near_relations(np.column_stack([numbers(columns[n], sample[n]) for n in names])):
        terms = {names[at]: sign for at, sign in signs.items()}
        if _LEAST_TERMS < len(terms) <= MAX_TERMS + 1 and not plan.ties_some(frozenset(terms)):
            # Shuffled, so that rolling a column parts it from the others.
            _add(terms, rng.permutation(len(frame)), frame, columns, plan)


def _add(
    terms: dict[str, int], order: Codes, frame: pd.DataFrame, columns: Columns, plan: Plan
) -> None:
    rows = frame[list(terms)].take(order)
    values = {name: numbers(columns[name], rows[name]) for name in terms}
    ways = [rule for rule in ways_to_solve(terms) if is_plain_number(columns[rule.target])]
    if not ways or (off := _rows_off(ways[0], values, rows, columns)) is None:
        return
    if any(are_heaped(values[r.target], off, [values[n] for n in r.sources()]) for r in ways):
        return
    rounder = rounder_columns(values, columns)
    ways.sort(key=lambda rule: rule.target in rounder)
    for rule in sparing_heaps(ways, frame, columns, plan):
        if _bears(rule, off, values, rows, columns):
            kept = with_slips(rule, frame, columns, plan)
            if plan.add_tentatively(kept):
                return


def _rows_off(
    rule: Sum, values: dict[str, Floats], rows: pd.DataFrame, columns: Columns
) -> Mask | None:
    """None unless nearly all rows add up, and every column is needed for that."""
    made, real, noise = rule.compared(rows, columns)
    allowed = noise + leeway_of(rule, rows, columns)
    if share_kept(made, real, allowed) < NEARLY_ALL:
        return None
    signs = dict.fromkeys(values, 1) | dict.fromkeys(rule.plus, -1)
    if not all(_is_needed(signs[n] * line, real - made, allowed) for n, line in values.items()):
        return None
    return ~np.isnan(slips_of(made, real, allowed))


def _is_needed(term: Floats, left: Floats, allowed: Floats) -> bool:
    """Judged where it is not at its commonest number, as zeros add up whatever the columns are."""
    telling = (term != commonest(term)) & ~np.isnan(left)
    shuffled = left - term + np.roll(term, 1)
    hits, lucky = (np.sum((np.abs(line) <= allowed) & telling) for line in (left, shuffled))
    return bool(hits >= max(FREQUENT, _MOST_ROWS * telling.sum(), _OVER_CHANCE * lucky))


def _bears(
    rule: Sum, off: Mask, values: dict[str, Floats], rows: pd.DataFrame, columns: Columns
) -> bool:
    """Whether the target keeps its blanks, and its spread though an engine draws loosely.

    A tip would not, as what is left of a total; nor would a term, if wild slips are the total's.
    """
    made, real = rule.total(rows, columns), values[rule.target]
    if not holds(made, real, np.inf):
        return False
    loose = spread(rule.total(parted(rows, values), columns)) > MOST_SCATTER * spread(real)
    wild = spread(made[off]) > MOST_SCATTER * max(spread(real[off]), spread(real))
    return not loose and not wild
