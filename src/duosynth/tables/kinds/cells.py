"""Single values as JSON, for categories of any type."""

import json
import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pandas as pd

from duosynth.core.records import Record


class Boxed(Record):
    """A value that JSON has no type for."""

    type: Literal["float", "timestamp", "duration", "date", "time", "decimal", "interval", "period"]
    text: str


Cell = bool | int | float | str | Boxed | None

_OPENERS: dict[str, Callable[[str], Any]] = {
    "float": float,
    "timestamp": pd.Timestamp,
    "duration": pd.Timedelta,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "decimal": Decimal,
    "interval": lambda text: pd.Interval(*json.loads(text)),
    "period": lambda text: pd.Period(*json.loads(text)),
}


def stored(value: Any) -> Cell:
    """`value` as a record holds it. Raises TypeError for a type that cannot be stored."""
    match value.item() if isinstance(value, np.number | np.bool_) else value:
        case float() as number if math.isinf(number):
            return Boxed(type="float", text=str(number))
        case missing if pd.isna(missing) is True:
            return None
        case bool() | int() | float() | str() as plain:
            return plain
        case other:
            return _boxed(other)


def _boxed(value: Any) -> Boxed:
    match value:
        case datetime():
            return Boxed(type="timestamp", text=value.isoformat())
        case date() | time():
            return Boxed(type="date" if isinstance(value, date) else "time", text=value.isoformat())
        case timedelta():
            return Boxed(type="duration", text=str(pd.Timedelta(value)))
        case Decimal():
            return Boxed(type="decimal", text=str(value))
        case pd.Interval():
            ends = [stored(value.left), stored(value.right)]
            ends = [
                float(e.text) if isinstance(e, Boxed) and e.type == "float" else e for e in ends
            ]
            return Boxed(type="interval", text=json.dumps([*ends, value.closed]))
        case pd.Period():
            return Boxed(type="period", text=json.dumps([str(value.start_time), value.freqstr]))
    raise TypeError(type(value).__name__)


def opened(cell: Cell) -> Any:
    return _OPENERS[cell.type](cell.text) if isinstance(cell, Boxed) else cell
