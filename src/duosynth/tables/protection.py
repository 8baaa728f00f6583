"""How many people must stand behind a value before it may leave the real table."""

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats, Mask

CROWD = 5
"""The fewest people behind a released category, or an average that stands in for a value."""

FREQUENT = 20
"""The fewest people who must hold a number for it to be stored or drawn exactly."""

FREQUENT_IN_A_LIST = 10
"""The same, in a column where hardly any number is one person's alone."""

FEW_VALUES = 32
"""A column with no more numbers than this is protected as categories are."""

_NUDGES = 5
_LONE_SHARE = 0.1


def people_in(rows: Mask, owners: Codes | None) -> int:
    """`owners` has each row's person. Without it, as everywhere here, each row is one."""
    return int(rows.sum()) if owners is None else len(np.unique(owners[rows]))


def is_crowd(owners: Codes) -> bool:
    return len(pd.unique(owners)) >= CROWD


def is_closed_list(people: Codes) -> bool:
    """From each number's holders, whether hardly any is one person's, as in a list of fees."""
    return bool(np.sum(people == 1) < _LONE_SHARE * people[people < FREQUENT].sum())


def people_by_value(cells: pd.Series, owners: Codes | None) -> pd.Series:
    """How many people hold each value, missing included."""
    if owners is not None:
        cells = cells[first_holdings(cells, owners)]
    return cells.value_counts(dropna=False)


def first_holdings(cells: pd.Series | Floats, owners: Codes) -> Mask:
    """The rows in which a person holds a value for the first time."""
    values = pd.factorize(cells)[0] + 1
    return ~pd.Series(owners * (values.max(initial=0) + 1) + values).duplicated().to_numpy()


def first_crowd(owners: Codes) -> Codes:
    """The first row of each of the first few people."""
    return np.flatnonzero(~pd.Index(owners).duplicated())[:CROWD]


def crowd_around(middle: int, owners: Codes) -> Codes:
    """The nearest row of each of the few people nearest to this one, in order."""
    reach = CROWD
    while True:
        rows = np.arange(max(middle - reach, 0), min(middle + reach + 1, len(owners)))
        rows = rows[np.argsort(np.abs(rows - middle), kind="stable")]
        crowd = rows[first_crowd(owners[rows])]
        if len(crowd) == CROWD or len(rows) == len(owners):
            return np.sort(crowd)
        reach *= 4


def crowd_averages(ordered: Floats, owners: Codes) -> tuple[Floats, Floats, int]:
    """Cut rising values into runs of a crowd each, in whose average each person counts once.

    Gives the averages, each run's rows, and the people of all runs added up.
    """
    runs, run, seen = [], 0, set()
    for owner in owners.tolist():
        runs.append(run)
        seen.add(owner)
        if len(seen) == CROWD:
            run, seen = run + 1, set()
    members = np.minimum(runs, max(run - 1, 0))
    parts = pd.factorize(members * (owners.max() + 1) + owners)[0]
    shares = 1 / np.bincount(parts)[parts]
    averages = np.bincount(members, ordered * (shares / np.bincount(members, shares)[members]))
    return averages.astype(float), np.bincount(members).astype(float), int(parts.max()) + 1


def lone_tails(numbers: Floats, owners: Codes) -> Mask:
    """The rows to leave out so that the outermost numbers at each end are a crowd's, one each.

    The second end sees only what the first left, so that everybody keeps a row.
    """
    spare = np.zeros(len(numbers), bool)
    for line in (numbers, -numbers):
        known = pd.Series(line)[np.isfinite(line) & ~spare]
        people = known.groupby(owners[known.index])
        outer = known > people.max().nlargest(CROWD).min()
        spare[known.index[outer & (known < people.transform("max"))]] = True
    return spare


def safe_range(distinct: Floats, counts: Codes, step: float | None = None) -> tuple[float, float]:
    """Bounds on the grid that no one row sets. `distinct` ascends, and `counts` is its rows."""
    low = -_safe_top(-distinct[::-1], counts[::-1], step)
    high = _safe_top(distinct, counts, step)
    return min(low, high) + 0.0, max(low, high) + 0.0


def _safe_top(distinct: Floats, counts: Codes, step: float | None) -> float:
    few = len(distinct) <= FEW_VALUES
    shared = np.flatnonzero(counts >= (CROWD if few else FREQUENT))
    start = shared[-1] + 1 if len(shared) else 0
    # Among many values, equal ones may be one customer's rows, so each counts once.
    tail = np.repeat(distinct[start:], counts[start:]) if few else distinct[start:]
    if len(tail) < CROWD and len(shared):
        return float(distinct[shared[-1]])
    outer = tail[-CROWD:]
    # Capped first, or one wild value would dominate the average and could be read back from it.
    middle = distinct[len(distinct) // 2] if not few else tail[0] if not start else distinct[0]
    reach = max(outer[0] / 2 - middle / 2, outer[len(outer) // 2] / 2 - outer[0] / 2)
    top = float((np.minimum(outer / 2, outer[0] / 2 + reach) / len(outer)).sum() * 2)
    return _unowned(top, distinct[counts == 1], step)


def _unowned(top: float, lone: Floats, step: float | None) -> float:
    """The nearest grid point below that is not one row's value, where the grid has room."""
    if step is None:
        return top
    points = (np.floor(top / step + 1e-9) - np.arange(_NUDGES)) * step
    owned = np.searchsorted(lone, points + step / 2) > np.searchsorted(lone, points - step / 2)
    return float(points[np.argmin(owned)])
