"""Missing numbers as flag fields, for engines whose maths has no place for NaN."""

import numpy as np

from duosynth.tables.matrix import Field, Floats, Mask, Matrix
from duosynth.tables.protection import CROWD, people_in


def flag_fields(fields: tuple[Field, ...]) -> tuple[Field, ...]:
    """The same fields with none nullable, followed by a flag for each one that was."""
    filled = [field.model_copy(update={"nullable": False}) for field in fields]
    flags = [Field(name=f"{fields[i].name} is missing", levels=2) for i in _nullable(fields)]
    return (*filled, *flags)


def to_flags(table: Matrix, rng: np.random.Generator) -> Floats:
    nullable = _nullable(table.fields)
    if not nullable:
        return table.values
    missing = np.isnan(table.values[:, nullable])
    # Copied into every gap, the values of a few people would pass for a crowd's.
    scarce = [gaps.any() and people_in(~gaps, table.owners) < CROWD for gaps in missing.T]
    missing[:, scarce] = True
    values = np.hstack([table.values, missing])
    for index, gaps in zip(nullable, missing.T, strict=True):
        # Draws from the known values leave the column's distribution as it was.
        known = values[~gaps, index]
        values[gaps, index] = rng.choice(known, gaps.sum()) if len(known) else 0.0
    return values


def from_flags(values: Floats, fields: tuple[Field, ...]) -> Floats:
    restored = values[:, : len(fields)]
    for index, flags in zip(_nullable(fields), values[:, len(fields) :].T, strict=True):
        restored[flags == 1, index] = np.nan
    return restored


def filled_cells(values: Floats, fields: tuple[Field, ...]) -> Mask:
    """A line for each column of `to_flags`' result: where it put copies of known values."""
    filled = np.zeros(values.shape[::-1], bool)
    filled[_nullable(fields)] = values[:, len(fields) :].T == 1
    return filled & ~filled.all(axis=1, keepdims=True)


def _nullable(fields: tuple[Field, ...]) -> list[int]:
    return [index for index, field in enumerate(fields) if field.nullable]
