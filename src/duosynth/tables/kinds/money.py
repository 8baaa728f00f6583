"""Amounts of money: numbers in whole cents, of which many are zero or round."""

from typing import Literal, Self

import numpy as np
from pydantic import Field as Constraint
from pydantic import model_validator

from duosynth.tables.kinds.base import Verdict
from duosynth.tables.kinds.grid import find_grid
from duosynth.tables.kinds.number import NumberColumn, Numeric
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.matrix import Codes, Field, Floats
from duosynth.tables.protection import FREQUENT

Ending = tuple[int, int]
"""A price's remainder after division by a modulus, both in cents: (100, 99) is x.99."""

_ENDINGS = (
    *((modulus, 0) for modulus in (100_000, 10_000, 5_000, 2_000, 1_000, 500, 100)),
    *((100, cents) for cents in (99, 95, 50, 90, 49)),
)
_ZERO = (0, 0)
_MAX_PRICES = 200
_HEAVY = 0.02


class MoneyColumn(Numeric):
    kind: Literal["money"] = "money"
    endings: tuple[Ending, ...] = ()
    """Endings far commoner than chance. A second field says which one a row has, if any."""
    prices: tuple[float, ...] = Constraint(default=(), max_length=_MAX_PRICES)
    """Frequent amounts that stand, whatever the ending, when an engine draws them exactly."""

    @model_validator(mode="after")
    def _known_endings(self) -> Self:
        if len(self.endings) > len(_ENDINGS) + 1 or not set(self.endings) <= {_ZERO, *_ENDINGS}:
            raise ValueError("unknown price endings")
        return self

    @classmethod
    def judge(cls, profile: Profile) -> Verdict:
        if profile.storage.holds != "numbers" or not NumberColumn.judge(profile).accepted:
            return Verdict(False, "its values are not amounts")
        if profile.whole or find_grid(*profile.spread, profile.storage.float_type)[0] != 2:
            return Verdict(False, "its numbers are not in cents")
        if profile.named("money"):
            return Verdict(True, "its numbers are whole cents, and its name suggests an amount")
        if any(cents in (99, 95) for _, cents in _common_endings(*profile.spread, 1)):
            return Verdict(True, "its numbers are whole cents, and many end as prices do")
        return Verdict(False, "neither its name nor its endings suggest prices")

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        plain = super().learn(profile, reason, labels, rng)
        if plain.values or plain.spacing is None or plain.spacing < 0.01:
            return plain
        distinct, counts = profile.spread
        endings = _common_endings(distinct, counts, round(plain.spacing * 100))
        if not endings:
            return plain
        heavy = (counts >= _HEAVY * counts.sum()) | (_ending_codes(distinct, endings) == 0)
        kept = np.flatnonzero(heavy & (counts >= FREQUENT))
        prices = plain.snap(distinct[kept[np.argsort(-counts[kept], kind="stable")][:_MAX_PRICES]])
        return plain.model_copy(update={"endings": endings, "prices": tuple(prices.tolist())})

    def _scale_fields(self) -> tuple[Field, ...]:
        ending = Field(name=f"{self.name} (ending)", levels=len(self.endings) + 1)
        return (*super()._scale_fields(), *([ending] if self.endings else []))

    def _split(self, values: Floats, rng: np.random.Generator) -> list[Floats]:
        if not self.endings:
            return [values]
        return [values, _ending_codes(values, self.endings).astype(float)]

    def _join(self, fields: Floats, rng: np.random.Generator) -> Floats:
        values = fields[:, 0]
        if not self.endings:
            return values
        table = np.array([(1, 0), *self.endings])
        drawn, has = fields[:, 1].astype(int), _ending_codes(values, self.endings)
        # An amount that was drawn round, but with another ending, is first moved off that point.
        slack = np.where((has > 0) & (has != drawn), table[has, 0], 0)
        size = np.abs(values) * 100
        size += np.minimum(slack, size / 5) * rng.uniform(-0.5, 0.5, len(size))
        modulus, cents = table[drawn].T
        whole = np.rint((size - cents) / modulus.clip(1))
        amounts = (whole * modulus + cents) / 100 * np.sign(values)
        # An ending that does not suit the amount's size is the engine's slip, and is ignored.
        suits = (size > modulus / 2) & (amounts >= self.low) & (amounts <= self.high)
        return np.where(suits & ~np.isin(values, self.prices), amounts, values)


def _ending_codes(values: Floats, endings: tuple[Ending, ...]) -> Codes:
    """One more than the index of each value's first ending, or 0."""
    cents = np.rint(np.abs(values) * 100)
    matches = [(cents % m == rest) & (cents > 0) if m else cents == 0 for m, rest in endings]
    return np.select(matches, np.arange(len(endings)) + 1, 0).astype(np.int64)


def _common_endings(distinct: Floats, counts: Codes, grid_cents: int) -> tuple[Ending, ...]:
    """Endings in excess among the amounts that are too rare for an engine to keep one by one."""
    rare = counts < FREQUENT
    cents, rows = np.rint(np.abs(distinct[rare]) * 100), counts[rare]
    free = np.ones(len(cents), bool)
    zeros = counts[distinct == 0].sum()
    found = [_ZERO] if zeros >= max(FREQUENT, 0.05 * counts.sum()) else []
    for modulus, rest in _ENDINGS:
        matches = free & (cents % modulus == rest)
        by_chance = rows[free & (cents >= modulus / 2)].sum() * grid_cents / modulus
        if rows[matches].sum() >= max(FREQUENT, 3 * by_chance, 0.005 * counts.sum()):
            found.append((modulus, rest))
            free &= ~matches
    return tuple(found)
