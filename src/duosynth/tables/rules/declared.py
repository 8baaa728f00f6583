"""The rules that a recipe adds."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from duosynth.core.errors import notify
from duosynth.recipe.model import Recipe
from duosynth.tables.kinds.base import Column, ModelledColumn
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD
from duosynth.tables.rules.bands import has_bands, learn_bands
from duosynth.tables.rules.base import (
    Columns,
    Rule,
    holds,
    is_numeric,
    is_plain_number,
    misses,
    numbers,
    quantity,
    strays_in,
)
from duosynth.tables.rules.bounds import DeclaredBounds
from duosynth.tables.rules.clock import Clock
from duosynth.tables.rules.clocks import clocks_among, timestamps_among
from duosynth.tables.rules.comparisons import learn_comparison
from duosynth.tables.rules.curve import learn_curve
from duosynth.tables.rules.formula import can_be_worked_out
from duosynth.tables.rules.formulas import MAX_SOURCES, learn_formula
from duosynth.tables.rules.instalments import instalments_among
from duosynth.tables.rules.lookup import results_of
from duosynth.tables.rules.lookups import (
    aspects_of,
    best_aspect,
    can_be_looked_up,
    is_discrete,
    learn_lookup,
)
from duosynth.tables.rules.match import can_match, match_of
from duosynth.tables.rules.near_age import near_ages_among
from duosynth.tables.rules.near_sum import with_slips
from duosynth.tables.rules.one_hot import MAX_FLAGS, OneHot, is_flag, raised
from duosynth.tables.rules.orders import (
    add_closeness,
    add_copy,
    add_order,
    in_two_zones,
    is_copy,
    scale_of,
)
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.shares import Shares, is_a_part
from duosynth.tables.rules.sum import MAX_TERMS, Sum
from duosynth.tables.rules.syntax import Statement, parse_rule
from duosynth.tables.rules.tariffs import tariffs_among
from duosynth.tables.rules.working import leeway
from duosynth.tables.rules.yielding import with_yielding_sources

_COMPUTING = frozenset(("=", "->", ",", "+", "-"))
_CLASH = "another rule already sets that column, or depends on it"
_INVENTED = "it names an identifier or a key, whose values are invented"
_LEARNED = "it would have to be learned from the rows"


def with_declared_rules(
    found: Iterable[Column], recipe: Recipe
) -> tuple[Columns, tuple[Rule, ...]]:
    """The recipe's rules, built without a look at any row."""
    columns = {column.name: column for column in found}
    plan, bounds = Plan(columns, None, np.zeros(0, np.int64)), DeclaredBounds(columns, recipe)
    add_declared(recipe, None, columns, plan)
    declared = plan.rules()
    rules = with_yielding_sources(declared, declared, columns, bounds)
    return bounds.making_room(rules), rules


def check_without_rows(statement: Statement, invented: Collection[str]) -> None:
    """Only sums and orders can be kept without a look at the rows."""
    if any(name in invented for name in statement.names):
        raise statement.refused(_INVENTED)
    if statement.operators[0][0] not in "=<>":
        raise statement.refused(_LEARNED)


def add_declared(recipe: Recipe, frame: pd.DataFrame | None, columns: Columns, plan: Plan) -> None:
    statements = {parse_rule(text, columns): None for text in recipe.rules.add}
    # An order can move either of its columns, so it is fitted round the rules that cannot.
    for statement in sorted(statements, key=lambda s: not _computes(s, frame, columns, plan)):
        if not all(isinstance(columns[name], ModelledColumn) for name in statement.names):
            raise statement.refused(_INVENTED)
        operator = statement.operators[0]
        if operator == "=":
            broken = _add_sum(statement, frame, columns, plan)
        elif operator[0] in "<>":
            broken = _add_order(statement, frame, columns, plan)
        elif frame is None:
            raise statement.refused(_LEARNED)
        elif statement.whole is not None:
            broken = _add_parts(statement, statement.whole, frame, columns, plan)
        elif operator == "~":
            broken = _add_with_exceptions(statement, frame, columns, plan)
        else:
            broken = _add_lookup(statement, frame, columns, plan)
        if broken:
            notify(f"Some real rows break the rule {statement.text!r}. No synthetic row will.")


def _computes(
    statement: Statement, frame: pd.DataFrame | None, columns: Columns, plan: Plan
) -> bool:
    if statement.operators == ("~",) and frame is not None:
        low, high = statement.names
        copied = isinstance(columns[high], Numeric) and is_copy(low, high, frame, columns, plan)
        return copied or _stated_tariffs(statement, frame, columns, plan) is not None
    return not _COMPUTING.isdisjoint(statement.operators)


