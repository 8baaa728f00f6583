"""Months that a table keeps as text: 2025-01, 01/2025 and Jan-25."""

import re
from functools import cache
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd

from duosynth.core.records import Record
from duosynth.tables.io.cells.spellings import FIRST_SHORT_YEAR, MONTHS
from duosynth.tables.kinds.time_numbers import month_number, month_start
from duosynth.tables.matrix import Floats

Style = Literal["01", "1", "Jan", "JAN", "January"]

_NAME = f"(?i:{'|'.join(name[:3] for name in MONTHS)})[a-z]*"
_YEAR = r"(?:19|20)\d\d"
MONTH_TEXT = rf"{_YEAR}([-/M])(?:\d\d?|{_NAME})|\d\d?([-/]){_YEAR}|{_NAME}([- ]?)(?:{_YEAR}|(\d\d))"
_DAYS = {f"{day:02}" for day in range(1, 32)}
_FEWEST_DAYS = 28


class MonthSpelling(Record):
    year_first: bool
    mark: Literal["-", "/", "M", " ", ""]
    month: Style
    short_year: bool

    @classmethod
    def of(cls, distinct: pd.Series) -> Self | None:
        """The one spelling in which all these texts are months."""
        if not (found := re.fullmatch(MONTH_TEXT, distinct.iloc[0])):
            return None
        *marks, short_year = found.groups()
        if short_year and _end_in_days(distinct):
            return None
        mark = next(mark for mark in marks if mark is not None)
        shared = {"year_first": bool(marks[0]), "mark": mark, "short_year": bool(short_year)}
        spellings = (cls.model_validate(shared | {"month": style}) for style in get_args(Style))
        return next((each for each in spellings if distinct.isin(_texts(each)).all()), None)

    @property
    def years(self) -> range:
        first = FIRST_SHORT_YEAR if self.short_year else 1900
        return range(first, first + (100 if self.short_year else 200))

    def seconds(self, cells: pd.Series) -> Floats:
        """Another tool's table may have them padded, or as ISO dates."""
        codes, distinct = pd.factorize(cells)
        texts = distinct.astype("str").str.strip()
        places = _texts(self).get_indexer(texts)
        iso = pd.to_datetime(texts.str[:7], format="%Y-%m", errors="coerce")
        months = np.where(
            places < 0, (iso.year - 1970) * 12 + iso.month - 1, places + self._first_month
        )
        return np.append(month_start(months), np.nan)[codes]

    def texts(self, seconds: Floats) -> pd.Series:
        places = (month_number(seconds) - self._first_month).astype(int)
        texts = _texts(self).to_numpy().take(places, mode="clip")
        return pd.Series(texts, dtype=object).mask(np.isnan(seconds))

    @property
    def _first_month(self) -> int:
        return 12 * (self.years[0] - 1970)


@cache
def _texts(spelling: MonthSpelling) -> pd.Index:
    """Every month that it can spell, in order."""
    months = {
        "01": [f"{number:02}" for number in range(1, 13)],
        "1": [str(number) for number in range(1, 13)],
        "Jan": [name[:3] for name in MONTHS],
        "JAN": [name[:3].upper() for name in MONTHS],
        "January": list(MONTHS),
    }[spelling.month]
    years = [str(year)[2 * spelling.short_year :] for year in spelling.years]
    order = 1 if spelling.year_first else -1
    texts = [spelling.mark.join((year, month)[::order]) for year in years for month in months]
    return pd.Index(texts, dtype=object)


def _end_in_days(distinct: pd.Series) -> bool:
    """Jan-25 may be a day of January."""
    endings = set(distinct.str[-2:])
    return len(endings) >= _FEWEST_DAYS and endings <= _DAYS
