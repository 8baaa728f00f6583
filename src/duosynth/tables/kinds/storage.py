"""How a frame holds a column, so that plain values can be read from it and cast back to it."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field, field_validator

from duosynth.core.errors import TableError
from duosynth.core.records import Record
from duosynth.recipe.columns import MAX_DECIMALS
from duosynth.tables.kinds.month_text import MonthSpelling
from duosynth.tables.kinds.time_numbers import (
    CLOCK_UNITS,
    TICKS,
    TimeUnit,
    from_seconds,
    to_seconds,
)
from duosynth.tables.matrix import Floats, denoised, without_residue
from duosynth.tables.protection import CROWD, FEW_VALUES, FREQUENT

Holds = Literal["numbers", "timestamps", "durations", "labels"]

_NUMERAL = r"-?(0|[1-9]\d{0,14})(\.\d+)?"
_MISREAD = 2e-13  # of a number: Excel, R and pandas' CSV reader lose its last digits
_ARROW_DICTIONARY = re.compile(r"dictionary<values=(.+), indices=(\w+), ordered=(\d)>\[pyarrow\]")
_ARROW_DECIMAL = re.compile(r"decimal128\((\d+), (\d+)\)\[pyarrow\]")
_HIDDEN_NAMES = ("utf8[pyarrow]", "string[python]")
"""Dtypes that print as another one's name."""
_INSIDE_OBJECTS = {
    "integer": "Int64",
    "floating": "float64",
    "mixed-integer-float": "float64",
    "datetime": "datetime64[us]",
    "timedelta": "timedelta64[us]",
}


