"""The order of periods that have names, such as "Jan-25" and "week 9"."""

import re
from typing import Any

import pandas as pd

from duosynth.tables.io.cells.spellings import MONTHS

_MONTHS = {
    name[:letters].casefold(): number
    for number, name in enumerate(MONTHS, 1)
    for letters in range(3, len(name) + 1)
}


def in_time_order(periods: pd.Index) -> list[str]:
    """Their names, in the order of their dtype if it has one."""
    if isinstance(periods.dtype, pd.CategoricalDtype) and periods.dtype.ordered:
        return list(map(str, periods.sort_values()))
    return sorted(set(map(str, periods)), key=_place)


def _place(name: str) -> list[Any]:
    """Years first, then month names in their order and numbers by value: "Dec 24" < "Jan 25"."""
    words = re.findall(r"\d+|[^\W\d]+", name.casefold())
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    years = [word for word in words if re.fullmatch(r"(19|20)\d\d", word)][:1]
    years = years or [word for word in words if word.isdecimal() and months]
    return [years[-1:], months, [word.zfill(20) for word in words], name]
