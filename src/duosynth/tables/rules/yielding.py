"""Let a computed column stay in its real range, by moving a source that nothing else rests on."""

from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.rules.base import Columns, Rule, of_kind, quantity, settable
from duosynth.tables.rules.clock import Clock
from duosynth.tables.rules.curve import Curve
from duosynth.tables.rules.lookup import Lookup
from duosynth.tables.rules.order import Order
from duosynth.tables.rules.sums import Sum


def with_yielding_sources(rules: tuple[Rule, ...], columns: Columns) -> tuple[Rule, ...]:
    """`rules` are in the order in which they are applied, so only earlier ones can be undone."""
    finished: list[Rule] = []
    for rule in sorted(rules, key=lambda rule: _can_wait(rule, rules)):
        if isinstance(rule, Sum):
            finished.append(
                _cushioned(rule, [other for other in finished if other.always], columns)
            )
        elif isinstance(rule, Clock):
            finished.append(_aged(rule, finished, columns))
        else:
            finished.append(rule)
    return tuple(finished)


def _can_wait(rule: Rule, rules: tuple[Rule, ...]) -> bool:
    """Whether it only derives a column that no rule needs, and so can follow every move."""
    if not isinstance(rule, Lookup | Curve | Clock) or (isinstance(rule, Clock) and rule.is_age):
        return False
    return not any(rule.target in other.names() for other in rules if other is not rule)


def _cushioned(rule: Sum, earlier: list[Rule], columns: Columns) -> Sum:
    """A difference that is never negative has its largest free term raised."""
    signed = rule.minus or any(getattr(columns[name], "low", 0) < 0 for name in rule.plus)
    if not signed or quantity(columns, rule.target).low < 0:
        return rule
    free = [n for n in rule.plus if settable(columns[n]) and all(_may_rise(n, r) for r in earlier)]
    largest = max(free, key=lambda name: quantity(columns, name).high, default=None)
    return rule.model_copy(update={"cushion": largest})


def _may_rise(name: str, rule: Rule) -> bool:
    if isinstance(rule, Order) and name == (rule.target if rule.side == "above" else rule.other):
        return not rule.replaces
    return name not in rule.names()


def _aged(rule: Clock, earlier: list[Rule], columns: Columns) -> Clock:
    """Two dates that are drawn apart would make children of some adults, so the age is drawn."""
    if rule.since is None or not rule.is_age or any(rule.since in r.names() for r in earlier):
        return rule
    start = of_kind(columns, rule.since, TimestampColumn)
    return rule.model_copy(update={"moves_start": len(start.weekdays) == 7 and not start.dates})
