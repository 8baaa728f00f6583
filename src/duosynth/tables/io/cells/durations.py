"""Read lengths of time, as pandas writes them."""

import pandas as pd
import pyarrow as pa

from duosynth.tables.io.cells.spellings import DurationSpelling
from duosynth.tables.io.cells.words import Reading, Words, all_match, lengths, matches, places_of

_CLOCKED = r"-?\d+ days \+?(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,9})?"
_WHOLE_DAYS = r"-?\d+ days"
_ISO = r"P-?\d+DT(?:1?\d|2[0-3])H[1-5]?\dM[1-5]?\d(?:\.\d{1,9})?S"
DURATION = f"{_CLOCKED}|{_ISO}"
"""Only the full forms: `30 days` and `P1D` are more often labels."""


def read_durations(words: Words, *, expected: bool, whole_days: bool) -> list[Reading]:
    """`whole_days` admits a column of only `3 days`. If `expected`, any text with a unit does."""
    spelling = _spelling(words.text, whole_days=whole_days or expected)
    if spelling is None and (not expected or matches(words.text, r"[-\d.]+").any()):
        return []
    values = pd.to_timedelta(words.text.to_pandas(), errors="coerce")
    if values.isna().any():
        return []
    return [Reading(values if values.dt.nanoseconds.any() else values.dt.as_unit("us"), spelling)]


def _spelling(text: pa.Array, *, whole_days: bool) -> DurationSpelling | None:
    if not all_match(text, f"{DURATION}|{_WHOLE_DAYS}"):
        return None
    if all_match(text, _ISO):
        return DurationSpelling(style="iso")
    if matches(text, _ISO).any():
        return None
    if all_match(text, _WHOLE_DAYS):
        return DurationSpelling(style="days") if whole_days else None
    # Some may still lack the clock: pandas leaves it out of a batch that has only whole days.
    point = places_of(text, ".")
    decimals = (lengths(text) - point - 1)[point >= 0].max(initial=0)
    return DurationSpelling(style="clock", decimals=int(decimals))
