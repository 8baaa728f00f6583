"""What looks like a date, in many more spellings than can be read."""

from duosynth.tables.io.cells.moments import MOMENT
from duosynth.tables.io.cells.spellings import MONTHS, SPACE, WEEKDAYS

_YEAR = r"(?:19|20|00)\d\d"
_DAY = r"[0-3]?\d(?:st|nd|rd|th|\.)?"
_MONTH = rf"(?i:{'|'.join(name[:3] for name in MONTHS)})[A-Za-z]{{0,6}}\.?"
_WEEKDAY = rf"(?:(?i:{'|'.join(WEEKDAYS)})[A-Za-z]{{0,6}}\.?,? +)?"
_IN_DIGITS = r"\d{4}-\d\d-\d\d"
_DATE = "|".join(
    (
        r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",
        rf"{_DAY}[-/ ]?(?:of )?{_MONTH}[-/, ]*\d\d(?:\d\d)?",
        rf"{_MONTH}[-/ ]+{_DAY}[-/, ]+\d\d(?:\d\d)?",
        rf"{_YEAR}[-/ ]?{_MONTH}[-/ ]?\d\d?",
        rf"{_DAY} (?:de )?[A-Za-zÀ-ž]{{3,10}}\.? (?:de )?{_YEAR}",
        rf"{_YEAR}[年년] ?\d\d?[月월] ?\d\d?[日일]",
    )
)
_HOUR, _SIXTY, _FRACTION = r"(?:[01]?\d|2[0-4])", r"[0-5]\d", r"(?:[.,:]\d+)?"
_CLOCK = rf"{_HOUR}(?:[:h]{_SIXTY}(?::{_SIXTY})?|\.{_SIXTY}\.{_SIXTY}){_FRACTION}"
_OFFSET = r"[+-]\d\d?(?::?\d\d)?"
_PLACE = r"[A-Za-z]+/[\w/+-]+"
_ZONE = rf"(?: ?(?:Z|UTC|[A-Z]{{1,3}}T|MES?Z|MSK|{_OFFSET}|\[?{_PLACE}\]?|\([\w ]+ Time\))){{0,3}}"
_TIME = rf"{_CLOCK}(?:{SPACE}?(?i:[ap]\.?m\.?|uhr))?{_ZONE}"
_JOINT = "(?:[T:_]|,? +(?:at |à |um |- )?)"
_SHAPES = (
    MOMENT,
    rf"{_WEEKDAY}(?:{_DATE})(?:{_JOINT}{_TIME})?",
    rf"{_TIME},? +{_WEEKDAY}(?:{_DATE})",
    rf"{_WEEKDAY}{_MONTH} +{_DAY},? {_TIME}(?: {_YEAR})?",  # Java, C and syslog
    rf"{_IN_DIGITS}(?:-{_TIME}|Z|[+-]\d\d:\d\d)",
    rf"{_YEAR}[01]\d[0-3]\dT[0-2]\d{_SIXTY}{_SIXTY}{_FRACTION}{_ZONE}",
    rf"{_YEAR}\d{{10}}(?:\.\d+)?\[[-+\d.]+(?::\w+)?\]",  # OFX
    rf"{_HOUR}h{_SIXTY}",
)
LIKE_A_DATE = rf"\s*\[?(?:{'|'.join(_SHAPES)})\]?\s*"
"""The whole cell, so that free text which mentions a date is not one."""
NO_CODE = rf"(?:.*\D)?{_YEAR}(?:\D.*|\d{{4}}T.*|\d{{10}}\D.*)?|.*\d[ :T]{_CLOCK}.*|{_CLOCK}"
"""A full year or a time of day, which tells a date from a code or a version of its shape."""
