"""What numbers, money and timestamps share: a scale, with bounds."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint
from pydantic import model_validator

from duosynth.core.errors import SettingError
from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.kinds.base import ModelledColumn, cannot_be
from duosynth.tables.kinds.cells import Cell, opened
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.matrix import MAX_LEVELS, Codes, Field, Floats, Mask, Matrix
from duosynth.tables.protection import crowd_averages, is_crowd


class Quantity(ModelledColumn):
    """A column of ordered values, which rules read and write as plain numbers."""

    low: float
    high: float
    nullable: bool = False
    specials: tuple[Cell, ...] = Constraint(default=(), max_length=MAX_LEVELS - 1)
    """Common cells that are not on the scale: infinities, words, a date that means "never"."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("the lower bound is above the upper")
        return self

    @property
    @abstractmethod
    def spacing(self) -> float | None:
        """The distance between neighbouring values, if there is one."""

    @abstractmethod
    def snap(self, values: Floats) -> Floats:
        """The nearest values of the column's form, whatever the bounds."""

    def write(self, values: Floats) -> pd.Series:
        return self.storage.from_numbers(values)

    def read(self, cells: pd.Series) -> Floats:
        values = self.storage.numbers(cells)
        return np.where(np.isfinite(values) & (self._special_codes(cells) == 0), values, np.nan)

    def blanks(self, cells: pd.Series) -> Mask:
        """The missing cells, and those that count as such: neither numbers nor special."""
        return np.isnan(self.storage.numbers(cells)) & (self._special_codes(cells) == 0)

    def cell_of(self, number: float | None) -> pd.Series:
        """A number as a user types it, in the column's own form."""
        return self.write(self.storage.numbers(pd.Series([number], dtype=float)))

    def protect(self, values: Floats) -> Floats:
        values = self.snap(values.clip(self.low, self.high)).clip(self.low, self.high)
        return values if self.nullable else np.where(np.isnan(values), self.low, values)

    def past(self, values: Floats, limits: Floats, sign: int, strict: bool) -> Floats:
        """`values`, each moved up (or down, if `sign` is -1) just as far as its limit demands."""

        def short(found: Floats) -> Mask:
            margin = sign * (found.astype(self.storage.float_type) - limits)
            return margin <= 0 if strict else margin < 0

        for neighbour in self._neighbours(limits, sign):
            values = np.where(short(values), neighbour, values)
        return values

    def fields(self) -> tuple[Field, ...]:
        special = Field(name=f"{self.name} (special)", levels=len(self.specials) + 1)
        return (*self._scale_fields(), *([special] if self.specials else []))

    def encode(self, cells: pd.Series, rng: np.random.Generator) -> Floats:
        codes, values = self._special_codes(cells), self.storage.numbers(cells)
        # A special cell's number is ignored, so any will do.
        values = np.where(codes > 0, self.low, values)
        parts = self._split(self.protect(self._drawn_in(values)), rng)
        return np.column_stack([*parts, *([codes] if self.specials else [])])

    def fill_blanks(
        self, encoded: Matrix, cells: pd.Series, labels: Codes | None, rng: np.random.Generator
    ) -> None:
        """Make the blank cells' fields, its own or its rule's, like known ones of their class."""
        if not (blank := self.blanks(cells)).any():
            return
        known, people = ~np.isnan(self.read(cells)), encoded.people()
        labels = np.zeros(len(cells), np.int64) if labels is None else labels
        for label in np.unique(labels[blank]) if is_crowd(people[known]) else ():
            own = labels == label
            models = encoded.take(known & own if is_crowd(people[known & own]) else known)
            encoded.values[blank & own] = _rows_like(models, int(np.sum(blank & own)), rng)

    def decode(self, values: Floats, rng: np.random.Generator) -> pd.Series:
        cells = self.write(self.protect(self._join(values, rng)))
        if not self.specials:
            return cells
        codes = values[:, -1].astype(int)
        specials = pd.Series([None, *map(opened, self.specials)], dtype=object).take(codes)
        return self.storage.restore(cells.astype(object).mask(codes > 0, specials.to_numpy()))

    def possible(self) -> pd.Series:
        ends = np.array([self.low, self.high])
        infinite = [v for v in map(opened, self.specials) if isinstance(v, float)]
        ends = np.array([min([ends[0], *infinite]), max([ends[1], *infinite])])
        return self.comparable(self.write(np.append(ends, np.nan) if self.nullable else ends))

    def allows(self, value: Any) -> bool:
        if pd.isna(value):
            return self.nullable
        if value in list(map(opened, self.specials)):
            return True
        number = self.storage.numbers(pd.Series([value]))
        nearest = self.protect(number)
        return bool(
            np.isclose(nearest, number, rtol=4 * np.finfo(self.storage.float_type).eps, atol=0)[0]
        )

    def comparable(self, cells: pd.Series) -> pd.Series:
        """The cells in a dtype that orders them."""
        inside = "datetime64[us]" if self.storage.months else self.storage.inside
        if inside is None and self.storage.categorical is None:
            return cells
        plain = "float64" if self.storage.holds == "numbers" else inside
        values = self.storage.numbers(cells)
        ordered = Storage(dtype=plain or self.storage.dtype).from_numbers(values)
        return ordered.set_axis(cells.index).rename(cells.name)

    def _special_codes(self, cells: pd.Series) -> Codes:
        if not self.specials:
            return np.zeros(len(cells), np.int64)
        specials = pd.Index(list(map(opened, self.specials)), dtype=object)
        return specials.get_indexer(cells.astype(object)).astype(np.int64) + 1

    def _neighbours(self, values: Floats, sign: int) -> list[Floats]:
        """Values of the column's form near each given one, going in the direction of `sign`."""
        stride = self.spacing or np.abs(values) * 1e-6 + 1e-12
        return [self.snap(values + sign * k * stride) for k in range(3)]

    def _scale_fields(self) -> tuple[Field, ...]:
        return (Field(name=self.name, step=self.spacing, nullable=self.nullable),)

    def _drawn_in(self, values: Floats) -> Floats:
        """Values past the bounds, moved inside them where the kind has a better way than a clip."""
        return values

    def _split(self, values: Floats, rng: np.random.Generator) -> list[Floats]:
        return [values]

    def _join(self, fields: Floats, rng: np.random.Generator) -> Floats:
        return fields[:, 0]


