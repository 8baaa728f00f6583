"""A number that often follows from two others: a new balance, a line's total, a share of a limit.

The engine draws the number as usual, and also which working, if any, each row follows. So the
exceptions, which are often what marks a fraud, keep their share and their ties to other columns.
"""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.core.records import Record
from duosynth.tables.conditions import Mask
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Field, Floats
from duosynth.tables.rules.base import Cells, Columns, Rule, numbers, quantity
from duosynth.tables.rules.syntax import quoted

Form = Literal["a + b", "a - b", "a * b", "a / b", "a * b / 100", "100 * a / b"]

MAX_WORKINGS = 4
_SINGLE_PRECISION = 1e-6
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
    blur: float = Constraint(default=0, ge=0)
    """How far rounding may have moved `a`, where it is the ratio of the target to `b`."""

    def __str__(self) -> str:
        names = {"a": self.a, "b": self.b}
        return " ".join(names.get(word, word) for word in self.form.split())

    def result(self, values: Mapping[str, Floats]) -> Floats:
        return worked_out(self.form, values[self.a], values[self.b])

    def drawn(self, values: Mapping[str, Floats], rng: np.random.Generator) -> Floats:
        """Anywhere that rounds to the same ratio, but none of `b` and all of it stay exact."""
        result, a, b = self.result(values), values[self.a], values[self.b]
        blurred = worked_out(self.form, a + rng.uniform(-self.blur, self.blur, len(a)), b)
        return np.where((result == 0) | (result == b), result, blurred)

    def gives(self, target: Quantity, values: Mapping[str, Floats]) -> Mask:
        """The rows in which this working gives the target."""
        wanted, b = values[target.name], values[self.b]
        blurred = np.abs(worked_out(self.form, np.array(self.blur), b)) if self.blur else 0
        return np.abs(self.result(values) - wanted) <= leeway(target, wanted) + blurred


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
        results = np.select(followed, [each.drawn(values, rng) for each in self.workings], np.nan)
        drawn = column.read(column.decode(own[:, :-1], rng))
        if column.low == 0:  # an account is emptied; any other bound would gather a false heap
            results = results.clip(0)
        worked = (results >= column.low) & (results <= column.high) & ~np.isnan(drawn)
        cells[self.target] = column.write(column.protect(np.where(worked, results, drawn)))


def worked_out(form: Form, a: Floats, b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return FORMS[form](a, b)


def leeway(column: Quantity, values: Floats) -> Floats:
    """How far rounding may have moved these values. Cents that were rounded apart miss by one."""
    if column.spacing is None:
        return np.abs(values) * _SINGLE_PRECISION
    steps = (1 if column.spacing < 1 else 0.5) + _SINGLE_PRECISION
    return steps * column.spacing + np.abs(values) * 4 * np.finfo(column.storage.float_type).eps
