"""Of several ways to tell a table's people apart, which is likeliest to be right.

Names come first, because an article has a gender too, and a listing an age. What a key fixes
decides among those whose names say as much.
"""

import re
from collections.abc import Iterator
from enum import IntEnum, auto

import numpy as np
import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.tables.io.names import folded
from duosynth.tables.kinds.naming import ends_in_code, suggests, words_of
from duosynth.tables.kinds.traits import codes_of, find_traits, fixed_by, is_detail
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

FEWEST_PEOPLE = 100
"""A key with fewer values stands for places or things, and counting by it would hide too much."""

_PERSON = re.compile("cust|client|user|member|person|patient|holder|borrower|applicant|ssn", re.I)
_HOLDING = re.compile("account|acct|card|^cc_?n", re.I)
"""What one person may have several of."""
_PART_OF_A_NAME = "(first|last|given|sur).?name"
_SHARED = re.compile(rf"(agent|browser|branch|segment|{_PART_OF_A_NAME})(.?id)?$")
"""What many people have in common."""
_ASIDES = ("middleman", "other key")
_NOT_THE_PERSON = (*_ASIDES, "other party", "impersonal", "place", "home", "label")
_BUSIEST_GUEST = 5  # times the rows of the busiest known person
_FEW_REPEATS = 0.02  # of the values

Person = tuple[str, ...]
"""The columns that tell whose a row is: a key and any that stand in for its blanks, or traits."""


class _Claim(IntEnum):
    """Why a key might be the person's, strongest first."""

    NAMED = auto()
    """Like a person, an account or a card."""
    FIXES_TRAITS = auto()
    FEW_USERS = auto()
    FIXES_A_DETAIL = auto()
    HARDLY_REPEATS = auto()
    """Named so, but as a `client_ref` for each row is, beside people who do have many rows."""
    ANOTHERS_HOLDING = auto()
    NONE = auto()
    DOUBTFUL = auto()


def ranked_people(
    features: pd.DataFrame, keys: list[str], traits: Person, recipe: Recipe
) -> list[Person]:
    namesakes = [key for key in keys if re.search(_PART_OF_A_NAME, key, re.I)]
    if namesakes and _has_a_row_for_each_person(features):
        keys = [key for key in keys if key not in namesakes]
    if len(keys) + bool(traits) < 2:
        return [traits] if traits else [(key,) for key in keys]
    ties = _Ties(features, keys, traits, recipe)
    people = [(key, *ties.stand_ins(key)) for key in ties.ranked]
    if traits:
        people.insert(sum(claim <= _Claim.FIXES_TRAITS for claim in ties.claims.values()), traits)
    return people


def chosen_person(features: pd.DataFrame, key: str, keys: list[str], recipe: Recipe) -> Person:
    """A key, and what stands in for its blanks."""
    if not features[key].hasnans:
        return (key,)
    ties = _Ties(features, list(dict.fromkeys([key, *keys])), find_traits(features), recipe)
    return key, *ties.stand_ins(key)


def is_somebody(key: str, fixed: tuple[str, ...]) -> bool:
    """Whether its name, or that of a column that it fixes, shows a person rather than a shop."""
    if suggests("other party", words_of(key)):
        return False
    return _names_a_person(key) or bool(_HOLDING.search(key)) or any(map(is_detail, (key, *fixed)))


