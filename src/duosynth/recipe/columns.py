"""What the user declares about columns, and the rules between them."""

from datetime import date
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BeforeValidator, Field, model_validator

from duosynth.core.records import Record

MAX_DECIMALS = 12

DeclaredKind = Literal["number", "money", "category", "timestamp", "identifier", "key"]
Resolution = Literal[
    "year", "month", "day", "hour", "minute", "second", "millisecond", "microsecond"
]
Content = Literal["code", "name", "email", "phone", "card", "iban", "ip", "address", "text"]

_KINDS_BY_KEY = {
    "min": ("number", "money", "timestamp"),
    "max": ("number", "money", "timestamp"),
    "decimals": ("number", "money"),
    "step": ("number", "money"),
    "categories": ("category",),
    "resolution": ("timestamp",),
    "content": ("identifier", "key"),
}


def _dates_as_text(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value


Bound = Annotated[float | str, BeforeValidator(_dates_as_text)]
Category = Annotated[bool | int | float | str, BeforeValidator(_dates_as_text)]


class ColumnOptions(Record):
    """The recipe's `[columns.NAME]` section."""

    kind: DeclaredKind | None = None
    min: Bound | None = None
    max: Bound | None = None
    decimals: int | None = Field(default=None, ge=0, le=MAX_DECIMALS)
    step: float | None = Field(default=None, ge=10.0**-MAX_DECIMALS)
    categories: tuple[Category, ...] | None = Field(default=None, min_length=1)
    resolution: Resolution | None = None
    content: Content | None = None
    missing: bool | None = None

    def possible_kinds(self) -> set[str] | None:
        """The kinds that these keys leave open, or None if they say nothing of the kind."""
        limits = [set(kinds) for key, kinds in _KINDS_BY_KEY.items() if self._has(key)]
        limits += [{self.kind}] if self.kind else []
        return set.intersection(*limits) if limits else None

    def limits_values(self) -> bool:
        return any(map(self._has, _KINDS_BY_KEY))

    def _has(self, key: str) -> bool:
        return getattr(self, key) is not None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.possible_kinds() == set():
            keys = [key for key in ("kind", *_KINDS_BY_KEY) if self._has(key)]
            raise ValueError(f"no one kind of column takes {' and '.join(keys)} as given")
        return self


class RuleOptions(Record):
    """The recipe's `[rules]` section."""

    discover: bool = True
    add: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


def section_of(name: str) -> str:
    """The heading of a column's section, quoted as a recipe needs it."""
    return tomli_w.dumps({"columns": {name: {}}}).strip()
