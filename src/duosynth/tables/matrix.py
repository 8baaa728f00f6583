"""The only form in which engines see a table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field as Constraint

from duosynth.core.records import Record

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]
Mask = NDArray[np.bool_]

_RESIDUES_OF_A_VALUE = 50  # on average, at most
MAX_LEVELS = 250
"""Most codes in one field. A column with more categories spreads over several fields."""


class Field(Record):
    """One column of a matrix: category codes if it has `levels`, and otherwise numbers."""

    name: str
    levels: int | None = Constraint(default=None, ge=1, le=MAX_LEVELS)
    """Codes run from 0 to `levels - 1`. A missing category has a code like any other."""
    step: float | None = Constraint(default=None, gt=0)
    """The spacing of the grid that numbers are rounded to afterwards, if there is one."""
    nullable: bool = False
    """Whether a number may be NaN. No value is ever infinite."""


@dataclass(frozen=True)
class Matrix:
    fields: tuple[Field, ...]
    values: Floats
    """One row for each table row, one column for each field."""
    owners: Codes | None = None
    """Where a customer key repeats, a code for the person whom each row belongs to."""
    personal: bool = False
    """Whether the owners are known to be people, and not shops."""
    shared: Mask | None = None
    """The rows of busy owners that keep their share, as a large shop or guests do."""

    def __len__(self) -> int:
        return len(self.values)

    def people(self) -> Codes:
        """Whose row each is. Without a key that repeats, every row is another person's."""
        return np.arange(len(self)) if self.owners is None else self.owners

    def units(self) -> Codes:
        """What to hold out whole: a person, or one of the `shared` rows.

        Held out whole, a large shop would be unknown to every model that is tested on it.
        """
        people = self.people()
        if self.shared is None:
            return people
        return np.where(self.shared, people.max() + 1 + np.arange(len(self)), people)

    def take(self, rows: NDArray[Any]) -> Self:
        owners = None if self.owners is None else self.owners[rows]
        shared = None if self.shared is None else self.shared[rows]
        return type(self)(self.fields, self.values[rows], owners, self.personal, shared)


def unordered_fields(fields: tuple[Field, ...]) -> list[int]:
    """The places of the fields whose codes have no order. Two codes always have one."""
    return [place for place, field in enumerate(fields) if (field.levels or 0) > 2]


def without_last_bits(values: Floats) -> Floats:
    """For comparing: about 12 digits, so that 0.1 + 0.2 equals 0.3. Whole numbers stay apart."""
    fractions, exponents = np.frexp(values)
    rounded = np.ldexp(np.rint(fractions * 2.0**41), exponents - 41)
    return np.where(exponents > 41, values, rounded) + 0.0


def denoised(values: Floats) -> Floats | None:
    """A whole column without its residue. None if it has none, or differs by little else."""
    clean = without_residue(values)
    if np.array_equal(clean, values, equal_nan=True):
        return None
    left, before = (len(np.unique(line[np.isfinite(line)])) for line in (clean, values))
    return clean if left > max(2, before / _RESIDUES_OF_A_VALUE) else None


def without_residue(values: Floats) -> Floats:
    """What larger amounts leave in a short one, as in 1000.01 - 1000 = 0.009999999999990905.

    A residue of zero has few bits, which tells it from a tiny measurement.
    """
    with np.errstate(all="ignore"):
        short, cancelled = values.round(4), np.frexp(values)[0] * 2**12 % 1 == 0
        return np.where((np.abs(values - short) < 1e-7) & (cancelled | (short != 0)), short, values)
