"""One piece of arithmetic on two columns, and the rows in which it gives a third."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.core.records import Record
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.rules.base import Cells, Columns, numbers

Form = Literal["a + b", "a - b", "a * b", "a / b", "a * b / 100", "100 * a / b"]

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

    @property
    def is_a_product(self) -> bool:
        return self.form in ("a * b", "a * b / 100") and not self.blur

    def names(self) -> tuple[str, ...]:
        return self.a, self.b

    def read(self, cells: Cells | pd.DataFrame, columns: Columns) -> dict[str, Floats]:
        return {name: numbers(columns[name], cells[name]) for name in (self.a, self.b)}

    def result(self, values: Mapping[str, Floats]) -> Floats:
        return worked_out(self.form, values[self.a], values[self.b])

    def drawn(self, values: Mapping[str, Floats], rng: np.random.Generator) -> Floats:
        """Anywhere that rounds to the same ratio, but none of `b` and all of it stay exact."""
        result = self.result(values)
        return result + self._blurs(result, values[self.b]) * rng.uniform(-1, 1, len(result))

    def gives(self, target: Quantity, values: Mapping[str, Floats]) -> Mask:
        """The rows in which this working gives the target."""
        wanted, result = values[target.name], self.result(values)
        allowed = leeway(target, wanted) + self._blurs(result, values[self.b])
        return np.abs(result - wanted) <= allowed

    def is_plain(self, wanted: Floats, values: Mapping[str, Floats]) -> Mask:
        """Where a number is nothing, or just one of the sources."""
        return (wanted == 0) | (wanted == values[self.a]) | (wanted == values[self.b])

    def _blurs(self, result: Floats, b: Floats) -> Floats | float:
        if not self.blur:
            return 0.0
        blurs = np.abs(worked_out(self.form, np.array(self.blur), b))
        return np.where((result == 0) | (result == b), 0, blurs)


class Copy(Working):
    """`a` and `b` name the same column."""

    form: Literal["a"] = "a"  # type: ignore[assignment]

    def result(self, values: Mapping[str, Floats]) -> Floats:
        return values[self.a]


class Tariff(Working):
    """A share of one column, which `a` and `b` both name, plus a fixed sum."""

    form: Literal["tariff"] = "tariff"  # type: ignore[assignment]
    factor: float
    shift: float

    def __str__(self) -> str:
        fixed = f" {'-' if self.shift < 0 else '+'} {abs(self.shift):g}" if self.shift else ""
        return f"{100 * self.factor:.4g}% of {self.a}{fixed}"

    def result(self, values: Mapping[str, Floats]) -> Floats:
        return self.factor * values[self.a] + self.shift


def worked_out(form: Form, a: Floats, b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return FORMS[form](a, b)


def leeway(column: Quantity, values: Floats, *, apart: bool = True) -> Floats:
    """How far rounding may have moved these values. Cents that were rounded `apart` miss by one."""
    if column.spacing is None:
        return np.abs(values) * _SINGLE_PRECISION
    steps = (1 if apart and column.spacing < 1 else 0.5) + _SINGLE_PRECISION
    return steps * column.spacing + np.abs(values) * 4 * np.finfo(column.storage.float_type).eps