def _stated_tariffs(
    statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan
) -> Rule | None:
    found = tariffs_among(statement.names, statement.names[:1], frame, columns, plan.owners)
    return next((rules[0] for rules in found), None)


def _take(rule: Rule, statement: Statement, plan: Plan) -> None:
    if not plan.add(rule):
        raise statement.refused(_CLASH)


def _stated_sum(statement: Statement, frame: pd.DataFrame | None, columns: Columns) -> Sum:
    target, *terms = statement.names
    if not all(is_numeric(columns[name]) for name in statement.names) or len(terms) > MAX_TERMS:
        raise statement.refused(f"a sum takes up to {MAX_TERMS} columns, all of numbers")
    if not is_plain_number(columns[target]):
        raise statement.refused(f"{target!r} is not a column of plain numbers")
    signed = list(zip(terms, statement.operators, strict=True))
    rule = Sum(
        target=target,
        plus=tuple(name for name, operator in signed if operator != "-"),
        minus=tuple(name for name, operator in signed if operator == "-"),
    )
    return rule.never_blank(frame, columns) if _needs_filling(rule, columns) else rule


def _add_sum(
    statement: Statement, frame: pd.DataFrame | None, columns: Columns, plan: Plan
) -> bool:
    rule = _stated_sum(statement, frame, columns)
    _take(rule, statement, plan)
    rounding = rule.rounding(columns)
    if rounding:
        notify(
            f"{rule.target!r} has fewer decimals than its terms, so the rule {statement.text!r} "
            "holds only to within its rounding."
        )
    if frame is None:
        return False
    made, real, noise = rule.compared(frame, columns)
    exempt = np.isnan(made) & (rule.blank_terms is not None)
    return misses(made, np.where(exempt, np.nan, real), noise + rounding) > 0


def _add_with_exceptions(
    statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan
) -> bool:
    if len(statement.names) == 2:
        return _add_closeness(statement, frame, columns, plan)
    if statement.operators[1] != ",":
        return _add_near_sum(statement, frame, columns, plan)
    if len(statement.names) == 3 and timestamps_among({n: columns[n] for n in statement.names[1:]}):
        return _add_near_age(statement, frame, columns, plan)
    return _add_formula(statement, frame, columns, plan)


