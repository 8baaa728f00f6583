"""Numbers, on the grid and within the range that many real rows support."""

from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.recipe.columns import MAX_DECIMALS
from duosynth.tables.kinds.base import Verdict, cannot_be
from duosynth.tables.kinds.cells import stored
from duosynth.tables.kinds.grid import (
    MAX_VALUES,
    at_place,
    decimals_of,
    find_grid,
    nearest_place,
    needed_decimals,
    shorter_decimals,
    value_set,
)
from duosynth.tables.kinds.key_names import names_codes
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.quantity import Quantity, declared_bounds, within_declared
from duosynth.tables.kinds.storage import through_singles
from duosynth.tables.matrix import MAX_LEVELS, Codes, Field, Floats
from duosynth.tables.protection import CROWD, safe_range

_FINE_STEP = 0.001  # on a coarser grid, such as eighths, short numbers are common by chance


class Numeric(Quantity):
    """What plain numbers and money share."""

    decimals: int | None = Constraint(default=None, ge=0, le=MAX_DECIMALS)
    step: float | None = Constraint(default=None, ge=10.0**-MAX_DECIMALS)
    """A grid coarser than the decimals, such as 1000."""
    values: tuple[float, ...] = Constraint(default=(), max_length=MAX_VALUES)
    """The only numbers that the column takes, rising, if it keeps to a set."""

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        storage, options = profile.storage, profile.options
        if storage.holds == "labels" and pd.api.types.is_string_dtype(profile.cells.dtype):
            storage = storage.model_copy(update={"inside": "Float64"})
        distinct, counts = profile.spread
        if storage.holds not in ("numbers", "durations") or counts.sum() < CROWD:
            raise cannot_be("a number", profile, f"fewer than {CROWD} of its cells are numbers")
        decimals, step = _grid(profile)
        spacing = step or (None if decimals is None else 10.0**-decimals)
        values = _listed_values(profile, spacing)
        ends = (values[0], values[-1]) if values else safe_range(distinct, counts, spacing)
        low, high = within_declared(ends, profile, spacing)
        if decimals is not None and not values:
            low, high = round(low, decimals) + 0.0, round(high, decimals) + 0.0
        if storage.integral:  # the largest 64-bit integers round up, out of their type
            high = min(high, float(np.nextafter(2.0 ** (63 + (high > 2.0**63)), 0)))
            low = min(low, high)
        if storage.widened and (values or _is_typed_in_doubles(profile)):
            storage = storage.model_copy(update={"widened": False})
        off_scale = profile.cells[~np.isfinite(profile.numbers)].value_counts()
        common = off_scale.index[off_scale >= CROWD][: MAX_LEVELS - 1]
        junk = ~profile.cells[np.isnan(profile.numbers)].isin(common)
        return cls(
            name=profile.name,
            storage=storage,
            reason=reason,
            low=low,
            high=high,
            decimals=decimals,
            step=step,
            values=tuple(v for v in values if low <= v <= high),
            nullable=bool(junk.any()) and options.missing is not False,
            specials=tuple(map(stored, common)),
        )

    @property
    def spacing(self) -> float | None:
        return self.step or (None if self.decimals is None else 10.0**-self.decimals)

    def snap(self, values: Floats) -> Floats:
        if self.values:
            return at_place(self.values, nearest_place(self.values, values))
        if self.step is not None:
            values = np.rint(values / self.step) * self.step
        return values if self.decimals is None else values.round(self.decimals) + 0.0

    def write(self, values: Floats) -> pd.Series:
        return self.storage.from_numbers(values, self.decimals)

    def _neighbours(self, values: Floats, sign: int) -> list[Floats]:
        if not self.values:
            return super()._neighbours(values, sign)
        places = nearest_place(self.values, values)
        listed = [at_place(self.values, places + sign * k) for k in range(2)]
        return listed + self.model_copy(update={"values": ()})._neighbours(values, sign)


