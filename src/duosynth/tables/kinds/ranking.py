"""Of several ways to tell a table's people apart, which is likeliest to be right.

What a key does counts for more than its name. The one that fixes a birth date or an income must be
the person, since counting by any other would let those details through.
"""

import re
from collections.abc import Iterator

import pandas as pd

from duosynth.tables.kinds.naming import suggests, words_of
from duosynth.tables.kinds.traits import codes_of, fixed_by, is_detail

_PERSON = re.compile("cust|client|user|member|person|patient|holder|borrower|applicant|ssn", re.I)
_HOLDING = re.compile("account|acct|card|^cc_?n", re.I)
"""What one person may have several of."""

Person = tuple[str, ...]
"""The columns that tell whose a row is: a key and any that stand in for its blanks, or traits."""


def ranked_people(features: pd.DataFrame, keys: list[str], traits: Person) -> list[Person]:
    if len(keys) + bool(traits) < 2:
        return [traits] if traits else [(key,) for key in keys]
    ties = _Ties(features, keys, traits)
    keys = sorted(keys, key=ties.rank)
    people = [(key, *ties.stand_ins(key, keys)) for key in keys]
    if traits:
        people.insert(sum(map(ties.outranks_traits, keys)), traits)
    return people


class _Ties:
    """Which columns each key fixes."""

    def __init__(self, features: pd.DataFrame, keys: list[str], traits: Person) -> None:
        self._codes, self._anchor = codes_of(features), traits[:1]
        self._fixed = {
            name: set(fixed_by(self._codes[name], self._codes)) - {name}
            for name in (*keys, *self._anchor)
        }
        details = set(traits) or set(filter(is_detail, features))
        known = {key: len(({key} | self._fixed[key]) & details) for key in keys}
        most = len(traits) or max(known.values())
        knowing = {key for key in keys if 2 * known[key] > most and not _anothers(key)}
        self._named = {key for key in keys if _PERSON.search(key) and not _anothers(key)}
        # A customer's key need not fix the details on each of their loans.
        self._theirs = knowing.union(*(self._fixed[key] & self._named for key in knowing))

    def rank(self, key: str) -> tuple[bool, bool, bool, bool, bool, bool, int]:
        named = key in self._named
        holding = bool(_HOLDING.search(key)) and not _anothers(key)
        owned = any(self._is_finer(key, other) for other in self._theirs | self._named)
        return (
            not self.outranks_traits(key),
            key not in self._theirs,
            not (named or holding or key in self._theirs),
            owned,
            not named,
            not holding,
            -len(self._fixed[key]),
        )

    def outranks_traits(self, key: str) -> bool:
        """One of a person's many sessions fixes their traits too, but is not the whole person."""
        whole = not any(self._is_finer(key, anchor) for anchor in self._anchor)
        return key in self._named or (key in self._theirs and whole)

    def stand_ins(self, key: str, keys: list[str]) -> Iterator[str]:
        """Where a customer's key is blank, their card or their birth date still tells who it is."""
        if (self._codes[key] < 0).any():
            others = dict.fromkeys([*self._anchor, *keys])
            yield from (other for other in others if key in self._fixed[other])

    def _is_finer(self, name: str, other: str) -> bool:
        return other in self._fixed[name] and name not in self._fixed[other]


def _anothers(key: str) -> bool:
    return any(suggests(hint, words_of(key)) for hint in ("other party", "other key"))
