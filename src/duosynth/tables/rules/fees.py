"""Choose the fees to compute from their tariffs."""

import numpy as np
import pandas as pd

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Columns, quantity
from duosynth.tables.rules.formula import Formula
from duosynth.tables.rules.heaps import most_lost_by_a_class
from duosynth.tables.rules.leads import Values
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.solving import ROUNDER, ending_shares
from duosynth.tables.rules.tariffs import has_a_fixed_part, tariffs_among

_CLASS_ROWS, _TRIALS = 2_000, 20
_MOST_HEAPS_LOST = 0.1


def find_fees(frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator) -> None:
    free = [name for name in columns if not plan.sets(name)]
    for rules in tariffs_among(list(columns), free, frame, columns, plan.owners):
        for rule in rules:
            lines = {name: quantity(columns, name).read(frame[name]) for name in rule.names()}
            if any(harms(rule, lines, columns, plan) for harms in (_is_a_price, _costs_a_heap)):
                break
            if plan.settles(rule.names()) or plan.add_tentatively(rule):
                break


def _is_a_price(rule: Formula, lines: Values, columns: Columns, plan: Plan) -> bool:
    """Whether some class favours an ending that a rounder source does not explain.

    A price would lose its 99 cents, were it computed from its conversion to another currency.
    """
    (source,), fee = rule.sources(), quantity(columns, rule.target)
    _, which, counts = np.unique(lines[source], return_inverse=True, return_counts=True)
    rows = rule.followed(fee, lines) > 0
    rows &= counts[which] < FREQUENT  # an engine keeps the source's price points
    for label in np.flatnonzero(np.bincount(plan.labels[rows]) >= FREQUENT):
        own = {name: line[rows & (plan.labels == label)] for name, line in lines.items()}
        shares = ending_shares(own, columns)
        if has_a_fixed_part(rule):  # a true fee has one value, and so one ending, for like amounts
            shares[fee.name] -= pd.Series(own[fee.name]).value_counts(normalize=True).max()
        favoured = shares[fee.name] > max(2 * ROUNDER, shares[source] - ROUNDER)
        if favoured and shares[fee.name] > _most_by_chance(rule, own, columns) + ROUNDER:
            return True
    return False


def _most_by_chance(rule: Formula, lines: Values, columns: Columns) -> float:
    """The share that one ending of the fee can reach on other amounts with the same endings.

    A fifth off any price that ends in 99 has one of only five.
    """
    (source,), fee = rule.sources(), quantity(columns, rule.target)
    given, tariffs = lines[source][:_CLASS_ROWS], rule.followed(fee, lines)[:_CLASS_ROWS] - 1

    def share(amounts: Floats) -> float:
        fees = np.choose(tariffs, [each.result({source: amounts}) for each in rule.workings])
        return ending_shares({fee.name: fees, source: amounts}, columns)[fee.name]

    return max(map(share, given + np.random.default_rng(0).integers(0, 100, (_TRIALS, len(given)))))


def _costs_a_heap(rule: Formula, lines: Values, columns: Columns, plan: Plan) -> bool:
    """Whether a class has a heap that it would lose, were each row to pay another's tariff.

    Cards that are spent to their limits share one utilisation, but no one balance or limit.
    """
    fee, rng = quantity(columns, rule.target), np.random.default_rng(0)
    real, codes = lines[fee.name], rule.followed(fee, lines)
    results = np.array([real, *(fee.snap(working.result(lines)) for working in rule.workings)])
    charged = np.nan_to_num(real) != 0

    def paid(rows: Codes) -> Codes:
        # Only a sharp engine can be trusted to keep a heap off every tariff, as of round tips.
        computed = codes[rows] > 0 if plan.sharp else charged[rows]
        others = np.resize(np.roll(codes[rows][codes[rows] > 0], 1), len(rows))
        return np.where(computed, np.maximum(others, 1), 0)

    each = (np.flatnonzero(plan.labels == label) for label in np.unique(plan.labels))
    some = (rng.permutation(rows)[:_CLASS_ROWS] for rows in each if len(rows) >= FREQUENT)
    classes = [(real[rows], results[paid(rows), rows]) for rows in some]
    return most_lost_by_a_class(classes, fee.spacing) > _MOST_HEAPS_LOST