class _Ties:
    """Which columns each key fixes."""

    def __init__(
        self, features: pd.DataFrame, keys: list[str], traits: Person, recipe: Recipe
    ) -> None:
        self._declared = {folded(name) for name, said in recipe.columns.items() if said.kind}
        self._codes, self._traits, self._anchor = codes_of(features), set(traits), traits[:1]
        self._fixed = {
            name: set(fixed_by(self._codes[name], self._codes)) - {name}
            for name in (*keys, *self._anchor)
        }
        self.claims = {key: self._claim(key) for key in keys}
        self.claims |= dict.fromkeys(self._repeated_by_accident(), _Claim.HARDLY_REPEATS)
        self.ranked = ranked = sorted(keys, key=self._rank)
        if owner := next((key for key in ranked if self._owns(key, ranked[0])), None):
            self.ranked = [owner, *(key for key in ranked if key != owner)]

    def stand_ins(self, key: str) -> Iterator[str]:
        """Where a customer's key is blank, their card or their birth date still tells who it is."""
        for other in dict.fromkeys([*self._anchor, *self.ranked]):
            apart = not ((self._codes[key] >= 0) & (self._codes[other] >= 0)).any()
            for_guests = apart and self.claims.get(other) == _Claim.NAMED
            if (key in self._fixed[other] or for_guests) and self._parts_guests(key, other):
                yield other

    def _parts_guests(self, key: str, other: str) -> bool:
        """One account that all walk-in customers share would make them one person."""
        known, line = self._codes[key], self._codes[other]
        rows = np.bincount(line[(known < 0) & (line >= 0)], minlength=1)
        busiest = np.bincount(known[known >= 0], minlength=1).max()
        shared = rows > min(rows.sum() / 2, _BUSIEST_GUEST * busiest)
        return bool(rows[shared].sum() < rows.sum() / 2)

    def _claim(self, key: str) -> _Claim:
        if suggests("other party", words_of(key)):
            return _Claim.NONE
        if self._is_doubtful_code(key) or (_entered_the_row(key) and not self._fixes_traits(key)):
            return _Claim.DOUBTFUL
        if _names_a_person(key) or (_HOLDING.search(key) and not _is_far_end(key)):
            return _Claim.FEW_USERS if self._serves_the_people(key) else _Claim.NAMED
        # One of a person's many sessions fixes their traits too, but is not the whole person.
        if self._fixes_traits(key) and not any(self._is_finer(key, a) for a in self._anchor):
            return _Claim.FIXES_TRAITS
        if _is_aside(key):
            return _Claim.ANOTHERS_HOLDING if _HOLDING.search(key) else _Claim.NONE
        # An employer's key fixes the employer's name, and nobody's details.
        telling = not is_detail(key) and any(map(is_detail, self._fixed[key]))
        return _Claim.FIXES_A_DETAIL if telling and self._has_many(key) else _Claim.NONE

    def _repeated_by_accident(self) -> list[str]:
        """A few duplicated rows make a key of any identifier, though it ties no one's rows."""
        likely = [key for key, claim in self.claims.items() if claim <= _Claim.FIXES_A_DETAIL]
        lone = [key for key in likely if _hardly_repeats(self._codes[key])]
        rivals = self._traits or any(self._has_many(key) for key in likely if key not in lone)
        return lone if rivals else []

    def _is_doubtful_code(self, key: str) -> bool:
        """A user's code is often a clerk's, and a few customer codes are often segments."""
        if not ends_in_code(key) or folded(key) in self._declared or self._fixes_traits(key):
            return False
        return suggests("clerk", words_of(key)) or not self._has_many(key)

    def _serves_the_people(self, key: str) -> bool:
        """A few users, beside people whose traits they do not fix, are clerks."""
        few_users = suggests("clerk", words_of(key)) and not self._has_many(key)
        return few_users and bool(self._traits) and not self._fixes_traits(key)

    def _rank(self, key: str) -> tuple[int, ...]:
        claim = self.claims[key]
        few = claim == _Claim.NAMED and not self._has_many(key)
        doubts = self._is_owned(key), few, not self._fixes_traits(key), _is_aside(key)
        return claim, *doubts, -len(self._fixed[key])

    def _is_owned(self, key: str) -> bool:
        """As a card is by its customer, and a session by its user or policy."""
        peers = [other for other, claim in self.claims.items() if claim == self.claims[key]]
        if self.claims[key] == _Claim.NAMED:
            peers = list(filter(_names_a_person, peers))
            if key not in peers:
                return not self._fixed[key].isdisjoint(peers)
        owners = filter(self._has_many, peers) if self.claims[key] < _Claim.NONE else ()
        return any(self._is_finer(key, owner) for owner in owners)

    def _owns(self, owner: str, key: str) -> bool:
        """As a subscriber does a `client_ip`, or a customer an invoice, under any names.

        Counted by the finer key, the owner's own values would pass for many people's.
        """
        unlikely = any(suggests(hint, words_of(owner)) for hint in _NOT_THE_PERSON)
        if unlikely or not (self._has_many(owner) and self._is_finer(key, owner)):
            return False
        if "ip" in words_of(key):
            return True
        nameless = self.claims[key] == _Claim.NONE and not suggests("somebody", words_of(key))
        return nameless and any(map(self._has_many, self._fixed[owner] - set(self._fixed)))

    def _has_many(self, key: str) -> bool:
        return bool(self._codes[key].max() + 1 >= FEWEST_PEOPLE)

    def _fixes_traits(self, key: str) -> bool:
        return 2 * len({key, *self._fixed[key]} & self._traits) > len(self._traits)

    def _is_finer(self, name: str, other: str) -> bool:
        return other in self._fixed[name] and name not in self._fixed[other]


def _hardly_repeats(codes: Codes) -> bool:
    rows = np.bincount(codes[codes >= 0], minlength=1)
    return bool(rows.max() < CROWD and (rows > 1).mean() < _FEW_REPEATS)


def _names_a_person(key: str) -> bool:
    """A broker's client is one. A salesperson is not, nor is a customer's branch."""
    if _SHARED.search(name := key.lower()):
        return False
    for word in words_of(key):
        if suggests("middleman", [word]):
            name = name.replace(word, " ")
    return bool(_PERSON.search(name))


def _has_a_row_for_each_person(features: pd.DataFrame) -> bool:
    """By an `ssn` or a `customer_id` that never repeats, but not by a `user_session_id`."""

    def identifies(words: list[str]) -> bool:
        whose = all(suggests("somebody", [word]) for word in words[:-1])
        return whose and (words[-1:] == ["ssn"] or (len(words) > 1 and suggests("id", words[-1:])))

    ids = (cells for name, cells in features.items() if identifies(words_of(name)))
    return any(cells.is_unique for cells in ids)


def _entered_the_row(key: str) -> bool:
    """As `created_by_username` and `agent_username` did."""
    words = words_of(key)
    return words[-2:] == ["user", "name"] and ("by" in words or _is_aside(key))


def _is_far_end(key: str) -> bool:
    """Money goes to another's account, but a bill goes to the customer's own."""
    words = words_of(key)
    return suggests("far end", words) and not suggests("buying", words)


def _is_aside(key: str) -> bool:
    return any(suggests(hint, words_of(key)) for hint in _ASIDES)
