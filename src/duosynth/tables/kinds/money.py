"""Amounts of money: numbers in whole cents, of which many are zero or round."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field as Constraint
from pydantic import model_validator

from duosynth.tables.kinds.base import Verdict
from duosynth.tables.kinds.grid import MAX_VALUES, at_place, find_grid, nearest_place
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
_LARGEST = 1e13  # beyond it, a float holds no cents
_FAVOURED = 0.1
"""The share of a class from which an ending is kept, however few rows have it overall."""
_PRICED = 0.02
"""The share of rows at frequent prices from which those are worth a field."""


class MoneyColumn(Numeric):
    kind: Literal["money"] = "money"
    prices: tuple[float, ...] = Constraint(default=(), max_length=MAX_VALUES)
    """Frequent amounts, rising. Zero is often one."""
    endings: tuple[Ending, ...] = Constraint(default=(), max_length=len(_ENDINGS))
    """Endings that are far commoner than chance among the other amounts."""
    weights: tuple[Annotated[int, Constraint(ge=1, le=2**40)], ...] = (1,)
    """Those other amounts' rows: with no such ending, and then with each."""

    @model_validator(mode="after")
    def _known_endings(self) -> Self:
        if len(self.weights) != len(self.endings) + 1 or not set(self.endings) <= set(_ENDINGS):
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
        if _are_round_sums(*profile.spread):
            return Verdict(True, "its numbers are whole cents, and many are round sums")
        if _class_endings(profile):
            return Verdict(True, "its numbers are whole cents, and one class favours round ones")
        return Verdict(False, "neither its name nor its endings suggest prices")

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        plain = super().learn(profile, reason, labels, rng)
        if plain.values or plain.spacing is None or plain.spacing < 0.01:
            return plain
        distinct, counts = profile.spread
        commonest = np.argsort(-counts, kind="stable")[:MAX_VALUES]
        priced = np.isin(np.arange(len(counts)), commonest) & (counts >= FREQUENT)
        found = {
            *_common_endings(distinct, counts, round(plain.spacing * 100)),
            *_class_endings(profile),
        }
        endings = tuple(ending for ending in _ENDINGS if ending in found)
        if not endings and counts[priced].sum() < _PRICED * counts.sum():
            return plain
        codes = _ending_codes(distinct[~priced], endings)
        weights = np.bincount(codes, counts[~priced], len(endings) + 1).clip(1).astype(int)
        facts = {
            "prices": tuple(np.unique(plain.protect(distinct[priced])).tolist()),
            "endings": endings,
            "weights": tuple(weights.tolist()),
        }
        return plain.model_copy(update=facts)

    @property
    def ended_share(self) -> float:
        """Of the amounts that are no frequent price, those with one of the `endings`."""
        return sum(self.weights[1:]) / max(sum(self.weights), 1)

    @property
    def _styles(self) -> int:
        """Levels of the second field: no ending, each ending, and last a frequent price."""
        return len(self.weights) + bool(self.prices)

    def _scale_fields(self) -> tuple[Field, ...]:
        style = Field(name=f"{self.name} (ending)", levels=self._styles)
        return (*super()._scale_fields(), *([style] if self._styles > 1 else []))

    def _split(self, values: Floats, rng: np.random.Generator) -> list[Floats]:
        if self._styles == 1:
            return [values]
        codes = _ending_codes(values, self.endings)
        return [values, np.where(np.isin(values, self.prices), len(self.weights), codes) * 1.0]

    def _join(self, fields: Floats, rng: np.random.Generator) -> Floats:
        if self._styles == 1:
            return fields[:, 0]
        values, styles = self.snap(fields[:, 0]), fields[:, 1].astype(np.int64)
        exact, meant = np.isin(values, self.prices), styles == len(self.weights)
        # Some engines draw the prices themselves. Only what they fall short by is made up.
        if (missed := meant & ~exact).any():
            pulled = missed & (rng.random(len(values)) < (meant.sum() - exact.sum()) / missed.sum())
            nearest = at_place(self.prices, nearest_place(self.prices, values))
            values, exact = np.where(pulled, nearest, values), exact | pulled
        shares = np.divide(self.weights, sum(self.weights))
        styles[meant] = rng.choice(len(shares), meant.sum(), p=shares)
        return np.where(exact, values, self._ended(values, styles))

    def _ended(self, values: Floats, styles: Codes) -> Floats:
        modulus, cents = np.array([(1, 0), *self.endings])[styles].T
        size = np.abs(values) * 100
        place = (size - cents) / modulus
        nearest = np.rint(place)
        near, far = (
            np.array([nearest, nearest + np.sign(place - nearest)]) * modulus + cents
        ) / 100
        # Rounder endings have their own share, which a whole amount that lands on ten would swell.
        near_fits, far_fits = (_ending_codes(end, self.endings) == styles for end in (near, far))
        ended = np.where(far_fits & ~near_fits & (styles > 0), far, near) * np.sign(values)
        # An ending that does not suit the amount's size is the engine's slip, and is ignored.
        suits = (size > modulus / 2) & (ended >= self.low) & (ended <= self.high)
        return np.where(suits, ended, values)


def _ending_codes(values: Floats, endings: tuple[Ending, ...]) -> Codes:
    """One more than the index of each value's first ending, or 0."""
    cents = np.rint(np.abs(values) * 100)
    codes = np.zeros(len(values), np.int64)
    for code, (modulus, rest) in reversed(list(enumerate(endings, start=1))):
        codes[cents % modulus == rest] = code
    return codes


def _common_endings(distinct: Floats, counts: Codes, grid_cents: int) -> tuple[Ending, ...]:
    """Endings in excess among the amounts that are too rare for an engine to keep one by one."""
    rare = counts < FREQUENT
    cents, rows = np.rint(np.abs(distinct[rare]) * 100), counts[rare]
    free = np.ones(len(cents), bool)
    found = []
    for modulus, rest in _ENDINGS:
        matches = free & (cents % modulus == rest)
        by_chance = rows[free & (cents >= modulus / 2)].sum() * grid_cents / modulus
        if rows[matches].sum() >= max(FREQUENT, 3 * by_chance, 0.005 * counts.sum()):
            found.append((modulus, rest))
            free &= ~matches
    return tuple(found)


def _are_round_sums(distinct: Floats, counts: Codes) -> bool:
    """Whether many are whole, and those favour tens or the like, as measurements do not."""
    whole = distinct % 1 == 0
    many = counts[whole].sum() >= _FAVOURED * counts.sum()
    return bool(many and _common_endings(distinct[whole], counts[whole], 100))


def _class_endings(profile: Profile) -> list[Ending]:
    """Endings that one class favours, as frauds may round sums."""
    distinct, counts = profile.spread
    sizes = np.abs(profile.numbers)
    cents = np.rint(np.where(sizes < _LARGEST, sizes, 0) * 100).astype(np.int64)
    free, found = (cents > 0) & ~np.isin(profile.numbers, distinct[counts >= FREQUENT]), []
    for modulus, rest in _ENDINGS:
        matches = free & (cents % modulus == rest)
        if profile.sets_a_class_apart(matches, share=_FAVOURED):
            found.append((modulus, rest))
            free &= ~matches
    return found
