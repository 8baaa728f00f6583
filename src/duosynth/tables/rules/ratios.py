"""Ratios that a column has with others, which it loses if a sum computes it."""

import numpy as np
import pandas as pd

from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Columns, is_numeric, numbers, quantity
from duosynth.tables.rules.leads import MOST_COLUMNS, screened, tried
from duosynth.tables.rules.sum import Sum
from duosynth.tables.rules.working import leeway, worked_out

_MOSTLY, _NEARLY_ALWAYS = 0.5, 0.99
_BLUR_OF_A_RATE = 1e-4


def numbers_outside(rule: Sum, columns: Columns) -> list[str]:
    names = [n for n, column in columns.items() if is_numeric(column) and n not in rule.names()]
    return names[:MOST_COLUMNS]


def is_a_product(rule: Sum, rows: pd.DataFrame, columns: Columns) -> bool:
    """Whether its target is mostly that of two columns outside the sum."""
    names = rule.target, *numbers_outside(rule, columns)
    values = {name: numbers(columns[name], rows[name]) for name in names}
    return any(
        working.form == "a * b" and tried(target, working, values, _MOSTLY * len(rows))
        for target, working in screened([quantity(columns, rule.target)], values)
    )


def has_a_rate(rule: Sum, rows: pd.DataFrame, columns: Columns) -> bool:
    """Whether its target is nearly always one multiple of a term, as pay is of a flat tax."""
    own, own_leeway = _with_leeway(rule.target, rows, columns)
    for name in _varied(rule.sources(), rows, columns):
        term, allowed = _with_leeway(name, rows, columns)
        rates = worked_out("a / b", own, term)
        if len(rates := rates[np.isfinite(rates) & (rates != 0)]):
            rate = np.median(rates)
            allowed = own_leeway + abs(rate) * allowed + _BLUR_OF_A_RATE * np.abs(own)
            if abs(rate) != 1 and _agree(own, rate * term, allowed, _NEARLY_ALWAYS):
                return True
    return False


def has_a_share(rule: Sum, rows: pd.DataFrame, columns: Columns) -> bool:
    """Whether a column outside gives its target as a share of a term, as of a balance's limit."""
    own = numbers(columns[rule.target], rows[rule.target])
    shares = [worked_out("a / b", own, numbers(columns[n], rows[n])) for n in rule.sources()]
    outside = _varied(tuple(numbers_outside(rule, columns)), rows, columns)
    return any(
        _agree(line, whole * share, allowed, _MOSTLY)
        for line, allowed in (_with_leeway(name, rows, columns) for name in outside)
        for share in shares
        for whole in (1, 100)
    )


def _varied(names: tuple[str, ...], rows: pd.DataFrame, columns: Columns) -> list[str]:
    """Rounding alone would let a small count pass for any ratio."""
    return [n for n in names if isinstance(columns[n], Numeric) and rows[n].nunique() > FREQUENT]


def _with_leeway(name: str, rows: pd.DataFrame, columns: Columns) -> tuple[Floats, Floats]:
    column = quantity(columns, name)
    line = column.read(rows[name])
    return line, leeway(column, line)


def _agree(wanted: Floats, made: Floats, allowed: Floats, share: float) -> bool:
    """In over this share of the rows, which are in a random order, and mostly not by chance."""
    hits, by_chance = (np.abs(wanted - line) <= allowed for line in (made, np.roll(made, 1)))
    return bool(hits.mean() > max(share, by_chance.mean() + _MOSTLY))