def _rows_like(models: Matrix, rows: int, rng: np.random.Generator) -> Floats:
    """Numbers lie between crowds' averages: copies of one person's would pass for a crowd's."""
    picks, people = rng.integers(0, len(models), rows), models.people()
    made = models.values[picks]
    for field, line, copies in zip(models.fields, models.values.T, made.T, strict=True):
        if field.levels is not None:
            continue
        order = np.argsort(line, kind="stable")
        held = order[: np.count_nonzero(~np.isnan(line))]
        if not is_crowd(people[held]):
            copies[:] = np.nan
            continue
        averages, sizes, _ = crowd_averages(line[held], people[held])
        ranks = np.argsort(order)[picks] + rng.random(rows)
        near = np.interp(ranks, sizes.cumsum() - sizes / 2, averages)
        near = near if field.step is None else np.rint(near / field.step) * field.step
        moved = np.abs(near - copies) > 1e-12 * np.abs(copies)  # a heap keeps its last bits
        copies[moved] = near[moved]
    return made


def declared_bounds(options: ColumnOptions, storage: Storage) -> tuple[float | None, float | None]:
    """The recipe's `min` and `max`, as `Storage.numbers` gives values."""
    low, high = (None if b is None else _bound(b, storage) for b in (options.min, options.max))
    if low is not None and high is not None and low > high:
        raise SettingError(f"min = {options.min} is above max = {options.max}. Swap them.")
    return low, high


def within_declared(
    ends: tuple[float, float], profile: Profile, spacing: float | None
) -> tuple[float, float]:
    """Learned bounds, narrowed to the grid points that the recipe allows."""
    low, high = declared_bounds(profile.options, profile.storage)
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    if spacing is not None:
        low, high = (
            np.ceil(low / spacing - 1e-9) * spacing,
            np.floor(high / spacing + 1e-9) * spacing,
        )
    if low > ends[1] or high < ends[0] or low > high:
        raise cannot_be("bounded", profile, "its values lie outside min and max")
    return float(max(ends[0], low)), float(min(ends[1], high))


def _is_in_digits(bound: float | str, storage: Storage) -> bool:
    """Spelled as the column's own times are. TOML can write 0930 only in quotes."""
    if storage.time_unit is None or not isinstance(bound, str):
        return storage.time_unit is not None
    ordinal = storage.time_unit == "yyyyddd" and len(bound) == len("yyyyddd")
    return bound.isdecimal() and (ordinal or storage.holds == "durations")


def _bound(bound: float | str, storage: Storage) -> float:
    dated = storage.holds == "timestamps"
    try:
        if _is_in_digits(bound, storage) and np.isfinite(float(bound)):
            return float(storage.numbers(pd.Series([float(bound)]))[0])
        if dated and isinstance(bound, str):
            return float(storage.numbers(pd.Series([pd.Timestamp(bound)]))[0])
        if not dated and np.isfinite(float(bound)):
            return float(bound)
    except ValueError:
        pass
    wanted = "a date such as 2025-01-31" if dated else "a number"
    raise SettingError(f"The bound {bound!r} in the recipe's [columns] must be {wanted}.")
