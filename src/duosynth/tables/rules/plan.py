"""A set of rules that can all be kept, and the order in which to apply them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from graphlib import TopologicalSorter

from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.rules.base import Columns, Rule, quantity
from duosynth.tables.rules.formula import Formula
from duosynth.tables.rules.order import Gap, Order


class Plan:
    def __init__(
        self, columns: Columns, owners: Codes | None, labels: Codes, *, sharp: bool = False
    ) -> None:
        self._columns = columns
        self.sharp = sharp
        """Whether the engine holds columns close together, so that their difference is lifelike."""
        self.owners = owners
        """Each row's person, by whom the numbers that a rule stores are protected."""
        self.labels = labels
        """Each row's class."""
        self._by_target: dict[str, list[Rule]] = defaultdict(list)
        self._dropped: set[frozenset[str]] = set()
        self._bounded: frozenset[str] = frozenset()
        self._admits: Callable[[Rule], bool] = lambda rule: True
        self._tentative: list[Rule] = []
        self._read_early: set[str] = set()
        """Columns that formulas take as drawn, before any order has mended them."""
        self.met: set[frozenset[str]] = set()
        """The dropped sets of columns that did have a rule."""

    def forbid(self, dropped: Iterable[frozenset[str]], bounded: frozenset[str]) -> None:
        """From now on, take no rule on these sets of columns, and none that computes `bounded`."""
        self._dropped, self._bounded = set(dropped), bounded

    def emptied(self) -> "Plan":
        """A plan with no rule yet, which refuses what the recipe makes this one refuse."""
        plan = Plan(self._columns, self.owners, self.labels, sharp=self.sharp)
        plan.forbid(self._dropped, self._bounded)
        return plan

    def trial(self) -> "Plan":
        """A copy, whose rules this plan does not get."""
        twin = copy(self)
        twin._by_target = defaultdict(list, {n: [*own] for n, own in self._by_target.items()})
        twin._tentative, twin._read_early = [*self._tentative], {*self._read_early}
        twin.met = set()
        return twin

    def among(self, rows: Mask, admits: Callable[[Rule], bool]) -> "Plan":
        """A view for a search of these rows alone. What it admits is added to this plan."""
        view = copy(self)
        view.owners = None if self.owners is None else self.owners[rows]
        view.labels, view._admits = self.labels[rows], admits
        return view

    def add(self, rule: Rule) -> bool:
        """Take the rule, unless it was dropped or could undo one already taken."""
        if self._drops(rule.names()):
            return False
        taken = self.has_room_for(rule)
        for target in rule.targets() if taken else ():
            self._by_target[target].append(rule)
        return taken

    def add_tentatively(self, rule: Rule) -> bool:
        """As `add`, but a rule with exceptions may later give way."""
        if (taken := self.add(rule)) and rule.has_exceptions:
            self._tentative.append(rule)
        return taken

    def add_late(self, rule: Order) -> bool:
        """Mend a column after formulas have read it, which costs them only the mended rows."""
        if self.makes(rule.target) or rule.target in self._read_early:
            return False
        self._read_early.add(rule.target)
        if not (taken := self.add(rule)):
            self._read_early.remove(rule.target)
        return taken

    def add_instead(self, rule: Rule) -> bool:
        """Take the rule in place of a tentative one, if that makes room."""
        return any(self._add_without(rule, [other]) for other in self._tentative[::-1])

    def add_overruling(self, rule: Rule) -> bool:
        """Take the rule in place of the tentative ones among its own columns."""
        return self._add_without(rule, [r for r in self._tentative if r.names() <= rule.names()])

    def settles(self, names: frozenset[str]) -> bool:
        """Whether the recipe drops these columns' rule, or one already ties them all together."""
        rules = (rule for name in names for rule in self._by_target.get(name, ()))
        return self._drops(names) or any(names <= rule.names() for rule in rules)

    def ties_some(self, names: frozenset[str]) -> bool:
        """Whether a rule already makes one of these columns from two or more of the others."""
        rules = (rule for name in names for rule in self._by_target.get(name, ()))
        return any(len(rule.names() & names) > 2 for rule in rules)

    def works_out(self, name: str) -> bool:
        return any(rule.has_exceptions for rule in self._by_target.get(name, ()))

    def has_room_for(self, rule: Rule) -> bool:
        return all(self._may_set(target, rule) for target in rule.targets()) and self._admits(rule)

    def sets(self, name: str) -> bool:
        return bool(self._by_target.get(name))

    def makes(self, name: str) -> bool:
        return any(rule.replaces for rule in self._by_target.get(name, ()))

    def reads_off(self, name: str) -> bool:
        """Whether a rule computes this column, other than as a gap."""
        return any(r.replaces and not isinstance(r, Order) for r in self._by_target.get(name, ()))

    def anchors_of(self, name: str, side: str) -> tuple[str, ...]:
        """What this column is measured from, if it is a gap in that direction."""
        gaps = (rule for rule in self._by_target.get(name, ()) if isinstance(rule, Gap))
        return next((rule.sources() for rule in gaps if rule.side == side and rule.pushes), ())

    def rules(self) -> tuple[Rule, ...]:
        """Every rule, after those that set its sources."""
        graph = {
            name: [source for rule in rules for source in self._awaited(rule)]
            for name, rules in self._by_target.items()
            if rules
        }
        in_turn = (
            rule
            for name in TopologicalSorter(graph).static_order()
            for rule in sorted(self._by_target[name], key=lambda rule: not rule.replaces)
        )
        return tuple(dict.fromkeys(in_turn))

    def _add_without(self, rule: Rule, tentative: list[Rule]) -> bool:
        for other in tentative:
            self._by_target[other.target].remove(other)
        taken = self.add(rule)
        for other in tentative:
            if taken:
                self._tentative.remove(other)
            else:
                self._by_target[other.target].append(other)
        return taken

    def _drops(self, names: frozenset[str]) -> bool:
        self.met |= self._dropped & {names}
        return names in self._dropped

    def _may_set(self, target: str, rule: Rule) -> bool:
        if target in self._bounded and not isinstance(rule, Order):
            return False
        if target in self._read_early and rule.replaces:
            return False
        others = self._by_target[target]
        if not all(_agree(rule, other) or self._far_apart(rule, other) for other in others):
            return False
        return not any(self._needs(source, target) for source in self._awaited(rule))

    def _far_apart(self, first: Rule, second: Rule) -> bool:
        """A formula's target may be held between two columns whose ranges never meet."""
        if not (isinstance(first, Order) and isinstance(second, Order)):
            return False
        limits = {rule.side: rule.other for rule in (first, second) if not rule.replaces}
        if len(limits) < 2 or not self.works_out(first.target):
            return False
        if any(map(self.sets, limits.values())):  # a rule can carry a column past its bounds
            return False
        floor = quantity(self._columns, limits["above"])
        return floor.high < quantity(self._columns, limits["below"]).low

    def _awaited(self, rule: Rule) -> list[str]:
        """The sources that must be final before the rule is applied."""
        early = self._read_early if isinstance(rule, Formula) else ()
        return [source for source in rule.sources() if source not in early]

    def _needs(self, name: str, other: str) -> bool:
        seen, pending = {name}, [name]
        while pending and other not in seen:
            rules = self._by_target.get(pending.pop(), ())
            sources = {source for rule in rules for source in self._awaited(rule)}
            pending += sources - seen
            seen |= sources
        return other in seen


def _agree(first: Rule, second: Rule) -> bool:
    """Two rules may share a target only by pushing it the same way, and one at most makes it."""
    if first.has_exceptions or second.has_exceptions:
        # It promises nothing that mending undoes.
        return not (first if second.has_exceptions else second).replaces
    if not isinstance(first, Order) or not isinstance(second, Order):
        return False
    new = first.other != second.other and not (first.replaces and second.replaces)
    return new and first.side == second.side
