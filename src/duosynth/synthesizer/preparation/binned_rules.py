"""Rules are kept between the bins' values, so a rule and a binned column can undo each other."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError
from duosynth.synthesizer.preparation.bins import Bins
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.rules.base import strays_in
from duosynth.tables.rules.near_sum import NearSum
from duosynth.tables.rules.syntax import Statement, parse_rule
from duosynth.tables.schema import Schema

_MOST_BROKEN = 0.01
_FLOAT_NOISE = 1e-6  # of a number, even in single precision


def check_added_rules(texts: Iterable[str], real: pd.DataFrame, bins: Mapping[str, Bins]) -> None:
    """Refuse an order or a sum that the bins break, or that would compute its way out of them."""
    for text in texts if bins else ():
        rule = parse_rule(text, real.columns)
        binned = [name for name in rule.names if name in bins]
        if binned and (_is_broken_by(bins, rule, real) or _leaves(bins, rule, real)):
            raise SettingError(
                f"The rule {text!r} cannot be kept: it does not hold for the bins that replace "
                f"{binned[0]!r}. Take the rule out of [rules] add, or the column out of "
                "[prepare.bins]."
            )


def keeping_bins(schema: Schema, real: pd.DataFrame, bins: Mapping[str, Bins]) -> Schema:
    """Without any sum that was found because most of its terms happen to be round."""
    kept = tuple(
        rule
        for rule in schema.rules
        if not (isinstance(rule, NearSum) and rule.target in bins)
        or not _leaves(bins, parse_rule(str(rule), real.columns), real)
    )
    return schema.model_copy(update={"rules": kept})


def _is_broken_by(bins: Mapping[str, Bins], rule: Statement, real: pd.DataFrame) -> bool:
    """Rows that break it anyway do not count: mending those is what an added rule is for."""
    if {"~", "->"} & set(rule.operators):
        return False  # these are learned from the binned rows
    before, after = (_numbers(rule, real, steps) for steps in ({}, bins))
    if rule.whole is None and rule.operators[0] != "=":
        broken = _is_out_of_order(rule, after) & ~_is_out_of_order(rule, before)
    else:
        noise = _FLOAT_NOISE * np.abs(before).max(axis=0)
        broken = _miss(rule, after) > _miss(rule, before) + noise
    return bool(broken.mean() > _MOST_BROKEN)


def _leaves(bins: Mapping[str, Bins], rule: Statement, real: pd.DataFrame) -> bool:
    """Whether it is a sum whose total is binned, and whose terms add up to other numbers."""
    total, is_sum = rule.names[0], rule.operators[0] == "=" or {"+", "-"} & set(rule.operators)
    if total not in bins or rule.whole is not None or not is_sum:
        return False
    made = _total(rule, _numbers(rule, real, bins)).round(6)
    edges = bins[total].apply(pd.Series(made)).to_numpy()
    return int(np.sum(np.abs(made - edges) > 1e-6)) > strays_in(len(real))


def _numbers(rule: Statement, real: pd.DataFrame, bins: Mapping[str, Bins]) -> Floats:
    """A line for each of the rule's columns."""
    columns = (bins[name].apply(real[name]) if name in bins else real[name] for name in rule.names)
    lines = np.array([Storage.of(cells).numbers(cells) for cells in columns])
    return np.where(np.isfinite(lines), lines, np.nan)


def _is_out_of_order(rule: Statement, lines: Floats) -> Mask:
    low, high = lines if rule.operators[0][0] == "<" else lines[::-1]
    broken: Mask = low > high if "=" in rule.operators[0] else low >= high
    return broken


def _miss(rule: Statement, lines: Floats) -> Floats:
    """How far each row is from the sum."""
    if rule.whole is None:
        return np.abs(lines[0] - _total(rule, lines))
    excess = lines.sum(axis=0) - rule.whole
    return np.abs(excess if rule.operators[-1] == "=" else excess.clip(0))


def _total(rule: Statement, lines: Floats) -> Floats:
    return np.where(np.array(rule.operators) == "-", -1, 1) @ lines[1:]
