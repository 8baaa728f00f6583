"""What every rule can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, TypeVar

import numpy as np
import pandas as pd

from duosynth.core.records import Record
from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.kinds.base import Column, ModelledColumn
from duosynth.tables.kinds.number import NumberColumn, Numeric
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Codes, Field, Floats
from duosynth.tables.protection import CROWD
from duosynth.tables.rules.syntax import quoted

Columns = Mapping[str, Column]
Cells = dict[str, pd.Series]
_Kind = TypeVar("_Kind", bound=Column)

EVIDENCE = 30
"""Rows that would break a rule between categories, if its columns were unrelated."""
_ROWS_FOR_A_STRAY = 1_000


class Rule(Record, ABC):
    """Sets one column, its target, from others that are already final."""

    target: str
    replaces: ClassVar[bool] = True
    """Whether the rule makes the target, which then has no fields of its own, or only mends it."""
    has_exceptions: ClassVar[bool] = False
    """Whether the engine draws which rows break it, so that an order may mend its target too."""

    @property
    def always(self) -> bool:
        """Whether it holds in every synthetic row."""
        return not self.has_exceptions

    @property
    def bends(self) -> bool:
        """Whether a sample's condition may round the target to an exact number afterwards."""
        return not self.always

    def targets(self) -> tuple[str, ...]:
        """The target, and any other column that is set from the same fields."""
        return (self.target,)

    def names(self) -> frozenset[str]:
        return frozenset((*self.targets(), *self.sources()))

    @abstractmethod
    def sources(self) -> tuple[str, ...]: ...

    @abstractmethod
    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        """Set the target in `cells`. `own` holds the values drawn for this rule's fields."""

    @abstractmethod
    def __str__(self) -> str:
        """The rule as a recipe spells it."""

    @abstractmethod
    def meaning(self) -> str:
        """How the rule is kept, in words that quote no cell."""

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return ()

    def leading_numbers(self, columns: Columns) -> tuple[Numeric, ...]:
        """The numbers whose fields come first among the rule's, in turn."""
        return ()

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        return np.empty((len(frame), 0))


class OneSourceRule(Rule):
    source: str
    sign: ClassVar[str] = "->"

    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def __str__(self) -> str:
        return f"{quoted(self.source)} {self.sign} {quoted(self.target)}"


def some_rows(frame: pd.DataFrame, most: int, rng: np.random.Generator) -> Codes:
    """To screen candidates on, in a random order."""
    return rng.choice(len(frame), min(len(frame), most), replace=False)


def complete_part(values: Floats, *, rows_each: int, spare: int) -> tuple[Floats, Codes]:
    """The rows without a gap, and their columns: the fullest, while enough rows remain to tell."""
    gaps = ~np.isfinite(values)
    fullest = np.argsort(gaps.sum(axis=0), kind="stable")
    complete = (~np.logical_or.accumulate(gaps[:, fullest], axis=1)).sum(axis=0)
    usable = fullest[complete >= rows_each * np.arange(len(fullest)) + spare]
    return values[~gaps[:, usable].any(axis=1)][:, usable], usable


def strays_in(rows: int) -> int:
    """How many may break a rule that is found: typing slips, too few to be shared as a pattern."""
    return min(CROWD - 1, rows // _ROWS_FOR_A_STRAY)


def misses(made: Floats, wanted: Floats, allowed: Floats | float = 0) -> int:
    """The rows in which the two differ by more than is allowed, or only one is missing."""
    agree = (np.abs(made - wanted) <= allowed) | (np.isnan(made) & np.isnan(wanted))
    return int(np.count_nonzero(~agree))


def holds(made: Floats, wanted: Floats, allowed: Floats | float = 0) -> bool:
    """In all rows but the strays, none of which may leave a gap in a column that has none."""
    complete = np.isnan(wanted).any() or not np.isnan(made).any()
    return bool(complete) and misses(made, wanted, allowed) <= strays_in(len(wanted))


def borrowed(values: Floats) -> Floats:
    """Drawn values, in which another row's serves for each blank one."""
    return pd.Series(values).ffill().bfill().to_numpy()


def of_kind(columns: Columns, name: str, kind: type[_Kind]) -> _Kind:
    column = columns.get(name)
    if not isinstance(column, kind):
        raise ValueError("a rule names a column of the wrong kind")
    return column


def quantity(columns: Columns, name: str) -> Quantity:
    return of_kind(columns, name, Quantity)  # type: ignore[type-abstract]


def numeric(columns: Columns, name: str) -> Numeric:
    return of_kind(columns, name, Numeric)  # type: ignore[type-abstract]


def numbers(column: Column, cells: pd.Series) -> Floats:
    """A column's numbers, even where it is modelled as categories, as 0 and 1 are."""
    return column.read(cells) if isinstance(column, Quantity) else column.storage.numbers(cells)


def coded_alike(frame: pd.DataFrame) -> Floats:
    """A line for each column, in which equal cells of any column have one code. Missing is NaN."""
    codes = pd.factorize(frame.to_numpy(object).ravel("F"))[0].reshape(frame.shape[::-1])
    return np.where(codes < 0, np.nan, codes)


def hidden_column(
    target: str,
    role: str,
    values: Floats,
    options: ColumnOptions,
    owners: Codes | None,
    labels: Codes | None = None,
) -> NumberColumn:
    """Numbers that an engine draws for a rule, with the protections of any other column."""
    profile = Profile(pd.Series(values, name=f"{target} ({role})"), options, owners, labels=labels)
    profile = profile.once_for_each(scaled=True)
    profile.hidden = True
    unused = np.zeros(0, np.int64), np.random.default_rng(0)
    column = NumberColumn.learn(profile, f"a {role}", *unused)
    # Rules give it one field, and may have been learned from rows that fill it.
    return column.model_copy(update={"shorter": (), "nullable": options.missing or column.nullable})


def is_numeric(column: Column) -> bool:
    return isinstance(column, ModelledColumn) and column.storage.holds == "numbers"


def settable(column: Column) -> bool:
    """Whether a rule may write the column as plain numbers."""
    return isinstance(column, Quantity) and not column.specials


def is_plain_number(column: Column) -> bool:
    """Settable, and no timestamp."""
    return isinstance(column, Numeric) and settable(column)
