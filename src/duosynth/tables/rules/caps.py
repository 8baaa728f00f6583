"""A sparse amount that never passes another, as a refund does not, however few rows fill it.

`orders` asks how many rows would break an order by chance, and a few dozen rows cannot show enough.
This asks how seldom they would all keep it, were the two columns paired at random.
"""

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD
from duosynth.tables.rules.base import Columns, quantity
from duosynth.tables.rules.bounds import DeclaredBounds
from duosynth.tables.rules.comparison import Comparison
from duosynth.tables.rules.leads import MOST_COLUMNS
from duosynth.tables.rules.order import Order
from duosynth.tables.rules.orders import scale_of
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.sparse import sparse_columns

_FEWEST_PEOPLE, _MOST_PEOPLE = 2 * CROWD, 200
_CHANCE = 0.01  # that a table of unrelated columns gets any cap


def find_caps(frame: pd.DataFrame, columns: Columns, plan: Plan, bounds: DeclaredBounds) -> None:
    names = [name for name, column in columns.items() if scale_of(column) == "numbers"]
    named = {name: columns[name] for name in names[:MOST_COLUMNS]}
    # A comparison could no longer move a column that a cap has set.
    compared = {n for rule in plan.rules() if isinstance(rule, Comparison) for n in rule.names()}
    free = {name: column for name, column in named.items() if name not in compared}
    sparse = sparse_columns(frame, free, plan.owners, _FEWEST_PEOPLE)
    rows = {name: _one_each(np.flatnonzero(filled), plan.owners) for name, filled in sparse}
    if not rows:
        return
    wanted = np.unique(np.concatenate(list(rows.values())))
    lines = {name: quantity(columns, name).read(frame[name].take(wanted)) for name in named}
    for name, own in rows.items():
        at = np.searchsorted(wanted, own)
        chances = {n: _chance(lines[name][at], line[at]) for n, line in lines.items() if n != name}
        cap = min(chances, key=chances.__getitem__, default=None)
        if cap is None or chances[cap] * len(chances) * len(rows) >= _CHANCE:
            continue
        # Otherwise every small amount would be raised to the least refund that the recipe allows.
        if bounds.least(name) <= quantity(columns, cap).low:
            _add_cap(name, cap, frame, columns, plan)


def _one_each(rows: Codes, owners: Codes | None) -> Codes:
    rows = np.random.default_rng(0).permutation(rows)
    return (rows if owners is None else rows[~pd.Index(owners[rows]).duplicated()])[:_MOST_PEOPLE]


def _chance(low: Floats, high: Floats) -> float:
    """That a random pairing keeps `low <= high` in every row. It is 1 if this one does not."""
    if (low > high).any():
        return 1.0
    low, high = np.sort(np.array([low, high])[:, ~np.isnan(high)])
    # From the largest down, each takes one of the highs that are left, of which some are too low.
    left = np.arange(len(low)) + 1
    return float(np.prod(1 - np.searchsorted(high, low) / left))


def _add_cap(name: str, cap: str, frame: pd.DataFrame, columns: Columns, plan: Plan) -> None:
    """The sparse column gives way, so that the rules on the other stay as they are."""
    sparse, other = quantity(columns, name), quantity(columns, cap)
    low, high = sparse.read(frame[name]), other.read(frame[cap])
    if (low > high).any() or other.low < 0 <= sparse.low:  # a refund would follow it below zero
        return
    strict = other.low != 0 and not (low == high).any()
    plan.add(Order(target=name, other=cap, side="below", strict=strict))
