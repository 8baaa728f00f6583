"""Rules as a recipe spells them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from duosynth.core.errors import SettingError
from duosynth.tables.io.api import find_column

_OPERATOR = r"<=|>=|->|[<>=+~,]|(?<=\s)-(?=\s)"
_TOKEN = re.compile(rf"(`[^`]+`|{_OPERATOR})")
_FORMS = re.compile(r"n(<=|<|>=|>)n|n~n(,n)*|n~n([+-]n)+|n(,n)?->n|n=n([+-]n)*")
_PARTS = re.compile(r"n(\+n)+<?=n")
_WHOLE = re.compile(r"[1-9]\d{0,8}")


@dataclass(frozen=True)
class Statement:
    """`names` are the columns in the order written, and `operators` what stands between them."""

    text: str
    names: tuple[str, ...]
    operators: tuple[str, ...]
    whole: int | None = None
    """What they add up to, if the rule ends in a number."""

    def refused(self, why: str) -> SettingError:
        return SettingError(f"The rule {self.text!r} cannot be kept: {why}. Change [rules] add.")


def parse_rule(text: str, columns: Collection[str]) -> Statement:
    tokens = _tokens(text)
    between = [bool(re.fullmatch(rf"{_OPERATOR}|-", token)) for token in tokens]
    outline = "".join(t if operator else "n" for t, operator in zip(tokens, between, strict=True))
    whole = None
    if _PARTS.fullmatch(outline) and _WHOLE.fullmatch(tokens[-1]):
        whole = int(tokens.pop())
    elif not _FORMS.fullmatch(outline):
        raise SettingError(
            f"The rule {text!r} is not understood. Write it like 'start <= end', 'city -> country' "
            "or 'total = net + tax - discount', with `backticks` round an unusual name."
        )
    names = tuple(find_column(n.strip("`"), columns, f"the rule {text!r}") for n in tokens[::2])
    if len(set(names)) < len(names):
        raise SettingError(f"The rule {text!r} names a column twice. Name each once.")
    return Statement(text, names, tuple(tokens[1::2]), whole)


def mentions(text: str) -> list[str]:
    """Its names and operators, unchecked."""
    return [token.strip("`") for token in _tokens(text)]


def _tokens(text: str) -> list[str]:
    return [token.strip() for token in _TOKEN.split(text) if token.strip()]


def quoted(name: str) -> str:
    return f"`{name}`" if re.search(_OPERATOR, f" {name} ") or name != name.strip() else name
