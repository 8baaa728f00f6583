"""The level monthly payment that repays a loan, as one of a formula's workings."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.matrix import Floats
from duosynth.tables.rules.base import Cells, Columns, numbers
from duosynth.tables.rules.working import Working

RateUnit = Literal[1200, 12, 100, 1]
Months = Literal[1, 12]
RATE_UNITS: tuple[RateUnit, ...] = (1200, 12, 100, 1)
MONTHS: tuple[Months, ...] = (1, 12)


class Annuity(Working):
    """`a` is the amount, and `b` the rate."""

    form: Literal["annuity"] = "annuity"  # type: ignore[assignment]
    term: str
    rate_unit: RateUnit
    """What divides the rate to give a month's, as a fraction."""
    months: Months
    """In one unit of the term."""

    def __str__(self) -> str:
        return f"the monthly payment on {self.a} at {self.b} over {self.term}"

    def read(self, cells: Cells | pd.DataFrame, columns: Columns) -> dict[str, Floats]:
        term = term_numbers(columns[self.term], cells[self.term])
        return super().read(cells, columns) | {self.term: term}

    def names(self) -> tuple[str, ...]:
        return self.a, self.b, self.term

    def result(self, values: Mapping[str, Floats]) -> Floats:
        return values[self.a] * monthly_share(*self.monthly(values))

    def monthly(self, values: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """The rate and the term."""
        return values[self.b] / self.rate_unit, values[self.term] * self.months


def monthly_share(rate: Floats, months: Floats) -> Floats:
    """Of the amount lent. NaN where there is no such loan."""
    with np.errstate(all="ignore"):
        share = np.where(rate == 0, 1 / months, rate / -np.expm1(-months * np.log1p(rate)))
    return np.where(np.isfinite(share), share, np.nan)


def term_numbers(column: Column, cells: pd.Series) -> Floats:
    """A term is often a label, such as "36 months"."""
    if column.storage.holds != "labels":
        return numbers(column, cells)
    codes, labels = pd.factorize(cells)
    digits = pd.Series(labels, dtype="str").str.extract(r"^[^0-9]*([0-9]{1,3})[^0-9]*$")[0]
    return np.append(digits.astype(float), np.nan)[codes]
