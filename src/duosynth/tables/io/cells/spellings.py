"""How a column's values were written. A spelling describes a whole column, never one cell."""

from typing import Annotated, Literal

from pydantic import Field

from duosynth.core.records import Record
from duosynth.recipe.reading import DateOrder, DecimalMark

SPACE = "[ \u00a0\u202f]"
GROUP_MARKS = ",.' ’\u00a0\u202f"
CURRENCY = r"[$€£¥₹₩₽₺₪₦₱₫฿₴]|(?:US|[RAC])\$|USD|EUR|GBP|CHF|Rs\.|zł|Kč"
PREFIX = f"(?:(?:{CURRENCY}){SPACE}?)?"
SYMBOL = f"{SPACE}?(?:%|{CURRENCY})"
LEDGER_SIDE = r" ?(?:[CD][Rr]\.?|\([CD][Rr]\))"
SUFFIX = f"(?:{SYMBOL}|{LEDGER_SIDE}|{SPACE}[A-Za-z]{{1,10}})?"
MAX_DECIMALS = 40
FIRST_SHORT_YEAR = 1969
"""Two-digit years fall in the century that starts here, as in POSIX."""
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class NumberSpelling(Record):
    kind: Literal["number"] = "number"
    decimals: int = Field(default=0, ge=0, le=MAX_DECIMALS)
    """Zeros are added up to this many decimals: 1 for `200.0`, 2 for `12.50`."""
    width: int = Field(default=0, ge=0, le=MAX_DECIMALS)
    """Zeros are put in front up to this many characters, as in `0000012.50`."""
    decimal: DecimalMark = "."
    thousands: str = Field(default="", pattern=f"^[{GROUP_MARKS}]?$")
    lakhs: bool = False
    """Whether digits above the thousands go in pairs, as in `12,34,567`."""
    prefix: str = Field(default="", pattern=f"^{PREFIX}$")
    suffix: str = Field(default="", pattern=f"^{SUFFIX}$")
    negative_suffix: str = Field(default="", pattern=f"^(?:{LEDGER_SIDE})?$")
    """What takes the place of both the suffix and the sign, as `DR` does beside `CR`."""
    negative: Literal["-x", "(x)", "x-", "$-x", "$(x)"] = "-x"
    """The last two have their sign after the prefix."""
    exponent: Literal["", "e", "E"] = ""
    infinity: str = Field(default="inf", pattern="^(?i:inf|infinity)$")

    @property
    def unadorned(self) -> bool:
        marks = self.width or self.thousands or self.prefix or self.suffix or self.negative_suffix
        return not marks and self.decimal == "." and self.negative == "-x"


class BooleanSpelling(Record):
    kind: Literal["boolean"] = "boolean"
    case: Literal["lower", "title", "upper"] = "title"


class Calendar(Record):
    order: DateOrder = "ymd"
    first_mark: str = Field(default="-", pattern="^[-/. ]?$")
    second_mark: str = Field(default="-", pattern="^(?:[-/. ]?|, )$")
    padded: bool = True
    short_year: bool = False
    month: Literal["1", "Jan", "JAN", "January"] = "1"
    weekday: bool = False
    """Whether it starts like `Mon, `."""


class Clock(Record):
    mark: Literal[":", "."] = ":"
    padded: bool = True
    seconds: bool = True
    decimals: int = Field(default=0, ge=0, le=9)
    half: str = Field(default="", pattern="^(?: ?(?:AM|am))?$")
    zone: str = Field(default="", pattern=r"^(?: ?(?:Z|UTC|GMT|\+00|\+0000|\+00:00))?$")
    """How an offset of zero would be written."""


class MomentSpelling(Record):
    """A date, a time of day, or both."""

    kind: Literal["moment"] = "moment"
    calendar: Calendar | None = None
    joint: Literal[" ", "T", ":", ", ", "-"] = " "
    clock: Clock | None = None


class DurationSpelling(Record):
    """A length of time, as `3 days`, `0 days 00:08:03` or ISO's `P0DT0H8M3S`."""

    kind: Literal["duration"] = "duration"
    style: Literal["days", "clock", "iso"]
    decimals: int = Field(default=0, ge=0, le=9)
    """Of the seconds. In ISO's form each cell has as many as it needs, in threes."""


Spelling = Annotated[
    NumberSpelling | BooleanSpelling | MomentSpelling | DurationSpelling,
    Field(discriminator="kind"),
]