class NumberColumn(Numeric):
    kind: Literal["number"] = "number"
    shorter: tuple[Annotated[int, Constraint(ge=0, le=MAX_DECIMALS)], ...] = Constraint(
        default=(), max_length=MAX_DECIMALS
    )
    """Fewer decimals that many rows keep to, rising. A second field says which a row has."""

    @classmethod
    def judge(cls, profile: Profile) -> Verdict:
        storage = profile.storage
        if storage.holds not in ("numbers", "durations"):
            return Verdict(False, "its values are labels")
        if storage.categorical:
            return Verdict(False, "its type is categorical")
        counts = profile.spread[1]
        if counts.sum() < CROWD or (profile.distinct <= 2 and counts.max() >= CROWD):
            return Verdict(False, "it holds only two values")
        labelled = profile.named("label", slice(-2, -1)) and profile.named("id", slice(-1, None))
        if profile.whole and (labelled or names_codes(profile)):
            return Verdict(False, "its name says that its numbers are codes")
        if profile.whole and np.abs(profile.spread[0]).max() > 2**53 and profile.rare_share < 0.5:
            return Verdict(False, "its integers are too long to be measurements")
        if storage.holds == "durations":
            return Verdict(True, "every value is a duration or a time of day")
        if profile.spread[1].sum() < profile.known:
            return Verdict(True, "its values are numbers, with some infinities or words")
        return Verdict(True, f"every value is a {'whole ' if profile.whole else ''}number")

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        plain = super().learn(profile, reason, labels, rng)
        if plain.values or (plain.step or 0) > _FINE_STEP or plain.storage.holds != "numbers":
            return plain
        distinct, counts = profile.spread
        float_type = plain.storage.float_type
        shorter = shorter_decimals(plain.snap(distinct), counts, plain.decimals, float_type)
        return plain.model_copy(update={"shorter": shorter})

    def decimals_field(self) -> Field:
        return Field(name=f"{self.name} (decimals)", levels=len(self.shorter) + 1)

    def decimals_codes(self, values: Floats) -> Floats:
        return needed_decimals(values, self.shorter, self.storage.float_type).astype(float)

    def _scale_fields(self) -> tuple[Field, ...]:
        return (*super()._scale_fields(), *([self.decimals_field()] if self.shorter else []))

    def _split(self, values: Floats, rng: np.random.Generator) -> list[Floats]:
        return [values, self.decimals_codes(values)] if self.shorter else [values]

    def _join(self, fields: Floats, rng: np.random.Generator) -> Floats:
        values = fields[:, 0]
        for code, decimals in enumerate(self.shorter):
            # Rounding a small number to zero would be the engine's slip.
            short = values.round(decimals)
            values = np.where((fields[:, 1] == code) & (short != 0), short, values)
        return values


def _listed_values(profile: Profile, spacing: float | None) -> tuple[float, ...]:
    options, (distinct, counts) = profile.options, profile.spread
    if options.step or options.decimals is not None:
        return ()
    values = value_set(distinct, counts, spacing)
    # Beside a heap of zeros, a few dozen amounts are all that the column has to say.
    sparse = values == (0,) and not profile.hidden and counts[distinct != 0].sum() >= 2 * CROWD
    return () if sparse or profile.leaves_out_a_class(values) else values


def _is_typed_in_doubles(profile: Profile) -> bool:
    """Whether the recipe declares a grid or a bound that singles would miss."""
    options, bounds = profile.options, declared_bounds(profile.options, profile.storage)
    missed = any(bound and through_singles(np.array(bound)) != bound for bound in bounds)
    return missed or options.decimals is not None or options.step is not None


def _grid(profile: Profile) -> tuple[int | None, float | None]:
    options, integral = profile.options, profile.storage.integral
    if integral and (options.step or 1) % 1:
        raise cannot_be("fractional", profile, "it holds integers")
    if options.step is not None:
        return max(
            decimals_of(options.step), 0 if integral else options.decimals or 0
        ), options.step
    if options.decimals is not None and not integral:
        return options.decimals, None
    return find_grid(*profile.spread, profile.storage.float_type)
