"""Invented personal data. Each value holds a made-up word or address that no real one does."""

import re
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.core.records import Record
from duosynth.tables.invention.content import IPV4, first_names
from duosynth.tables.invention.pattern import Pattern
from duosynth.tables.invention.serials import Serials, scrambled
from duosynth.tables.matrix import Codes

Style = Literal["word", "name", "surname first", "email", "address", "link", "text"]

_CONSONANTS, _VOWELS = "bdfghklmnprstv", "aeiou"
_WORD = (*(_CONSONANTS, _VOWELS) * 4, "lmnrst")
_DOMAINS = ("example.com", "example.org", "example.net")
_STREETS = ("Street", "Road", "Avenue", "Lane")
_RESERVED_START, _RESERVED_SIZE = 240 << 24, 15 << 24


class Words(Record):
    form: Literal["words"] = "words"
    style: Style
    word: Pattern
    case: Literal["upper", "lower"] | None = None
    length: int = Field(default=1, ge=1, le=200)
    """The typical number of words in a text."""

    @classmethod
    def learn(cls, real: pd.Series, style: Style, rng: np.random.Generator) -> Self:
        shape = re.compile("(?<![a-z])" + "".join(f"[{slot}]" for slot in _WORD) + "(?![a-z])")
        taken = pd.Series(sorted(set(shape.findall(" ".join(real.tolist()).lower()))), dtype="str")
        word = Pattern.avoiding(_WORD, taken, 1, rng)
        assert word is not None  # no table holds most of 144 million words
        sample = real.iloc[:: len(real) // 500 + 1]
        upper, lower = sample.str.isupper().mean() > 0.8, sample.str.islower().mean() > 0.8
        return cls(
            style=style,
            word=word,
            case="upper" if upper else "lower" if lower else None,
            length=min(int(sample.str.count(" ").median()) + 1, 200) if style == "text" else 1,
        )

    def render(self, index: Codes, seed: int) -> list[str]:
        words = [word.capitalize() for word in self.word.render(index, seed)]
        texts = words if self.style == "word" else self._around(words, index, seed)
        return texts if self.case is None else [getattr(text, self.case)() for text in texts]

    def _around(self, words: list[str], index: Codes, seed: int) -> list[str]:
        pairs = list(zip(words, scrambled(index, seed, 2**40).tolist(), strict=True))
        if self.style == "address":
            return [f"{n % 199 + 1} {word} {_STREETS[n % len(_STREETS)]}" for word, n in pairs]
        if self.style == "link":
            return [f"https://example.com/{word.lower()}" for word in words]
        if self.style == "text":
            return self._sentences(words, index, seed)
        names = first_names()
        people = [(names[n % len(names)], word, _DOMAINS[n // 1000 % 3]) for word, n in pairs]
        if self.style == "email":
            return [f"{first}.{last}@{domain}".lower() for first, last, domain in people]
        if self.style == "surname first":
            return [f"{last}, {first}" for first, last, _ in people]
        return [f"{first} {last}" for first, last, _ in people]

    def _sentences(self, words: list[str], index: Codes, seed: int) -> list[str]:
        from faker.providers.lorem.la import Provider

        filler = np.array(Provider.word_list, object)
        picks = [scrambled(index, seed + at, len(filler)) for at in range(self.length * 3 // 2 + 1)]
        counts = self.length // 2 + scrambled(index, seed - 1, self.length)
        rows = zip(words, filler[np.column_stack(picks)], counts, strict=True)
        return [" ".join([word, *rest[:count]]) + "." for word, rest, count in rows]


class Addresses(Record):
    """IPv4 addresses from the reserved block 240.0.0.0/4, which belong to nobody."""

    form: Literal["ipv4"] = "ipv4"
    serials: Serials

    @classmethod
    def learn(cls, real: pd.Series, rng: np.random.Generator) -> Self | None:
        dotted = real[real.str.fullmatch(IPV4)]
        if len(dotted) < len(real) / 2:
            return None
        reserved = dotted[dotted.str.match(r"2[45]\d\.")]
        numbers = [int.from_bytes(bytes(map(int, text.split(".")))) for text in reserved]
        taken = np.array(numbers, np.int64) - _RESERVED_START
        serials = Serials.avoiding(taken, _RESERVED_SIZE, len(real), rng)
        return None if serials is None else cls(serials=serials)

    def render(self, index: Codes, seed: int) -> list[str]:
        numbers, laps = self.serials.pick(index, seed)
        octets = (numbers + _RESERVED_START).astype(">u4").view(np.uint8).reshape(-1, 4)
        rows = zip(octets.tolist(), laps, strict=True)
        return [".".join(map(str, row)) + (f"~{lap}" if lap else "") for row, lap in rows]
