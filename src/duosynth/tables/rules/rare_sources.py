"""Add lookups so that the rows whose source is invented keep their results."""

from functools import cached_property

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.matrix import Floats
from duosynth.tables.rules.base import Columns
from duosynth.tables.rules.lookup import Lookup, results_of
from duosynth.tables.rules.match import find_matches
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.pools import INVENTED, RareValues


class RareSources:
    def __init__(self, frame: pd.DataFrame, columns: Columns, plan: Plan) -> None:
        self._frame, self._columns, self._plan = frame, columns, plan
        self._earlier = {name for rule in plan.rules() for name in rule.names()}
        self._rare: dict[str, RareValues] = {}
        self.chosen: dict[str, str] = {}
        """By source, the last target whose rule chooses its invented values afresh."""

    def add(self, name: str, rules: list[Lookup]) -> list[str]:
        """Add the lookups from one source, and name the targets of those that were taken."""
        source = self._columns[name]
        if not isinstance(source, CategoryColumn) or not source.invents:
            return [rule.target for rule in rules if self._plan.add(rule)]
        # A state comes before its cities.
        rules = sorted(rules, key=lambda rule: distinct_values(self._columns[rule.target]))
        if not rules or self._is_tied(name):
            return [rule.target for rule in rules if self._plan.add(rule)]
        if name not in self._rare:
            results = [self._results(rule)[0] for rule in rules]
            self._rare[name] = RareValues.of(source, self._frame[name], results, self._plan.owners)
        return [rule.target for rule in rules if self._pool(source, rule)]

    def _results(self, rule: Lookup) -> tuple[Floats, float]:
        """Each row's, and the one that takes the place of rare ones."""
        target = self._columns[rule.target]
        results, usable = results_of(target, self._frame[target.name])
        usual = INVENTED if target.invents else np.array(rule.results, float)[0]
        return np.where(usable, results, usual), usual

    def _pool(self, source: CategoryColumn, rule: Lookup) -> bool:
        target = self._columns[rule.target]
        pools, rest = self._rare[source.name].divided(*self._results(rule), invents=target.invents)
        pooled = {"pools": pools, "spare": (), "after": self.chosen.get(source.name)}
        if taken := self._plan.add(rule.model_copy(update=pooled)):
            self._rare[source.name], self.chosen[source.name] = rest, target.name
        return taken

    def _is_tied(self, name: str) -> bool:
        """Whether it is in another rule, which would break if its values were chosen afresh."""
        return name in self._earlier or name in self._matched

    @cached_property
    def _matched(self) -> set[str]:
        trial = self._plan.emptied()
        find_matches(self._frame, self._columns, trial, np.random.default_rng(0))
        return {name for rule in trial.rules() for name in rule.names()}


def distinct_values(column: Column) -> int:
    """How many the real column has, if they are listed or invented."""
    if isinstance(column, CategoryColumn):
        return column.levels + column.replaced * column.invents
    return len(getattr(column, "values", ()))
