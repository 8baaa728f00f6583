"""Gather a table's rules: the recipe's first, then those that the rows show."""

from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.core.errors import notify
from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.base import ModelledColumn
from duosynth.tables.matrix import Codes
from duosynth.tables.rules.bands import Bands, find_bands
from duosynth.tables.rules.base import Columns, Rule
from duosynth.tables.rules.bounds import DeclaredBounds
from duosynth.tables.rules.caps import find_caps
from duosynth.tables.rules.clock import Clock
from duosynth.tables.rules.clocks import find_clocks
from duosynth.tables.rules.comparison import Comparison
from duosynth.tables.rules.comparisons import find_comparisons
from duosynth.tables.rules.curve import Curve, find_curves
from duosynth.tables.rules.declared import add_declared
from duosynth.tables.rules.families import with_families
from duosynth.tables.rules.fees import find_fees
from duosynth.tables.rules.formula import Formula
from duosynth.tables.rules.formulas import find_formulas
from duosynth.tables.rules.instalments import find_instalments
from duosynth.tables.rules.lookup import Lookup
from duosynth.tables.rules.lookups import find_lookups
from duosynth.tables.rules.match import Match, find_matches
from duosynth.tables.rules.near_age import NearAge, find_near_ages
from duosynth.tables.rules.near_sum import NearSum
from duosynth.tables.rules.near_sums import find_near_sums
from duosynth.tables.rules.one_hot import OneHot, find_one_hots
from duosynth.tables.rules.order import Gap, Order
from duosynth.tables.rules.orders import find_orders
from duosynth.tables.rules.patchy import Patchy, find_patchy
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.shares import Shares, find_shares
from duosynth.tables.rules.sparse import sparse_parts
from duosynth.tables.rules.sum import Sum
from duosynth.tables.rules.sums import find_sums
from duosynth.tables.rules.syntax import parse_rule
from duosynth.tables.rules.unpaired import UnpairedGap
from duosynth.tables.rules.yielding import with_yielding_sources

AnyRule = Annotated[
    Order
    | Gap
    | UnpairedGap
    | Sum
    | Clock
    | Lookup
    | Bands
    | Comparison
    | Curve
    | OneHot
    | Shares
    | Match
    | Formula
    | NearSum
    | NearAge
    | Patchy,
    Field(discriminator="rule"),
]
_SPARSE_SEARCHES = (find_clocks, find_sums, find_formulas, find_orders)


def learn_rules(
    frame: pd.DataFrame,
    labels: Codes,
    owners: Codes | None,
    columns: Columns,
    recipe: Recipe,
    rng: np.random.Generator,
    *,
    sharp: bool,
) -> tuple[Columns, tuple[Rule, ...]]:
    """The columns come back too, since rules move some bounds, and give categories families."""
    plan, bounds = Plan(columns, owners, labels, sharp=sharp), DeclaredBounds(columns, recipe)
    add_declared(recipe, frame, columns, plan)
    declared = plan.rules()
    dropped = {frozenset(parse_rule(text, columns).names): text for text in recipe.rules.drop}
    if recipe.rules.discover:
        plan.forbid(dropped, bounds.uncomputable(frame))
        modelled = {name: c for name, c in columns.items() if isinstance(c, ModelledColumn)}
        _discover(frame, modelled, plan, rng)
        find_caps(frame, modelled, plan, bounds)
        for names, text in dropped.items():
            if names not in plan.met:
                notify(f"The recipe drops the rule {text!r}, which was not found anyway.")
    rules = with_yielding_sources(plan.rules(), declared, columns, bounds, sharp=sharp)
    return with_families(frame, bounds.making_room(rules), owners), rules


def _discover(frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator) -> None:
    exact = (find_clocks, find_lookups, find_sums, find_curves, find_bands, find_one_hots)
    inexact = (find_matches, find_instalments, find_formulas, find_near_sums, find_near_ages)
    parts = list(sparse_parts(frame, columns, plan))
    last = (find_patchy, find_fees, find_orders, find_shares, find_comparisons)
    for find in (*exact, *inexact, *last):
        find(frame, columns, plan, rng)
        for rows, view in parts if find in _SPARSE_SEARCHES else ():
            find(rows, columns, view, np.random.default_rng(0))  # so as to sway no later search