def _add_near_age(statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    rule = next(near_ages_among(frame, {n: columns[n] for n in statement.names}, plan), None)
    if rule is None:
        raise statement.refused("it needs whole years between two timestamps, in nine rows in ten")
    _take(_filling(rule, columns), statement, plan)
    return rule.always and _has_strays(rule, frame, columns)


def _add_near_sum(statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    """However many rows are off."""
    rule = _stated_sum(statement, frame, columns)
    made, real, noise = rule.compared(frame, columns)
    if not holds(made, real, np.inf):
        raise statement.refused(f"{rule.target!r} is not blank in the same rows as its terms")
    _take(kept := with_slips(rule, frame, columns, plan), statement, plan)
    return kept.always and misses(made, real, noise + rule.rounding(columns)) > 0


def _add_order(
    statement: Statement, frame: pd.DataFrame | None, columns: Columns, plan: Plan
) -> bool:
    operator = statement.operators[0]
    low, high = statement.names if operator[0] == "<" else statement.names[::-1]
    _check_comparable(statement, columns)
    if in_two_zones(columns, statement.names):
        raise statement.refused("its times are in two zones, so only ~ can keep them close")
    strict = "=" not in operator
    if not add_order(low, high, strict, frame, columns, plan):
        raise statement.refused(_CLASH)
    if frame is None:
        return False
    gaps = numbers(columns[high], frame[high]) - numbers(columns[low], frame[low])
    return bool((gaps <= 0 if strict else gaps < 0).any())


def _add_closeness(statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    first, second = statement.names
    if can_match(columns[first]) and can_match(columns[second]):
        _take(match_of(columns[first], columns[second]), statement, plan)
        return False
    _check_comparable(statement, columns)
    if any(add(first, second, frame, columns, plan) for add in (add_copy, add_closeness)):
        return False
    if (rule := _stated_tariffs(statement, frame, columns, plan)) is None:
        raise statement.refused(f"{second!r} cannot be modelled as a gap from {first!r}")
    _take(rule, statement, plan)
    return False


def _add_formula(statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    target, *sources = statement.names
    for loan in instalments_among(statement.names, frame, columns):
        if loan.target == target and loan.names() == {*statement.names}:
            _take(loan.refined(frame, columns, plan.owners, plan.labels), statement, plan)
            return False
    if not all(is_numeric(columns[name]) for name in statement.names) or len(sources) > MAX_SOURCES:
        raise statement.refused(f"a formula takes up to {MAX_SOURCES} columns, all of numbers")
    if not can_be_worked_out(columns[target]):
        raise statement.refused(f"{target!r} is not a column of plain, varied numbers")
    rule = learn_formula(quantity(columns, target), sources, frame, columns)
    if rule is None:
        raise statement.refused(f"too few rows get {target!r} by arithmetic on two of the others")
    _take(rule.refined(frame, columns, plan.owners, plan.labels), statement, plan)
    return False


def _add_parts(
    statement: Statement, whole: int, frame: pd.DataFrame, columns: Columns, plan: Plan
) -> bool:
    names, equal = statement.names, statement.operators[-1] == "="
    if whole == 1 and (not equal or any(is_flag(columns[name]) for name in names)):
        return _add_one_hot(statement, frame, columns, plan)
    if not (equal and all(is_a_part(columns[n], whole) for n in names)) or len(names) > MAX_TERMS:
        raise statement.refused(
            f"it takes '=', and up to {MAX_TERMS} columns of varied numbers from 0 to {whole}"
        )
    rule = Shares.learn(names, whole, frame, columns, plan.owners)
    _take(rule, statement, plan)
    return rule.broken_in(frame, columns) > 0


def _add_one_hot(statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    names, optional = statement.names, statement.operators[-1] == "<="
    if not all(is_flag(columns[name]) for name in names) or len(names) > MAX_FLAGS:
        raise statement.refused(
            f"it takes up to {MAX_FLAGS} columns of 0 and 1, with {CROWD} or more people on each"
        )
    _take(OneHot(target=names[0], others=names[1:], optional=optional), statement, plan)
    totals = np.sum([raised(columns[name], frame[name]) for name in names], axis=0)
    return bool((totals > 1 if optional else totals != 1).any())


def _add_lookup(statement: Statement, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    *sources, target = statement.names
    rule = _exact_rule(sources, target, frame, columns, plan.owners)
    broken = rule is not None and _has_strays(rule, frame, columns)
    if rule is None and len(sources) == 1 and can_be_looked_up(columns[target]):
        aspects = aspects_of(columns[sources[0]])
        aspect, wrong = best_aspect(sources[0], aspects, target, frame, columns)
        broken = wrong > 0
        if aspect == "value" or (aspect and wrong <= strays_in(len(frame))):
            rule = learn_lookup(sources[0], aspect, target, frame, columns, plan.owners)
    if rule is None:
        raise statement.refused(
            f"no table or calendar gives {target!r} from the left side, "
            "nor any bands, curve or comparison"
        )
    _take(_filling(rule, columns) if isinstance(rule, Clock) else rule, statement, plan)
    return broken


def _exact_rule(
    sources: list[str], target: str, frame: pd.DataFrame, columns: Columns, owners: Codes | None
) -> Rule | None:
    """A clock, a comparison, a curve or bands."""
    named = {name: columns[name] for name in (*sources, target)}
    clocks = clocks_among(frame, named, np.random.default_rng(0))
    rule: Rule | None = next((clock for clock in clocks if clock.target == target), None)
    if rule is not None:
        return rule
    if len(sources) > 1:
        return learn_comparison(sources[0], sources[1], target, frame, columns, owners)
    if all(map(is_plain_number, named.values())):
        rule = learn_curve(sources[0], target, frame, columns, owners, asked=True)
    if rule is None and has_bands(columns[sources[0]]) and is_discrete(columns[target]):
        return learn_bands(sources[0], target, frame, columns, owners)
    return rule


def _filling(clock: Clock, columns: Columns) -> Clock:
    return clock.model_copy(update={"never_blank": _needs_filling(clock, columns)})


def _needs_filling(rule: Rule, columns: Columns) -> bool:
    """Whether a source may be blank, though the target may not."""
    sources = (columns[name] for name in rule.sources())
    possible = (each.possible() for each in sources if isinstance(each, ModelledColumn))
    blanks = any(cells is not None and cells.hasnans for cells in possible)
    return blanks and not quantity(columns, rule.target).nullable


def _has_strays(rule: Rule, frame: pd.DataFrame, columns: Columns) -> bool:
    column = columns[rule.target]
    cells = {name: frame[name].reset_index(drop=True) for name in rule.names()}
    rule.apply(cells, columns, np.empty((len(frame), 0)), np.random.default_rng(0))
    made, wanted = (results_of(column, each[rule.target])[0] for each in (cells, frame))
    return misses(made, wanted, leeway(column, wanted) if isinstance(column, Numeric) else 0) > 0


def _check_comparable(statement: Statement, columns: Columns) -> None:
    first, second = (scale_of(columns[name]) for name in statement.names)
    if first is None or first != second:
        raise statement.refused("it needs two number columns, or two timestamps")
