"""Flags of which a row has at most one. They are a category spread over columns, and drawn so."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.matrix import MAX_LEVELS, Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD, people_in
from duosynth.tables.rules.base import EVIDENCE, Cells, Columns, Rule, numbers, of_kind
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.syntax import quoted

MAX_FLAGS = MAX_LEVELS - 1


class OneHot(Rule):
    """The target is the first flag."""

    rule: Literal["one-hot"] = "one-hot"
    others: tuple[str, ...] = Constraint(min_length=1, max_length=MAX_FLAGS - 1)
    optional: bool
    """Whether a row may have none, which is then the last code."""

    def targets(self) -> tuple[str, ...]:
        return (self.target, *self.others)

    def sources(self) -> tuple[str, ...]:
        return ()

    def __str__(self) -> str:
        return f"{' + '.join(map(quoted, self.targets()))} {'<=' if self.optional else '='} 1"

    def meaning(self) -> str:
        return "they are drawn together, as one category"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return (Field(name=f"{self.target} (group)", levels=len(self.targets()) + self.optional),)

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        flags = [raised(columns[name], frame[name]) for name in self.targets()]
        codes = np.select(flags, range(len(flags)), len(flags))
        if not self.optional:  # as with a rare category, such a row takes another row's
            none = codes == len(flags)
            codes[none] = rng.choice(codes[~none], none.sum())
        return codes.astype(float)[:, None]

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        for code, name in enumerate(self.targets()):
            column = of_kind(columns, name, CategoryColumn)
            off_and_on = np.argsort(_meanings(column))
            cells[name] = column.from_codes(off_and_on[(own[:, 0] == code).astype(int)], rng)


def is_flag(column: Column) -> bool:
    if not isinstance(column, CategoryColumn) or column.invents or column.levels != 2:
        return False
    return set(_meanings(column)) == {0, 1}


def raised(column: Column, cells: pd.Series) -> Mask:
    return numbers(column, cells) == 1


def find_one_hots(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    """Among flags that follow each other, as those of one category do."""
    names = [name for name, column in columns.items() if is_flag(column) and not plan.sets(name)]
    flags = {name: raised(columns[name], frame[name]) for name in names}
    counts = {name: int(flag.sum()) for name, flag in flags.items()}

    def clashes_by_chance(run: list[str]) -> float:
        each = np.array([counts[name] for name in run], float)
        return float(each.sum() ** 2 - (each**2).sum()) / 2 / len(frame)

    runs = [_apart(names[start : start + MAX_FLAGS], flags) for start in range(len(names))]
    for run in sorted(runs, key=clashes_by_chance, reverse=True):
        free = [name for name in run if not plan.sets(name)]
        if clashes_by_chance(free) >= EVIDENCE:
            none = ~np.any([flags[name] for name in free], axis=0)
            optional = people_in(none, plan.owners) >= CROWD
            if not plan.add(OneHot(target=free[0], others=tuple(free[1:]), optional=optional)):
                counts |= dict.fromkeys(free, 0)  # or a dropped group would come back in part


def _apart(names: list[str], flags: dict[str, Mask]) -> list[str]:
    """The first flags, up to one that shares a row with an earlier one."""
    taken = flags[names[0]].copy()
    for at, name in enumerate(names[1:], 1):
        if (taken & flags[name]).any():
            return names[:at]
        taken |= flags[name]
    return names


def _meanings(column: CategoryColumn) -> Floats:
    codes: Codes = np.arange(column.levels)
    return numbers(column, column.from_codes(codes, np.random.default_rng(0)))
