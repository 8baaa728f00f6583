"""A category that mostly repeats another, as a delivery's country does the card's.

The rows where the two differ are often the frauds. An engine would have to learn the match for
each category apart, and would lose it for the rarer ones. So "the same" is drawn as a code.
"""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.matrix import MAX_LEVELS, Codes, Field, Floats
from duosynth.tables.rules.base import (
    EVIDENCE,
    Cells,
    Columns,
    OneSourceRule,
    coded_alike,
    of_kind,
    some_rows,
)
from duosynth.tables.rules.plan import Plan

FEWEST_CATEGORIES = 10
_LEAST_AGREEMENT = 0.5  # of the rows that would differ by chance
_SCREEN_ROWS = 1_000


class Match(OneSourceRule):
    """One of the target's fields has one code more, for a row that repeats the source."""

    rule: Literal["match"] = "match"
    sign: ClassVar[str] = "~"
    copies: bool = False
    """Whether a source's value is repeated even if it is invented, or rare in the target."""

    @property
    def always(self) -> bool:
        return False

    def meaning(self) -> str:
        return f"{self.target} repeats {self.source} about as often as in real rows"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        fields, (place, code) = list(self._column(columns).fields()), self._mark(columns)
        fields[place] = Field(name=fields[place].name, levels=code + 1)
        return tuple(fields)

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        own = self._column(columns).encode(frame[self.target], rng)
        source, target = coded_alike(frame[[self.source, self.target]])
        same = (source == target) & ~np.isnan(source)
        if own.shape[1] > 1:  # its other fields would mirror the source's, which engines learn ill
            own[same] = rng.permutation(own[same])
        place, code = self._mark(columns)
        own[same, place] = code
        return own

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column, (place, code) = self._column(columns), self._mark(columns)
        same, repeated = own[:, [place]] == code, column.encode(cells[self.source], rng)
        drawn = column.decode(np.where(same, repeated, own), rng)
        if self.copies:
            source = cells[self.source]
            drawn = column.overwritten(drawn, same[:, 0] & source.notna().to_numpy(), source)
        cells[self.target] = drawn

    def _column(self, columns: Columns) -> CategoryColumn:
        return of_kind(columns, self.target, CategoryColumn)

    def _mark(self, columns: Columns) -> tuple[int, int]:
        """The field and the code for "the same". Among few codes, `kde-shift` blurs it least."""
        fields = self._column(columns).fields()[:2]
        return len(fields) - 1, fields[-1].levels or 0


def can_match(column: Column) -> bool:
    return isinstance(column, CategoryColumn) and column.levels not in (1, MAX_LEVELS)


def match_of(source: Column, target: Column) -> Match:
    alike = all(
        getattr(source.storage, fact) == getattr(target.storage, fact)
        for fact in ("holds", "integral")
    )
    return Match(
        target=target.name,
        source=source.name,
        copies=alike and not getattr(target, "closed", False),
    )


def find_matches(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    """An engine sees less of a column that is drawn as "the same".

    So the one that tells more of the class is the source, and no match is built on another.
    """
    names = [
        name
        for name, column in columns.items()
        if can_match(column) and getattr(column, "levels", 0) >= FEWEST_CATEGORIES
    ]
    if len(names) < 2:
        return
    names.sort(key=lambda name: -_telling(frame[name], plan.labels))
    rows = some_rows(frame, _SCREEN_ROWS, rng.spawn(1)[0])
    codes = coded_alike(frame[names].take(rows))
    matched = np.zeros(len(names), bool)
    for later in range(1, len(names)):
        earlier, own = codes[:later], codes[later]
        by_chance = (earlier == np.roll(own, 1)).sum(axis=1)
        gained = (earlier == own).sum(axis=1) - by_chance
        possible = (~np.isnan(earlier + own)).sum(axis=1) - by_chance
        gained[matched[:later] | (gained < _LEAST_AGREEMENT * possible)] = 0
        if gained.max() >= EVIDENCE:
            matched[later] = plan.add(
                match_of(columns[names[gained.argmax()]], columns[names[later]])
            )


def _telling(cells: pd.Series, labels: Codes) -> float:
    """How far a chi-square against the classes exceeds what chance gives."""
    counts = (
        pd.Series(labels).groupby([pd.factorize(cells)[0], labels]).size().unstack(fill_value=0)
    )
    by_chance = np.outer(counts.sum(axis=1), counts.sum()) / len(labels)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(((counts.to_numpy() - by_chance) ** 2 / by_chance).sum() - freedom)