class Storage(Record):
    dtype: str = Field(max_length=200)
    """The pandas dtype of the cells, or of a categorical's categories."""
    categorical: Literal["ordered", "unordered"] | None = None
    inside: str | None = Field(default=None, max_length=200)
    """The dtype of the values, where an object or text column holds numbers or timestamps."""
    padded: bool = False
    """Whether numbers held as text keep their zeros: the trailing ones, or a time's leading."""
    time_unit: TimeUnit | None = None
    """What whole numbers count, where they are timestamps or times of day."""
    months: MonthSpelling | None = None
    """How text spells them, where it is months."""
    widened: bool = False
    """Whether doubles hold what were singles, so that 12.54 reads 12.539999961853027."""

    @field_validator("dtype", "inside")
    @classmethod
    def _is_a_dtype(cls, name: str | None) -> str | None:
        if name is not None and _dtype(name) is None:
            raise ValueError("not a column type")
        return name

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        dtype, categorical = cells.dtype, None
        if isinstance(dtype, pd.CategoricalDtype):
            dtype, categorical = dtype.categories.dtype, "ordered" if dtype.ordered else "unordered"
        name = next((name for name in _HIDDEN_NAMES if dtype == _dtype(name)), str(dtype))
        if _dtype(name) is None:
            raise TableError(
                f"The column {cells.name!r} has the type {name}, which cannot be modelled. "
                "Convert it to text, numbers or timestamps, or drop it."
            )
        found = {} if categorical or dtype.kind not in "OU" else _inside(cells.dropna())
        return cls(dtype=name, categorical=categorical, **found)

    def noting_widening(self, cells: pd.Series) -> Self:
        """Whole numbers and halves are singles too, so only long ones are evidence."""
        doubles = cells.dtype.kind == "f" and self.float_type is np.float64
        if self.categorical or self.inside or not doubles:
            return self
        values = self.numbers(cells)
        values = values[np.isfinite(values)]
        singles = through_singles(values)
        if not np.allclose(singles, values, _MISREAD, 0):
            return self
        long = np.count_nonzero(singles * 2**MAX_DECIMALS % 1)
        return self.model_copy(update={"widened": bool(long >= CROWD)})

    @property
    def holds(self) -> Holds:
        dtype = self._values
        if self.time_unit in CLOCK_UNITS:
            return "durations"
        if self.time_unit or self.months or dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
            return "timestamps"
        return "numbers" if dtype.kind in "iuf" else "durations" if dtype.kind == "m" else "labels"

    @property
    def integral(self) -> bool:
        return self._values.kind in "iu"

    @property
    def span(self) -> range | None:
        """What an integer type can hold."""
        return _span(self._values) if self.integral else None

    @property
    def float_type(self) -> type[np.floating[Any]]:
        """The narrowest float that the cells pass through."""
        if self.widened:
            return np.float32
        dtype = getattr(self._values, "numpy_dtype", self._values)
        return dtype.type if dtype.kind == "f" else np.float64

    @property
    def zone(self) -> Any:
        return getattr(getattr(self._values, "pyarrow_dtype", self._values), "tz", None)

    def numbers(self, cells: pd.Series) -> Floats:
        """Numbers, or seconds: a duration's, or since 1970 on the wall clock. Otherwise NaN."""
        if isinstance(cells.dtype, pd.CategoricalDtype):
            known = self.numbers(pd.Series(cells.cat.categories))
            return np.append(known, np.nan)[cells.cat.codes]
        if self.time_unit in CLOCK_UNITS and cells.dtype.kind not in "iuf":
            cells = pd.to_numeric(cells.astype(object), errors="coerce")
        if self.time_unit and cells.dtype.kind in "iuf":
            return to_seconds(cells.to_numpy(np.float64, na_value=np.nan), self.time_unit)
        if self.months and cells.dtype.kind != "M":
            return self.months.seconds(cells)
        if self.holds == "timestamps":
            return _seconds(self._wall_clock(cells))
        if self.holds == "durations":
            return _seconds(cells.astype("timedelta64[us]"))
        if cells.dtype.kind not in "iufb":
            cells = pd.to_numeric(cells.astype(object), errors="coerce")
        return cells.to_numpy(np.float64, na_value=np.nan)

    def cleaner(self, real: Floats) -> Callable[[Floats], Floats]:
        """Takes from any numbers the digits that storage or arithmetic left in these real ones."""
        if self.widened:
            return through_singles
        return np.asarray if denoised(real) is None else without_residue

    def from_numbers(self, values: Floats, decimals: int | None = None) -> pd.Series:
        """The reverse of `numbers`."""
        if self.time_unit:
            digits = pd.Series(from_seconds(values, self.time_unit))
            if self.padded:
                digits = digits.astype("Int64").astype("str").str.zfill(len(self.time_unit))
            return self.restore(digits)
        if self.months:
            return self.restore(self.months.texts(values))
        if self.holds == "timestamps":
            return self.restore(self._zoned(_ticks(values, "datetime64[us]")))
        if self.holds == "durations":
            return self.restore(_ticks(values, "timedelta64[us]"))
        if self.inside is not None and (self.dtype != "object" or self.inside == "Float64"):
            return self.restore(self._spelled(values, decimals))
        return self.restore(pd.Series(through_singles(values) if self.widened else values))

    def from_texts(self, texts: list[str]) -> list[Any]:
        """Invented values as the plain cells that `restore` takes."""
        numeric = self.holds == "numbers" and self.inside != "Float64"
        return [int(text) for text in texts] if numeric else texts

    def restore(self, plain: pd.Series, categories: pd.Series | None = None) -> pd.Series:
        """Cast to the column's dtype. A categorical lists `categories`, then what it holds."""
        if self.dtype == "object" and self.inside not in (None, "Float64"):
            if plain.dtype != object:
                plain = _cast(plain, self._values)
            return plain.astype(object).where(plain.notna(), None)
        cells = _cast(plain, _dtype(self.dtype))
        if self.categorical is None:
            return cells
        # Sorted, unless words and numbers are mixed.
        listed = pd.Series(pd.Categorical(cells).categories, dtype=cells.dtype)
        if categories is not None:
            listed = pd.concat([_cast(categories, cells.dtype), listed])
        kind = pd.CategoricalDtype(
            pd.Index(listed.dropna().unique()), self.categorical == "ordered"
        )
        return cells.astype(kind)

    @property
    def _values(self) -> Any:
        return _dtype(self.inside or self.dtype)

    def _wall_clock(self, cells: pd.Series) -> pd.Series:
        if isinstance(cells.dtype, pd.PeriodDtype):
            return cells.dt.to_timestamp()
        if isinstance(cells.dtype, pd.ArrowDtype):
            cells = pa.array(cells).to_pandas(date_as_object=False)
        if cells.dtype.kind != "M":
            cells = pd.to_datetime(cells, errors="coerce", utc=self.zone is not None)
        return cells if cells.dt.tz is None else cells.dt.tz_convert(self.zone).dt.tz_localize(None)

    def _zoned(self, times: pd.Series) -> pd.Series:
        if isinstance(self._values, pd.PeriodDtype):
            return times.dt.to_period(self._values.freq)
        if self.zone is None:
            return times
        return times.dt.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")

    def _spelled(self, values: Floats, decimals: int | None) -> pd.Series:
        trim: Literal["k", "-"] = "k" if self.padded and decimals else "-"
        texts = [
            np.format_float_positional(v, decimals, not self.padded, trim=trim) for v in values
        ]
        return pd.Series(texts, dtype=object).mask(np.isnan(values))


