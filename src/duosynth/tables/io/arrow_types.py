"""Arrow types as text that a model file can hold, and that is safe to read back."""

import re

import pandas as pd
import pyarrow as pa


def type_name(kind: pa.DataType) -> str:
    return str(kind.to_pandas_dtype() if is_period(kind) else kind)


def arrow_type(name: str) -> pa.DataType:
    """The reverse of `type_name`. Raises ValueError for any type that a column may not have."""
    if found := re.fullmatch(r"decimal(32|64|128|256)\((\d\d?), (-?\d\d?)\)", name):
        return getattr(pa, f"decimal{found[1]}")(int(found[2]), int(found[3]))
    if found := re.fullmatch(r"timestamp\[(s|ms|us|ns), tz=([\w/+:-]+)\]", name):
        return pa.timestamp(found[1], found[2])
    if found := re.fullmatch(r"dictionary<values=(\w+), indices=(u?int\d+), ordered=([01])>", name):
        return pa.dictionary(arrow_type(found[2]), arrow_type(found[1]), found[3] == "1")
    if re.fullmatch(r"period\[[\w-]+\]", name):
        return period_type(name)
    if "binary" in name or "interval" in name:
        raise ValueError(f"a column cannot hold {name}")
    return pa.type_for_alias(name)


def period_type(name: str) -> pa.DataType:
    """Making one has pandas register the type, without which Arrow reads periods as integers."""
    try:
        return pa.array(pd.array([], name)).type
    except TypeError:
        raise ValueError(f"a column cannot hold {name}") from None


def is_period(kind: pa.DataType | None) -> bool:
    return isinstance(kind, pa.BaseExtensionType) and kind.extension_name == "pandas.period"


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())
