"""Of several ways to tell a table's people apart, which is likeliest to be right.

Names come first, because an article has a gender too, and a listing an age. What a key fixes
decides among those whose names say as much.
"""

import re
from collections.abc import Iterator
from enum import IntEnum, auto

import pandas as pd

from duosynth.tables.kinds.naming import suggests, words_of
from duosynth.tables.kinds.traits import codes_of, find_traits, fixed_by, is_detail, is_personal

FEWEST_PEOPLE = 100
"""A key with fewer values stands for places or things, and counting by it would hide too much."""

_PERSON = re.compile("cust|client|user|member|person|patient|holder|borrower|applicant|ssn", re.I)
_HOLDING = re.compile("account|acct|card|^cc_?n", re.I)
"""What one person may have several of."""

Person = tuple[str, ...]
"""The columns that tell whose a row is: a key and any that stand in for its blanks, or traits."""


class _Claim(IntEnum):
    """Why a key might be the person's, strongest first."""

    NAMED = auto()
    HOLDING_WITH_DETAILS = auto()
    FIXES_TRAITS = auto()
    HOLDING = auto()
    FIXES_A_DETAIL = auto()
    NONE = auto()


def ranked_people(features: pd.DataFrame, keys: list[str], traits: Person) -> list[Person]:
    if len(keys) + bool(traits) < 2:
        return [traits] if traits else [(key,) for key in keys]
    ties = _Ties(features, keys, traits)
    people = [(key, *ties.stand_ins(key)) for key in ties.ranked]
    if traits:
        people.insert(sum(claim <= _Claim.FIXES_TRAITS for claim in ties.claims.values()), traits)
    return people


def chosen_person(features: pd.DataFrame, key: str, keys: list[str]) -> Person:
    """A key, and what stands in for its blanks."""
    if not features[key].hasnans:
        return (key,)
    ties = _Ties(features, list(dict.fromkeys([key, *keys])), find_traits(features))
    return key, *ties.stand_ins(key)


class _Ties:
    """Which columns each key fixes."""

    def __init__(self, features: pd.DataFrame, keys: list[str], traits: Person) -> None:
        self._codes, self._traits, self._anchor = codes_of(features), set(traits), traits[:1]
        self._fixed = {
            name: set(fixed_by(self._codes[name], self._codes)) - {name}
            for name in (*keys, *self._anchor)
        }
        self.claims = {key: self._claim(key) for key in keys}
        self.ranked = sorted(keys, key=self._rank)

    def stand_ins(self, key: str) -> Iterator[str]:
        """Where a customer's key is blank, their card or their birth date still tells who it is."""
        filled = self._codes[key] >= 0
        for other in () if filled.all() else dict.fromkeys([*self._anchor, *self.ranked]):
            personal = self.claims.get(other, _Claim.NONE) < _Claim.NONE
            for_guests = personal and not (filled & (self._codes[other] >= 0)).any()
            if key in self._fixed[other] or for_guests:
                yield other

    def _claim(self, key: str) -> _Claim:
        fixed = self._fixed[key]
        if any(suggests(hint, words_of(key)) for hint in ("other party", "other key")):
            return _Claim.NONE
        if _PERSON.search(key):
            return _Claim.NAMED
        holding = _HOLDING.search(key)
        if holding and any(map(is_personal, fixed)):
            return _Claim.HOLDING_WITH_DETAILS
        # One of a person's many sessions fixes their traits too, but is not the whole person.
        whole = not any(self._is_finer(key, anchor) for anchor in self._anchor)
        if whole and 2 * len({key, *fixed} & self._traits) > len(self._traits):
            return _Claim.FIXES_TRAITS
        if holding:
            return _Claim.HOLDING
        # An employer's key fixes the employer's name, and nobody's details.
        telling = not is_detail(key) and any(map(is_detail, fixed))
        return _Claim.FIXES_A_DETAIL if telling else _Claim.NONE

    def _rank(self, key: str) -> tuple[_Claim, bool, bool, int]:
        claim, fixed = self.claims[key], self._fixed[key]
        owned = claim < _Claim.NONE and any(
            self._is_finer(key, other) and self._codes[other].max() + 1 >= FEWEST_PEOPLE
            for other in self.claims
            if self.claims[other] == claim
        )
        return claim, owned, claim < _Claim.NONE and not any(map(is_personal, fixed)), -len(fixed)

    def _is_finer(self, name: str, other: str) -> bool:
        return other in self._fixed[name] and name not in self._fixed[other]
