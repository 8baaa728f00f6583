"""A number that often follows from two others: a new balance, a line's total, a share of a limit.

The engine draws the number as usual, and also which working, if any, each row follows. So the
exceptions, which are often what marks a fraud, keep their share and their ties to other columns.
"""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field as Constraint

from duosynth.core.records import Record
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Field, Floats
from duosynth.tables.rules.base import Cells, Columns, Rule, numbers, quantity
from duosynth.tables.rules.syntax import quoted

Mask = NDArray[np.bool_]
Form = Literal["a + b", "a - b", "a * b", "a / b", "a * b / 100", "100 * a / b"]

MAX_WORKINGS = 4
FORMS: dict[Form, Callable[[Floats, Floats], Floats]] = {
    "a + b": np.add,
    "a - b": np.subtract,
    "a * b": np.multiply,
    "a / b": np.divide,
    "a * b / 100": lambda a, b: a * b / 100,
    "100 * a / b": lambda a, b: 100 * a / b,
}


class Working(Record):
    form: Form
    a: str
    b: str

    def __str__(self) -> str:
        names = {"a": self.a, "b": self.b}
        return " ".join(names.get(word, word) for word in self.form.split())

    def result(self, values: Mapping[str, Floats]) -> Floats:
        return worked_out(self.form, values[self.a], values[self.b])

    def gives(self, target: Quantity, values: Mapping[str, Floats]) -> Mask:
        """The rows in which this working gives the target."""
        wanted = values[target.name]
        return np.abs(self.result(values) - wanted) <= leeway(target, wanted)


class Formula(Rule):
    rule: Literal["formula"] = "formula"
    workings: tuple[Working, ...] = Constraint(min_length=1, max_length=MAX_WORKINGS)

    @property
    def always(self) -> bool:
        return False

    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.workings for name in (each.a, each.b)))

    def __str__(self) -> str:
        return f"{quoted(self.target)} ~ {', '.join(map(quoted, self.sources()))}"

    def meaning(self) -> str:
        workings = ", or ".join(map(str, self.workings))
        return f"{self.target} is computed as {workings}, about as often as in real rows"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        working = Field(name=f"{self.target} (working)", levels=len(self.workings) + 1)
        return (*quantity(columns, self.target).fields(), working)

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        column = quantity(columns, self.target)
        values = {n: numbers(columns[n], frame[n]) for n in (self.target, *self.sources())}
        given = [working.gives(column, values) for working in self.workings]
        followed = np.select(given, range(1, len(given) + 1))
        return np.column_stack([column.encode(frame[self.target], rng), followed])

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = quantity(columns, self.target)
        values = {name: numbers(columns[name], cells[name]) for name in self.sources()}
        followed = [own[:, -1] == code for code in range(1, len(self.workings) + 1)]
        results = np.select(followed, [each.result(values) for each in self.workings], np.nan)
        drawn = column.read(column.decode(own[:, :-1], rng))
        worked = np.isfinite(results) & ~np.isnan(drawn)
        cells[self.target] = column.write(column.protect(np.where(worked, results, drawn)))


def worked_out(form: Form, a: Floats, b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return FORMS[form](a, b)


def leeway(column: Quantity, values: Floats) -> Floats:
    """How far rounding may have moved these values. Cents that were rounded apart miss by one."""
    spacing = column.spacing or 0
    return (spacing if spacing < 1 else spacing / 2) * (1 + 1e-6) + np.abs(values) * 3e-7
