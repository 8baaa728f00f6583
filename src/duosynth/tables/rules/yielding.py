"""Choose the sources that move to keep a result in range, or as drawn, before others use them."""

from collections.abc import Collection

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.rules.base import (
    Columns,
    Rule,
    is_plain_number,
    numeric,
    of_kind,
    quantity,
    settable,
)
from duosynth.tables.rules.bounds import DeclaredBounds
from duosynth.tables.rules.clock import Clock
from duosynth.tables.rules.comparison import Comparison
from duosynth.tables.rules.formula import Formula
from duosynth.tables.rules.match import FEWEST_CATEGORIES
from duosynth.tables.rules.order import Gap, Order
from duosynth.tables.rules.patchy import Patchy
from duosynth.tables.rules.rare_sources import distinct_values
from duosynth.tables.rules.sum import Sum


def with_yielding_sources(
    rules: tuple[Rule, ...],
    declared: Collection[Rule],
    columns: Columns,
    bounds: DeclaredBounds,
    *,
    sharp: bool = False,
) -> tuple[Rule, ...]:
    """`rules` are in the order in which they are applied, so only earlier ones can be undone."""
    finished: list[Rule] = []
    for rule in _movers_first(rules, columns):
        if isinstance(rule, Sum) and _may_go_negative(rule, columns):
            finished.append(_cushioned(rule, finished, columns, bounds))
        elif isinstance(rule, Comparison):
            moves = _free_side(rule, finished, columns)
            if moves or rule in declared or (sharp and _shows_its_side(rule, finished, columns)):
                finished.append(rule.model_copy(update={"moves": moves}))
        elif isinstance(rule, Formula) and rule.scaling:
            used = any(rule.scaling.source in each.names() for each in finished)
            finished.append(rule.model_copy(update={"scaling": None}) if used else rule)
        elif isinstance(rule, Patchy) and _counts_across_no_gap(rule.inner, finished):
            continue  # the drawn count is truer than that between two times drawn apart
        elif not isinstance(rule, Clock) or not rule.is_age or _has_a_gap(rule, finished):
            finished.append(rule)
        # Two dates that are drawn apart would make children of some adults.
        elif _start_can_move(rule, finished, columns):
            finished.append(rule.model_copy(update={"moves_start": True}))
        elif rule in declared:
            finished.append(rule)
    return tuple(finished)


def _movers_first(rules: tuple[Rule, ...], columns: Columns) -> list[Rule]:
    """Each rule that moves a source, after only the rules that it needs; then the others."""
    early: list[Rule] = []
    for at, rule in enumerate(rules):
        aged = isinstance(rule, Clock) and rule.is_age
        if aged or (isinstance(rule, Sum) and _may_go_negative(rule, columns)):
            early += _leading_to(rule, rules[:at])
    for at, rule in enumerate(rules):
        if isinstance(rule, Comparison):
            early += _leading_to(rule, rules[:at])
    for at, rule in enumerate(rules):  # last, since a scaling can be given up and its rule kept
        if isinstance(rule, Formula) and rule.scaling:
            early += _leading_to(rule, rules[:at])
    return list(dict.fromkeys([*early, *rules]))


def _leading_to(rule: Rule, earlier: tuple[Rule, ...]) -> list[Rule]:
    needed, names = [rule], set(rule.sources())
    for other in reversed(earlier):
        if names.intersection(other.targets()):
            needed.insert(0, other)
            names |= other.names()
    return needed


def _may_go_negative(rule: Sum, columns: Columns) -> bool:
    """Though no real total is."""
    signed = rule.minus or any(getattr(columns[name], "low", 0) < 0 for name in rule.plus)
    return bool(signed or rule.least_slip) and quantity(columns, rule.target).low >= 0


def _cushioned(rule: Sum, earlier: list[Rule], columns: Columns, bounds: DeclaredBounds) -> Sum:
    rule = rule.model_copy(update={"least": quantity(columns, rule.target).low})
    free = [n for n in rule.plus if settable(columns[n]) and _may_move(n, "above", earlier)]
    free = [name for name in free if bounds.allows(name, _most_needed(rule, name, columns))]
    if not free:
        return rule.model_copy(update={"trims": _can_trim(rule, earlier, columns)})
    largest = max(free, key=lambda name: quantity(columns, name).high)
    return rule.model_copy(update={"cushion": largest})


def _can_trim(rule: Sum, earlier: list[Rule], columns: Columns) -> bool:
    if not (rule.always and all(_is_a_size(columns[name]) for name in rule.sources())):
        return False
    others = [other for other in earlier if not _survives_trimming(other, rule.minus, columns)]
    return all(_may_move(name, "below", others) for name in rule.minus)


def _survives_trimming(rule: Rule, terms: tuple[str, ...], columns: Columns) -> bool:
    """Terms that shrink in proportion keep their order, if they are rounded alike."""
    if type(rule) is not Order or rule.strict or not rule.names() <= {*terms}:
        return False
    names = (rule.other, rule.target) if rule.side == "above" else (rule.target, rule.other)
    lower, higher = (numeric(columns, name) for name in names)
    return lower.spacing == higher.spacing and lower.low <= higher.low


def _is_a_size(column: Column) -> bool:
    return (
        isinstance(column, Numeric) and settable(column) and column.low >= 0 and not column.values
    )


def _most_needed(rule: Sum, name: str, columns: Columns) -> float:
    """How high a term may have to go to keep the total from falling below zero."""
    taken = sum(getattr(columns[other], "high", 0) for other in rule.minus) - rule.least_slip
    return float(
        taken - sum(getattr(columns[other], "low", 0) for other in rule.plus if other != name)
    )


def _may_move(name: str, way: str, earlier: list[Rule]) -> bool:
    def allows(rule: Rule) -> bool:
        if isinstance(rule, Order) and name == (rule.target if rule.side == way else rule.other):
            return not rule.replaces
        return (rule.bends and not rule.always) or name not in rule.names()

    return all(map(allows, earlier))


def _free_side(rule: Comparison, earlier: list[Rule], columns: Columns) -> str | None:
    for side, name in zip(("left", "right"), rule.sources(), strict=True):
        if is_plain_number(columns[name]) and not any(name in other.names() for other in earlier):
            return side
    return None


def _shows_its_side(rule: Comparison, earlier: list[Rule], columns: Columns) -> bool:
    """Whether a sharp engine sees each row's side. If not, looking the flag up would blur it."""
    few = (1 < distinct_values(columns[name]) < FEWEST_CATEGORIES for name in rule.sources())
    return all(few) or any(each.replaces and each.names() == {*rule.sources()} for each in earlier)


def _counts_across_no_gap(rule: Rule, earlier: list[Rule]) -> bool:
    return isinstance(rule, Clock) and rule.since is not None and not _has_a_gap(rule, earlier)


def _has_a_gap(rule: Clock, earlier: list[Rule]) -> bool:
    return any(isinstance(other, Gap) and other.names() == {*rule.sources()} for other in earlier)


def _start_can_move(rule: Clock, earlier: list[Rule], columns: Columns) -> bool:
    """Moved by years, it lands on any weekday."""
    start = of_kind(columns, rule.sources()[0], TimestampColumn)
    free = not any(start.name in other.names() for other in earlier)
    return free and len(start.weekdays) == 7 and not start.dates
