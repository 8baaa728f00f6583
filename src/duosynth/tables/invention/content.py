"""Recognise personal data by what it looks like."""

import re
from collections.abc import Callable
from functools import cache

import pandas as pd

from duosynth.recipe.columns import Content
from duosynth.tables.invention.checks import iban_digits, luhn_digit
from duosynth.tables.protection import FREQUENT

_SAMPLE = 200
_LONGEST = 300
_OCTET = r"(25[0-5]|2[0-4]\d|1?\d?\d)"
IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_NAME_PART = r"[^\W\d_]+(['’.-][^\W\d_]*)*"
_WORD = re.compile(r"[^\W\d_]{3,}")
_QUOTES = re.compile(r"""^(?:b?'|=?")|['"]$""")


def _matching(pattern: str) -> Callable[[str], object]:
    return lambda text: re.fullmatch(pattern, text)


def _is_card(text: str) -> bool:
    return (
        bool(re.fullmatch(r"([0-9][ -]?){11,18}[0-9]", text)) and luhn_digit(text[:-1]) == text[-1]
    )


def _is_iban(text: str) -> bool:
    shaped = re.fullmatch(r"[A-Z]{2}\d\d( ?[A-Z0-9]){11,30}", text)
    return bool(shaped) and iban_digits(text) == text[2:4]


_IPV6 = r"([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[0-9a-f:]{4,}::[0-9a-f:]*"
_PHONES = (
    r"\+\d[\d ()./-]{7,}",
    r"(\d+-)?\(?\d{3}\)?[ .-]?\d{3}[ .-]\d{4}",
    r"0\d{2,4}[ -][\d -]{6,10}",
)
_CODES = (
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",  # UUID
    r"(?=.*[a-f])[0-9a-f]{16,}",  # hash
    r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}",  # hardware address
    r"\d{3}-\d\d-\d{4}",  # social security number
    r"([\dx*]{4}[ -]){3}\d{4}",  # a card that is masked, or fails its check
    r"[a-z]{2}\d\d[a-z]{0,4}\d{10,26}",  # an IBAN that fails its check
)
_STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|apt|suite"
_NUMBERED_PLACE = _matching(r"(?s)(?=.*\d)(?=.* ).*[^\W\d]{4}.*")
_TESTS: tuple[tuple[Content, Callable[[str], object]], ...] = (
    ("email", _matching(r"[^@\s]+@[^@\s]+\.[^@\s.]+")),
    ("ip", _matching(f"(?i){IPV4}(/32)?|{_IPV6}")),
    ("iban", _is_iban),
    ("card", _is_card),
    ("phone", _matching(rf"({'|'.join(_PHONES)})(x\d+)?")),
    ("code", _matching(f"(?i){'|'.join(_CODES)}")),
    ("address", _matching(rf"(?is)\d+\w?,? [a-z].*(\b({_STREETS})\b.*|, [a-z]{{2}} \d{{5}})")),
)


def recognise(distinct: pd.Series, *, personal: bool, postal: bool, varied: bool) -> Content | None:
    """What most of the values are.

    `personal` and `postal` say that the column is named as people's names or addresses are, and
    `varied` that many of its values are rare.
    """
    sample = [_bare(text) for text in distinct.iloc[:: len(distinct) // _SAMPLE + 1]]
    if not sample:
        return None
    for content, test in _TESTS:
        if _share(sample[:20], test) > 0.2 and _share(sample, test) >= 0.6:
            # One number in ten passes a card's check by chance.
            return content if content != "card" or len(sample) >= 4 else None
    if postal and len(sample) > FREQUENT and _share(sample, _NUMBERED_PLACE) >= 0.6:
        return "address"
    if _are_names(sample, personal=personal):
        return "name"
    # A long phrase that many rows share is a category's description, unless there are very many.
    words = 4 if varied else 6 if len(distinct) > _SAMPLE // 2 else _LONGEST
    return "text" if _share(sample, lambda text: len(text.split()) >= words) >= 0.5 else None


def _bare(text: str) -> str:
    """Without an export's quotes, and with single spaces."""
    return " ".join(_QUOTES.sub("", text.strip()[:_LONGEST]).split())


@cache
def first_names() -> tuple[str, ...]:
    from faker.providers.person.en_US import Provider

    return tuple(sorted(Provider.first_names))


@cache
def _known(part: str) -> frozenset[str]:
    """`first_names` or `last_names`."""
    from importlib import import_module

    locales = {"en_US", "en_GB", "en_IN", "es_ES", "fr_FR", "de_DE", "pt_BR"}
    locales -= {"en_GB"} if part == "last_names" else set()
    providers = (import_module(f"faker.providers.person.{locale}").Provider for locale in locales)
    return frozenset(name.casefold() for people in providers for name in getattr(people, part))


def count_full_names(texts: pd.Series, *, fewest: int = FREQUENT) -> int:
    """Those that are a common first name and a common surname, with an initial or without.

    None counts unless the `fewest` have that shape.
    """
    pairs = texts.str.casefold().str.extract(r"^(\w{3,}) (?:\w\.? )?(\w{3,})$").dropna()
    if len(pairs) < fewest:  # most columns, which are spared the loading of the lists
        return 0
    return int((pairs[0].isin(_known("first_names")) & pairs[1].isin(_known("last_names"))).sum())


def _are_names(sample: list[str], *, personal: bool) -> bool:
    sample = [re.sub(", ?", ", ", text) for text in sample] if personal else sample
    spaced = _share(sample, lambda text: " " in text) > 0.8
    # A card spells its holder SMITH/JOHN.
    sample = [text.replace("/", " ", 1) if text.isupper() else text for text in sample]
    if _share(sample, _matching(rf"{_NAME_PART}(,? {_NAME_PART}){{0,4}}")) < 0.8:
        # Beside a number or the like, as in `Ann Lee (1053)`, only the words can show a name.
        full = personal and _share(sample, lambda text: len(_WORD.findall(text)) > 1) > 0.8
        return full and len(sample) > FREQUENT and _known_share(sample) >= 0.6
    if personal and len(sample) > FREQUENT:
        return True
    if len(sample) < (2 if personal else 5 if spaced else 50) or len(set(map(len, sample))) == 1:
        return False
    if not personal and _share(sample, lambda text: text[:1].isupper() or spaced) < 0.8:
        return False
    return _known_share(sample) >= (0.45 if personal else 0.6)


def _known_share(sample: list[str]) -> float:
    """Of a value's words, the usual share that are common first names or surnames."""
    known = _known("first_names") | _known("last_names")
    words = [_WORD.findall(text.casefold()) for text in sample]
    return sum(len(known.intersection(w)) / max(len(w), 1) for w in words) / len(sample)


def _share(sample: list[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(text)) for text in sample) / len(sample)
