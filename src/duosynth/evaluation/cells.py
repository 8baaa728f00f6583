"""One column of the three tables as comparable numbers. The training table's cells come first."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa

from duosynth.core.errors import TableError
from duosynth.evaluation.features import Array, Feature
from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.io.cells.parsing import tidied
from duosynth.tables.io.cells.words import as_numpy
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.time_numbers import DAY, HOUR
from duosynth.tables.kinds.timestamp import as_times
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import CROWD

ROLES = ("training table", "holdout", "synthetic table")
_LARGEST = 1e30
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MOST_MOMENTS = 6
_SAMPLE = 5_000
_MARKS = r"\.0+$|[\s!-/:-@\[-`{-~]"
"""Spaces and ASCII punctuation, and the ending of a whole number that was once a float."""

Coded = tuple[Feature, list[Array]]


def as_numbers(cells: Sequence[pd.Series], *, moments: bool = False) -> list[Floats]:
    """Moments become seconds. An infinity goes just beyond every finite value."""
    profile = Profile(cells[0], ColumnOptions())
    storage = (as_times(profile) if moments else profile).storage
    parts = [storage.numbers(column) for column in cells]
    if storage.holds == "numbers":  # stray digits neither hide a copy nor tell a row from real
        parts = list(map(storage.cleaner(parts[0]), parts))
    readable = [
        (~np.isnan(v)).sum() / c.count() if c.count() else 1
        for v, c in zip(parts, cells, strict=True)
    ]
    for role, column, share in zip(ROLES, cells, readable, strict=True):
        if share < readable[0] / 2:
            raise TableError(
                f"{column.name!r} holds numbers or dates in the training table, but not in the "
                f"{role}. Write the column in the same way in both."
            )
    if not any((np.abs(values) > _LARGEST).any() for values in parts):
        return parts
    reach = max(np.abs(values[np.isfinite(values)]).max(initial=1) for values in parts)
    reach = 2 * min(reach, _LARGEST)
    return [values.clip(-reach, reach) for values in parts]


def as_codes(cells: Sequence[pd.Series]) -> tuple[list[Array], pd.Index]:
    """Codes by falling frequency in the training table, and the value that each stands for."""
    factors = [pd.factorize(column) for column in cells]
    spellings = [np.asarray(distinct, object) for _, distinct in factors]
    pooled = keys = np.concatenate(spellings)
    held = {pd.api.types.infer_dtype(values) for values in spellings if len(values)}
    if len(held) > 1:
        keys = np.array([_loosely(value) for value in pooled], object)
    elif held == {"string"}:  # a frame keeps the stray spaces that reading a file removes
        keys = as_numpy(tidied(pa.array(pooled, pa.string())))
    shared, distinct = pd.factorize(keys)
    tables = np.split(shared, np.cumsum([len(values) for values in spellings[:-1]]))
    train = factors[0][0]
    counts = np.bincount(tables[0][train[train >= 0]], minlength=len(distinct))
    order = np.argsort(-counts, kind="stable")
    rank = np.argsort(order).astype(np.float32 if len(order) < 2**24 else np.float64)
    codes = [
        np.append(rank[t], rank.dtype.type(np.nan))[own]
        for t, (own, _) in zip(tables, factors, strict=True)
    ]
    first_spelling = np.unique(shared, return_index=True)[1]
    return codes, pd.Index(pooled[first_spelling[order]], dtype=object)


def as_identifiers(cells: Sequence[pd.Series]) -> list[Array]:
    """Two codes for each cell: as it is spelled, and without case, marks and leading zeros."""
    both = zip(as_codes(cells)[0], as_codes(list(map(_plain, cells)))[0], strict=True)
    return list(map(np.column_stack, both))


def is_unguessable(identifiers: pd.Series) -> bool:
    sample = identifiers.dropna().iloc[:_SAMPLE]
    return Profile(sample, ColumnOptions()).content in ("email", "phone", "card", "iban")


def lists_protected(made: pd.Series, train: pd.Series, identifiers: bool) -> bool:
    """Whether a categorical dtype names real identifiers or rare values that no cell holds."""
    if not isinstance(made.dtype, pd.CategoricalDtype):
        return False
    unused = made.cat.categories[made.value_counts(sort=False).to_numpy() == 0]
    rows = train.value_counts()
    protected = rows.index[(rows > 0) & (identifiers | (rows < CROWD))]
    return bool(unused.isin(protected).any())


def _plain(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "iuf":
        return cells.abs()  # as text, it would lose its minus sign
    return cells.astype("str").str.casefold().str.replace(_MARKS, "", regex=True).str.lstrip("0")


def as_category(cells: Sequence[pd.Series]) -> Coded:
    codes, values = as_codes(list(map(_without_blanks, cells)))
    common = int((pd.Series(codes[0]).value_counts() >= CROWD).sum())
    return Feature(str(cells[0].name), "category", tuple(map(str, values[:common]))), codes


def unseen_excess(codes: Sequence[Array]) -> float:
    """How much more often a synthetic cell holds a value new to training than a held-out one."""
    last = np.nanmax(codes[0], initial=-1)
    held, made = ((part > last).sum() / max((part >= 0).sum(), 1) for part in codes[1:])
    return float(made - held)


def _without_blanks(cells: pd.Series) -> pd.Series:
    """A file cannot tell empty text from a missing cell."""
    blanks = [value for value in cells.unique() if isinstance(value, str) and not value.strip()]
    return cells.mask(cells.isin(blanks)) if blanks else cells


def time_features(moments: Sequence[Coded]) -> Iterator[Coded]:
    """Each moment's hour and weekday, and the gaps between moments."""
    for feature, parts in moments:
        if np.nan_to_num(parts[0] % DAY).any():
            hours = [(seconds % DAY // HOUR).astype(np.float32) for seconds in parts]
            yield Feature(f"{feature.name} (hour)", "number", derived=True), hours
        # 1 January 1970 was a Thursday.
        weekdays = [((seconds // DAY + 3) % 7).astype(np.float32) for seconds in parts]
        yield Feature(f"{feature.name} (weekday)", "category", _WEEKDAYS, derived=True), weekdays
    for (first, starts), (second, ends) in combinations(moments[:_MOST_MOMENTS], 2):
        gaps = [end - start for start, end in zip(starts, ends, strict=True)]
        yield Feature(f"{second.name} − {first.name} (seconds)", "number", derived=True), gaps


def _loosely(value: object) -> object:
    """What is left of a value when its type is in doubt: 1, 1.0, "01" and True are all alike."""
    text = str(value).strip()
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text.casefold(), text))
    except InvalidOperation:
        return text
    return number if number.is_finite() else text
