"""Times of day that a table keeps as digits: 93015, 093015 and 0930."""

import numpy as np
import pandas as pd

from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.kinds.naming import names_times_of_day
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.time_numbers import clock_unit


def as_clock(cells: pd.Series, storage: Storage, options: ColumnOptions) -> Storage:
    """`storage`, reading the cells as seconds since midnight if they and their name say so."""
    plain = options.kind in (None, "number") and options.step is None and options.decimals is None
    named = names_times_of_day(str(cells.name))
    if not (plain and named and "number" in (options.possible_kinds() or ["number"])):
        return storage
    if storage.categorical or storage.holds not in ("numbers", "labels"):
        return storage
    text = cells.dtype.kind not in "iuf"
    distinct = cells.dropna().drop_duplicates()
    if text and pd.api.types.infer_dtype(distinct) != "string":
        return storage
    if text and not distinct.str.fullmatch(r"[0-9]{4}|[0-9]{6}").all():
        return storage
    unit = clock_unit(np.unique(distinct.to_numpy(float)))
    if unit is None or (text and (distinct.str.len() != len(unit)).any()):
        return storage
    return Storage(dtype=storage.dtype, time_unit=unit, padded=text)
