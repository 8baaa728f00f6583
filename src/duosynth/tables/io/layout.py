"""The form in which a table came, so that synthetic rows can go back in it."""

import datetime as dt
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator, Field, model_validator

from duosynth.core.records import Record
from duosynth.recipe.reading import DateOrder, DecimalMark, Encoding, Separator
from duosynth.tables.io.arrow_types import arrow_type, is_text
from duosynth.tables.io.cells.spellings import MomentSpelling, NumberSpelling, Spelling

Suffix = Literal[".csv", ".tsv", ".parquet", ".jsonl", ".xlsx"]
Family = Literal["integer", "number", "boolean", "timestamp", "duration", "text"]
_FAMILIES: dict[str, Family] = {
    **{"i": "integer", "u": "integer", "f": "number"},
    **{"b": "boolean", "M": "timestamp", "m": "duration"},
}
_SPELLED: dict[str, tuple[Family, ...]] = {
    "number": ("integer", "number"),
    "boolean": ("boolean",),
    "moment": ("timestamp", "duration"),
    "duration": ("duration",),
}
_OBJECTS: dict[str, Family] = {
    **{"integer": "integer", "floating": "number", "mixed-integer-float": "number"},
    **{"boolean": "boolean", "datetime": "timestamp", "timedelta": "duration"},
}


def plain_values(cells: pd.Series) -> pd.Series:
    """The values in an ordinary dtype, whether they were held as categories, objects or Arrow."""
    if isinstance(cells.dtype, pd.SparseDtype):
        return cells.sparse.to_dense()
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind in "Mm":
        return pa.chunked_array(pa.array(cells)).to_pandas(date_as_object=False)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    if cells.dtype == object and (held := pd.api.types.infer_dtype(cells)) in _OBJECTS:
        cells = cells.convert_dtypes()
        # Floats that happen to be whole must not become integers.
        return cells.astype("Float64") if "float" in held and cells.dtype.kind in "iu" else cells
    return cells


def family_of(cells: pd.Series) -> Family:
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return family_of(dtype.categories.to_series())
    if pd.api.types.is_object_dtype(dtype):
        return _OBJECTS.get(pd.api.types.infer_dtype(cells), "text")
    return _FAMILIES.get(dtype.kind, "text")


def _known_type(name: str) -> str:
    arrow_type(name)
    return name


class Form(Record):
    """How one column was kept."""

    family: Family
    """What it was read as. The rest of the form holds only while the column is still that."""
    spelling: Spelling | None = None
    missing: str | None = Field(default=None, max_length=100)
    """What stood in its missing cells, if anything did."""
    stored: Annotated[str, AfterValidator(_known_type)] | None = None
    """The Arrow type that it has in a format with types."""
    dtype: Literal["object", "str", "string", "string[python]", "arrow"] | None = None
    """What it was in a pandas frame, if it had to be converted."""

    @model_validator(mode="after")
    def _spelling_fits(self) -> Self:
        spelling = self.spelling
        if spelling is not None and self.family not in _SPELLED[spelling.kind]:
            raise ValueError("a column's spelling does not fit its type")
        if isinstance(spelling, MomentSpelling) and not (spelling.calendar or spelling.clock):
            raise ValueError("a moment's spelling has neither a date nor a time")
        if self.family != "duration" and pa.types.is_time(self.stored_type or pa.null()):
            raise ValueError("only a duration can be stored as a time of day")
        return self

    @property
    def stored_type(self) -> pa.DataType | None:
        """The type that it had, or else the one that a date or a time alone calls for."""
        if self.stored is not None:
            return arrow_type(self.stored)
        if not isinstance(self.spelling, MomentSpelling):
            return None
        if self.family == "duration":
            return pa.time64("us")
        return None if self.spelling.clock else pa.date32()

    @property
    def kept_as_text(self) -> bool:
        return self.stored is not None and is_text(arrow_type(self.stored))


class Dialect(Record):
    """How a text file's lines were put together."""

    separator: Separator = ","
    spaced: bool = False
    quoting: Literal["minimal", "text", "all"] = "minimal"
    encoding: Encoding = "utf-8"
    byte_order_mark: bool = False
    line_end: Literal["\n", "\r\n", "\r"] = "\n"


class DateLabel(Record):
    at: dt.datetime


ColumnLabel = bool | int | float | str | DateLabel | None


class Layout(Record):
    """Stored in the model file, so it never holds a cell's value."""

    suffix: Suffix = ".csv"
    """The file extension that writes the input's format."""
    library: Literal["pandas", "polars", "arrow"] = "pandas"
    dialect: Dialect = Field(default_factory=Dialect)
    header: bool = True
    sheet: str | None = Field(default=None, pattern=r"^[^\[\]:*?/\\]{1,31}$")
    index: tuple[str, ...] = ()
    """The columns of a Parquet file that pandas reads as the index."""
    labels: dict[str, ColumnLabel | tuple[ColumnLabel, ...]] = Field(default_factory=dict)
    """The label of each column whose name is not simply its label."""
    forms: dict[str, Form] = Field(default_factory=dict)
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    """These two are what the user declared. They spell the columns that have no form."""

    def public(self) -> Self:
        """This layout without anything that was learned from the rows, but the columns' types."""
        unspelled = {"spelling": None, "missing": None}
        forms = {name: form.model_copy(update=unspelled) for name, form in self.forms.items()}
        dialect = self.dialect.model_copy(update={"spaced": False, "quoting": "minimal"})
        return self.model_copy(update={"forms": forms, "dialect": dialect})

    def forgetting(self, names: Collection[str]) -> Self:
        """This layout with no form for columns that were dropped or now hold something else."""
        forms = {name: form for name, form in self.forms.items() if name not in names}
        return self.model_copy(update={"forms": forms})

    def usual_decimal(self) -> DecimalMark:
        """The decimal mark for a column that has no spelling of its own."""
        spellings = (form.spelling for form in self.forms.values())
        commas = any(isinstance(s, NumberSpelling) and s.decimal == "," for s in spellings)
        return self.decimal or ("," if commas and self.dialect.separator != "," else ".")

    def form_of(self, name: str, cells: pd.Series) -> Form:
        """The column's form, or a bare one if the column is new or has changed its type."""
        form, family = self.forms.get(name), family_of(cells)
        return form if form is not None and form.family == family else Form(family=family)

    def heading(self, name: str) -> str:
        """What a file calls the column."""
        return "" if self.labels.get(name) == "" else name


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Typed columns, with unique text labels and a default index."""
    layout: Layout
    label_totals: pd.Series | None = None
    """Rows for each label in the whole source, when `frame` is only a sample of it."""
    source_rows: int | None = None
    """The rows of the whole source, with or without a label, when `frame` is only a sample."""
