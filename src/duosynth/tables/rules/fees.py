"""Choose the fees to compute from their tariffs."""

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Columns, quantity
from duosynth.tables.rules.formula import Formula
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.solving import ROUNDER, ending_shares
from duosynth.tables.rules.tariffs import has_a_fixed_part, tariffs_among


def find_fees(frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator) -> None:
    free = [name for name in columns if not plan.sets(name)]
    for rules in tariffs_among(list(columns), free, frame, columns, plan.owners):
        for rule in rules:
            if not has_a_fixed_part(rule) and _is_a_price(rule, frame, columns, plan.labels):
                break
            if plan.settles(rule.names()) or plan.add_tentatively(rule):
                break


def _is_a_price(rule: Formula, frame: pd.DataFrame, columns: Columns, labels: Codes) -> bool:
    """Whether some class favours an ending that a rounder source does not explain.

    A price would lose its 99 cents, were it computed from its conversion to another currency.
    """
    (source,), fee = rule.sources(), quantity(columns, rule.target)
    lines = {name: quantity(columns, name).read(frame[name]) for name in rule.names()}
    _, which, counts = np.unique(lines[source], return_inverse=True, return_counts=True)
    rows = np.any([working.gives(fee, lines) for working in rule.workings], axis=0)
    rows &= counts[which] < FREQUENT  # an engine keeps the source's price points
    for label in np.flatnonzero(np.bincount(labels[rows]) >= FREQUENT):
        own = {name: line[rows & (labels == label)] for name, line in lines.items()}
        shares = ending_shares(own, columns)
        if shares[fee.name] > max(2 * ROUNDER, shares[source] - ROUNDER):
            return True
    return False