def through_singles(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


@cache
def _dtype(name: str) -> Any:
    """The dtype of this name, or None unless it is one that a column of single values can have."""
    if found := _ARROW_DICTIONARY.fullmatch(name):
        types = pa.type_for_alias(found[2]), pa.type_for_alias(found[1])
        return pd.ArrowDtype(pa.dictionary(*types, found[3] == "1"))
    if found := _ARROW_DECIMAL.fullmatch(name):
        return pd.ArrowDtype(pa.decimal128(int(found[1]), int(found[2])))
    try:
        dtype = None if "dateutil" in name else pd.api.types.pandas_dtype(name)
    except (TypeError, NotImplementedError, SyntaxError):
        return None
    return None if isinstance(dtype, np.dtype) and dtype.kind not in "biufMmO" else dtype


def _span(dtype: Any) -> range:
    limits = np.iinfo(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))
    return range(limits.min, limits.max + 1)


def _cast(plain: pd.Series, dtype: Any) -> pd.Series:
    if dtype.kind in "iu" and plain.notna().any():
        known = plain.dropna()
        low, high = int(known.min()), int(known.max())
        if low not in (span := _span(dtype)) or high not in span:
            # Invented keys and sums can outgrow a narrow type, and must not wrap around.
            wide = "int64[pyarrow]" if isinstance(dtype, pd.ArrowDtype) else "Int64"
            dtype = _dtype(wide if low >= -(2**63) and high < 2**63 else "object")
    if isinstance(dtype, np.dtype) and dtype.kind in "iub" and plain.isna().any():
        dtype = _dtype("boolean" if dtype.kind == "b" else "Int64")
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype):
        values = pa.array(plain, dtype.pyarrow_dtype.value_type, from_pandas=True)
        return pd.Series(values.dictionary_encode().cast(dtype.pyarrow_dtype), dtype=dtype)
    return plain.astype(dtype)


def _inside(known: pd.Series) -> dict[str, Any]:
    held = pd.api.types.infer_dtype(known) if known.dtype == object else "string"
    if held == "datetime" and (zone := known.iloc[0].tzinfo) is not None:
        name = f"datetime64[us, {zone}]"
        return {"inside": name if _dtype(name) is not None else "datetime64[us, UTC]"}
    if held == "integer" and max(map(abs, known)) >= 2**63:
        return {}
    if held in _INSIDE_OBJECTS:
        return {"inside": _INSIDE_OBJECTS[held]}
    if held not in ("string", "mixed", "mixed-integer") or not pd.api.types.is_string_dtype(
        known.dtype
    ):
        return {}
    if not known.iloc[:: len(known) // 50 + 1].astype(str).str.fullmatch(_NUMERAL).mean() > 0.3:
        return {}
    return _numerals(known.astype(str).value_counts(), as_text=held == "string")


def _numerals(counts: pd.Series, *, as_text: bool) -> dict[str, Any]:
    """Measurements with a few words among them are numbers. Anything else numeric is a code."""
    numeric = np.asarray(counts.index.str.fullmatch(_NUMERAL), bool)
    numerals, words = counts[numeric], counts.index[~numeric]
    varied = len(numerals) > FEW_VALUES and numerals[numerals < CROWD].sum() > 0.1 * counts.sum()
    if not varied or len(words) > FREQUENT or words.str.fullmatch(r"\d+").any():
        return {}
    if not as_text:
        return {"inside": "float64"}
    # Float64 marks numbers that are written back as text.
    return {"inside": "Float64", "padded": bool(numerals.index.str.contains(r"\.\d+0$").any())}


def _seconds(cells: pd.Series) -> Floats:
    whole, part = np.divmod(cells.to_numpy().view(np.int64), TICKS[cells.dt.unit])
    return np.where(cells.isna(), np.nan, whole + part / TICKS[cells.dt.unit])


def _ticks(seconds: Floats, dtype: str) -> pd.Series:
    whole, part = np.divmod(np.nan_to_num(seconds), 1)
    ticks = whole.astype(np.int64) * 10**6 + np.rint(part * 1e6).astype(np.int64)
    return pd.Series(ticks.view(dtype)).mask(np.isnan(seconds))
