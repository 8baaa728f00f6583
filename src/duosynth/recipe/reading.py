"""How to read a table."""

import io
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from duosynth.core.records import Record

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


def _separator(given: str) -> str:
    character = _SEPARATOR_NAMES.get(given.casefold(), given)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError("give one character, such as ';', or the word 'tab'")
    return character


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise ValueError("give a text encoding, such as utf-8, cp1252 or utf-16") from None
    return name


Separator = Annotated[str, AfterValidator(_separator)]
Encoding = Annotated[str, AfterValidator(_encoding)]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


class ReadOptions(Record):
    """The recipe's `[read]` section. What is left unset is worked out from the table."""

    separator: Separator | None = None
    encoding: Encoding = "utf-8"
    header: bool | None = None
    skip_rows: int | None = Field(default=None, ge=0)
    sheet: str | int | None = None
    table: str | None = None
    query: str | None = None

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()

    max_class_rows: int | None = Field(default=None, ge=100)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.table is not None and self.query is not None:
            raise ValueError("give a table or a query, not both")
        return self
