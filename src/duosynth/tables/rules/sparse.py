"""Columns that few rows fill, such as a chargeback's date or the sum recovered.

A search screens a sample of rows, which would hold too few of these. So it runs again on them.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import FREQUENT, people_in
from duosynth.tables.rules.base import Columns, Rule, holds, quantity, settable
from duosynth.tables.rules.plan import Plan

_MOST_FILLED = 0.2
_MOST_PARTS = 6


def sparse_parts(
    frame: pd.DataFrame, columns: Columns, plan: Plan
) -> Iterator[tuple[pd.DataFrame, Plan]]:
    """Each set of rows that some sparse columns fill, and a view of the plan for their rules."""
    alike: dict[bytes, tuple[Mask, set[str]]] = {}
    for name, filled in sparse_columns(frame, columns, plan.owners, FREQUENT):
        alike.setdefault(np.packbits(filled).tobytes(), (filled, set()))[1].add(name)
    for filled, names in islice(alike.values(), _MOST_PARTS):
        admits = partial(_is_admitted, names, frame, ~filled, columns)
        yield frame[filled], plan.among(filled, admits)


def sparse_columns(
    frame: pd.DataFrame, columns: Columns, owners: Codes | None, fewest_people: int
) -> Iterator[tuple[str, Mask]]:
    """Each, with the rows that fill it."""
    for name in (name for name, column in columns.items() if _is_varied(column)):
        filled = np.nan_to_num(quantity(columns, name).read(frame[name])) != 0
        if filled.mean() < _MOST_FILLED and people_in(filled, owners) >= fewest_people:
            yield name, filled


def _is_varied(column: Column) -> bool:
    return settable(column) and not (isinstance(column, Numeric) and column.values)


def _is_admitted(
    names: set[str], frame: pd.DataFrame, others: Mask, columns: Columns, rule: Rule
) -> bool:
    """Whether it concerns the sparse columns, and would leave the other rows as they are."""
    if names.isdisjoint(rule.names()):
        return False
    if rule.has_exceptions:  # its slips, learned here, would not fit a column of all the rows
        return rule.target in names
    rows = frame.loc[others, list(rule.names().union(rule.sources()))]
    rng = np.random.default_rng(0)
    cells = {str(name): line.reset_index(drop=True) for name, line in rows.items()}
    rule.apply(cells, columns, rule.encode(rows, columns, rng), rng)
    column = quantity(columns, rule.target)
    return holds(column.read(cells[rule.target]), column.read(rows[rule.target]))
