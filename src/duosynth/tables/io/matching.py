"""Make a table comparable with the one that it is to be judged against."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from duosynth.core.errors import TableError
from duosynth.tables.io.cells.spellings import NumberSpelling
from duosynth.tables.io.cells.writing import Speller, spell
from duosynth.tables.io.layout import Layout, Table, family_of, plain_values
from duosynth.tables.io.names import folded

_NUMERIC = ("integer", "number", "boolean")


def matched(table: Table, like: Table) -> Table:
    """The columns that `like` has too take its names, its order and its types. Others follow."""
    unmatched = {folded(name): name for name in like.frame if name not in table.frame}
    names = {
        name: name if name in like.frame else unmatched.pop(folded(name), name)
        for name in table.frame
    }
    forms = {names[name]: form for name, form in table.layout.forms.items() if name in names}
    layout = table.layout.model_copy(update={"forms": forms})
    frame = table.frame.rename(columns=names)
    shared = {
        name: _typed_as(name, frame[name], reference, layout)
        for name, reference in like.frame.items()
        if name in frame
    }
    others = {name: cells for name, cells in frame.items() if name not in shared}
    return replace(table, frame=pd.DataFrame(shared | others, copy=False), layout=layout)


def _typed_as(name: str, cells: pd.Series, reference: pd.Series, layout: Layout) -> pd.Series:
    have, want = family_of(cells), family_of(reference)
    if cells.dtype == reference.dtype or reference.isna().all():
        return cells
    if cells.isna().all():
        return plain_values(reference.iloc[:1]).iloc[:0].reindex(cells.index)
    if have == want == "timestamp":
        return _in_zone(plain_values(cells), plain_values(reference).dt.tz)
    # Decimals are read as text where they are long, as keys that outgrew 64 bits are.
    numeric = have in _NUMERIC or pa.types.is_decimal(
        layout.form_of(name, cells).stored_type or pa.null()
    )
    if numeric and want in _NUMERIC:
        return _as_numbers(plain_values(cells), want)
    if have == "text" and isinstance(reference.dtype, pd.PeriodDtype):
        with suppress(ValueError):
            return cells.astype(reference.dtype)
    if have == want:
        return cells
    if want == "text":
        if have == "number" and layout.form_of(name, cells).spelling is None:
            return pd.Series(spell(plain_values(cells), NumberSpelling()), dtype="str")
        return pd.Series(Speller(layout).spell(name, cells), dtype="str")
    raise TableError(
        f"Column {name!r} holds {have} values in one table and {want} values in the training "
        f"table. Make them agree, or pass --text {name!r} to compare them as text."
    )


def _in_zone(cells: pd.Series, zone: object) -> pd.Series:
    if cells.dt.tz is None and zone is not None:
        return cells.dt.tz_localize(zone, ambiguous=False, nonexistent="shift_forward")
    return cells.dt.tz_localize(None) if zone is None else cells.dt.tz_convert(zone)


def _as_numbers(cells: pd.Series, want: str) -> pd.Series:
    """Another tool's `39.0` is the integer 39, but its `39.5` is not rounded into one."""
    if family_of(cells) == want:
        return cells
    numbers = cells.astype("float64")
    known, gaps = numbers.dropna(), numbers.isna().any()
    if want == "boolean" and known.isin((0, 1)).all():
        return numbers.astype("boolean" if gaps else "bool")
    if want == "integer" and ((known == known.round()) & (known.abs() < 2**63)).all():
        return numbers.astype("Int64" if gaps else "int64")
    return numbers
