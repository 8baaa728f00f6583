"""Find the flags that compare two other columns."""

from itertools import chain

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, people_in
from duosynth.tables.rules.base import Columns, strays_in
from duosynth.tables.rules.comparison import SIDES, Comparison, comparable, flags_in, sides_of
from duosynth.tables.rules.lookups import is_discrete, is_evident
from duosynth.tables.rules.orders import scale_of
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.rare_sources import distinct_values

_MOST_COMPARED, _MOST_TRIED = 100, 3
_GLANCE_ROWS, _SCREEN_ROWS = 4, 64  # of each value of a flag
_CATEGORIES = "categories"


def find_comparisons(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    flags = (name for name, column in columns.items() if _is_flag(column) and not plan.sets(name))
    screens = {name: _screen_rows(flags_in(columns[name], frame[name]), rng) for name in flags}
    screens = {name: parts for name, parts in screens.items() if len(parts) > 1}
    if not screens:
        return
    rows = np.unique(np.concatenate([*chain(*screens.values())]))
    sample, strays = frame.take(rows), strays_in(len(frame))
    for scale, names in _groups(columns).items():
        lines = comparable(sample, names, columns)
        for flag, parts in screens.items():
            shown = [lines[:, np.searchsorted(rows, part)] for part in parts]
            pairs = np.array(names, object)[_hopeful(shown, strays, ordered=scale != _CATEGORIES)]
            _add_first(flag, pairs[(pairs != flag).all(axis=1)].tolist(), frame, columns, plan)


def learn_comparison(
    left: str, right: str, flag: str, frame: pd.DataFrame, columns: Columns, owners: Codes | None
) -> Comparison | None:
    """None unless the side that `left` is on gives the flag, in all rows but the strays."""
    scale = _scale(columns[left])
    if scale is None or scale != _scale(columns[right]) or not _is_flag(columns[flag]):
        return None
    flags = flags_in(columns[flag], frame[flag])
    sides = sides_of(*comparable(frame, (left, right), columns), ordered=scale != _CATEGORIES)
    below, equal, above = (_usual(np.where(sides == side, flags, np.nan), owners) for side in SIDES)
    rule = Comparison(target=flag, left=left, right=right, results=(below, equal, above))
    due = rule.results_on(sides)
    known = ~np.isnan(due + flags)
    if np.count_nonzero(due[known] != flags[known]) > strays_in(int(known.sum())):
        return None
    evident = is_evident(sides[known].astype(np.int64) + 1, pd.factorize(flags[known])[0])
    return rule if evident else None


def _add_first(
    flag: str, pairs: list[list[str]], frame: pd.DataFrame, columns: Columns, plan: Plan
) -> None:
    for pair in () if plan.sets(flag) else pairs[:_MOST_TRIED]:
        # The left is the first to be moved, and a limit has the fewer values.
        left, right = sorted(pair, key=lambda name: -frame[name].nunique())
        rule = learn_comparison(left, right, flag, frame, columns, plan.owners)
        if rule and plan.add(rule):
            return


def _is_flag(column: Column) -> bool:
    """It has a value for each side at most, and perhaps blanks."""
    return is_discrete(column) and not column.invents and distinct_values(column) <= len(SIDES) + 1


def _scale(column: Column) -> str | None:
    return _CATEGORIES if isinstance(column, CategoryColumn) else scale_of(column)


def _groups(columns: Columns) -> dict[str, tuple[str, ...]]:
    groups: dict[str, list[str]] = {}
    for name, column in columns.items():
        if scale := _scale(column):
            groups.setdefault(scale, []).append(name)
    return {scale: tuple(names[:_MOST_COMPARED]) for scale, names in groups.items() if names[1:]}


def _screen_rows(flags: Floats, rng: np.random.Generator) -> list[Codes]:
    """A few for each of the flag's values."""
    rows = (np.flatnonzero(flags == value) for value in pd.unique(flags[~np.isnan(flags)]))
    return [rng.choice(part, min(len(part), _SCREEN_ROWS), replace=False) for part in rows]


def _hopeful(shown: list[Floats], strays: int, *, ordered: bool) -> Codes:
    """The pairs of lines in which each of a flag's values has sides of its own, the best first."""
    pairs = np.transpose(np.triu_indices(len(shown[0]), 1))
    for rows, allowed in ((_GLANCE_ROWS, 0), (_SCREEN_ROWS, strays)):
        sides = [sides_of(*lines[pairs.T, :rows], ordered=ordered) for lines in shown]
        counts = np.array([[(each == side).sum(axis=1) for side in SIDES] for each in sides])
        right = counts.max(axis=0).sum(axis=0)
        best = np.argsort(-right, kind="stable")
        pairs = pairs[best[(counts.sum(axis=(0, 1)) - right <= allowed)[best]]]
    return pairs


def _usual(flags: Floats, owners: Codes | None) -> float | None:
    """The commonest that is not NaN, if a crowd has it."""
    usual = pd.Series(flags).mode()
    return float(usual[0]) if len(usual) and people_in(flags == usual[0], owners) >= CROWD else None
