"""A rule that blanks interrupt: a zip gives its state, but either may be missing on its own."""

from collections.abc import Callable, Iterable
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.rules.bands import Bands, find_bands
from duosynth.tables.rules.base import Cells, Columns, Rule, complete_part, quantity
from duosynth.tables.rules.clock import Clock
from duosynth.tables.rules.clocks import find_clocks
from duosynth.tables.rules.curve import Curve, find_curves
from duosynth.tables.rules.lookup import Lookup
from duosynth.tables.rules.lookups import find_lookups
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.pools import with_values
from duosynth.tables.rules.sum import Sum
from duosynth.tables.rules.sums import find_sums

_Search = Callable[[pd.DataFrame, Columns, Plan, np.random.Generator], None]

_SEARCHES: tuple[_Search, ...] = (find_clocks, find_lookups, find_sums, find_curves, find_bands)
_SCREEN_ROWS = 20_000
_LEAST_ROWS, _LEAST_SHARE = 200, 0.1


class Patchy(Rule):
    """The engine draws the target and its blanks. It is computed in the rows that have none."""

    rule: Literal["patchy"] = "patchy"
    inner: Annotated[Clock | Lookup | Sum | Curve | Bands, Field(discriminator="rule")]
    replaces: ClassVar[bool] = False
    has_exceptions: ClassVar[bool] = True

    def sources(self) -> tuple[str, ...]:
        return self.inner.sources()

    def __str__(self) -> str:
        return str(self.inner)

    def meaning(self) -> str:
        return f"{self.inner.meaning()}, where none of these is blank"

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        rows = self._covered(cells, columns)
        part = {name: cells[name][rows].reset_index(drop=True) for name in self.names()}
        self.inner.apply(part, columns, own[rows, :0], rng)
        made, drawn = part[self.target], cells[self.target]
        if isinstance(column := columns[self.target], CategoryColumn):
            cells[self.target] = with_values(column, drawn, rows, made.to_numpy(object))
            return
        column = quantity(columns, self.target)
        values, computed = column.read(drawn).copy(), column.read(made)
        # Sources that are drawn apart may give a child's age, or a negative total.
        possible = (computed >= column.low) & (computed <= column.high)
        values[rows] = np.where(possible, computed, values[rows])
        cells[self.target] = column.write(values)

    def _covered(self, cells: Cells, columns: Columns) -> Mask:
        rows: Mask = np.all([cells[name].notna() for name in self.names()], axis=0)
        if isinstance(rule := self.inner, Lookup):
            rows &= np.isin(rule.keys_of(columns, cells[rule.source]), rule.keys)
        return rows


def find_patchy(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    """Rows without any blank suggest the rules. Each must then hold wherever it has no blank."""
    filled = frame[list(columns)].notna()
    gapped = set(filled.columns[~filled.all()])
    if all(map(plan.sets, gapped)):
        return
    least = max(_LEAST_ROWS, int(_LEAST_SHARE * len(frame)))
    fullest = complete_part(np.where(filled, np.float16(0), np.nan), rows_each=0, spare=least)[1]
    names = filled.columns[np.sort(fullest)].tolist()
    if gapped.isdisjoint(names):
        return
    for guess in _found_without_blanks(names, frame, columns, plan, _SCREEN_ROWS):
        if gapped & guess.names() and not (plan.sets(guess.target) or plan.settles(guess.names())):
            own = [name for name in columns if name in guess.names()]
            for rule in _found_without_blanks(own, frame, columns, plan, len(frame))[:1]:
                if not (plan.sets(rule.target) or _is_grouped(columns[rule.sources()[0]])):
                    plan.add(Patchy.model_validate({"target": rule.target, "inner": rule}))


def _is_grouped(source: Column) -> bool:
    """A zip that is drawn within a group may say less of the class than the drawn state does."""
    return isinstance(source, CategoryColumn) and len(source.sharing) > 0


def _found_without_blanks(
    names: Iterable[str], frame: pd.DataFrame, columns: Columns, plan: Plan, most: int
) -> list[Rule]:
    rng = np.random.default_rng(0)  # its own, so that it sways no later search
    named = {name: columns[name] for name in names}
    rows = rng.permutation(np.flatnonzero(frame[list(named)].notna().all(axis=1)))[:most]
    part = frame[list(named)].take(rows)
    trial = Plan(named, None if plan.owners is None else plan.owners[rows], plan.labels[rows])
    for find in _SEARCHES:
        find(part, named, trial, rng)
    # The engine draws the results of invented values, so they need no pools.
    unpooled = {"pools": None, "after": None}
    return [r.model_copy(update=unpooled) if isinstance(r, Lookup) else r for r in trial.rules()]
