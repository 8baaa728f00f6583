import datetime
import operator

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthError
from duosynth.tables.conditions import parse_condition

MOMENTS = ["2025-02-28 23:00", "2025-03-01 09:30", None]
FRAME = pd.DataFrame(
    {
        "age": pd.array([30, 51, None], dtype="Int64"),
        "small": np.array([0.1, 0.2, np.nan], np.float32),
        "long": [2**60, 2**60 + 1, 3],
        "income": [">50K", "<=50K", None],
        "zip": ["007", "7", "NA"],
        "a>b": [1, 2, 3],
        "flag": [True, False, None],
        "size": pd.Categorical(["S", "L", None], ["S", "M", "L"], ordered=True),
        "at": pd.to_datetime(MOMENTS).tz_localize("Europe/Lisbon"),
        "written": MOMENTS,
        "day": [datetime.date(2025, 1, 1), datetime.date(2025, 6, 1), None],
        "wait": pd.to_timedelta(["1h", "2h", None]),
        "month": pd.PeriodIndex(["2025-02", "2025-04", None], freq="M"),
        "quarter": pd.Categorical(pd.PeriodIndex(["2025Q1", "2025Q2", None], freq="Q")),
        "unix": pd.array([1740783600, 1740821400, None], dtype="Int64"),
    }
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("age>50", [1]),
        (" AGE <= 30.0 ", [0]),
        ("age==30", [0]),
        ("age!=30", [1]),
        ("age=", [2]),
        ("age!=", [0, 1]),
        ("small=0.1", [0]),
        (f"long={2**60 + 1}", [1]),
        ("income=>50K", [0]),
        ("income=<=50K", [1]),
        ("income!='>50K'", [1]),
        ("zip=007", [0]),
        ("zip=NA", [2]),
        ("zip>=7", [0, 1]),
        ("a>b>2", [2]),
        ("flag=TRUE", [0]),
        ("flag=0", [1]),
        ("size<L", [0]),
        ("at>=2025-03-01", [1]),
        ("at=2025-03-01", [1]),
        ("at=2025-02", [0]),
        ("at<2025-03-01T00:00+02:00", []),
        ("written<2025-03-01", [0]),
        ("day>2025-02-01", [1]),
        ("wait>90min", [1]),
        ("wait<1:30", [0]),
        ("wait=02:00", [1]),
        ("month>=2025-04", [1]),
        ("month=2025-02", [0]),
        ("quarter<2025Q2", [0]),
        ("quarter<=2025", [0, 1]),
        ("month<=2025Q1", [0]),
        ("month>2025Q1", [1]),
        ("month>2025", []),
        ("unix=2025-03-01", [1]),
        ("unix>=2025-03-01T00:00+02:00", [0, 1]),
        ("unix>1740783600", [1]),
        ("income=__import__('os').getcwd()", []),
    ],
)
def test_a_condition_picks_its_rows(text, rows):
    assert np.flatnonzero(parse_condition(text).mask(FRAME)).tolist() == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age", "COL=VALUE"),
        ("=5", "COL=VALUE"),
        (5, "COL=VALUE"),
        ("age>", "no value"),
        ("aeg>5", "Did you mean 'age'"),
        ("age>old", "a number"),
        ("age>2025-03-01", "a number"),
        ("age=nan", "a number"),
        ("flag=maybe", "true or false"),
        ("at>03/04/2025", "year first"),
        ("income>high", "no order"),
    ],
)
def test_a_bad_condition_names_the_fix(text, message):
    with pytest.raises(DuosynthError, match=message):
        parse_condition(text).mask(FRAME)


@given(
    name=st.text("ab <>=!é", min_size=1).map(lambda text: f"x{text}y"),
    sign=st.sampled_from(["=", "!=", "<", "<=", ">", ">="]),
    cells=st.lists(st.floats(allow_nan=False), min_size=1),
)
def test_any_column_name_and_number_compare_as_python_does(name, sign, cells):
    compare = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}[sign]
    found = parse_condition(f"{name}{sign}{cells[0]!r}").mask(pd.DataFrame({name: cells}))
    assert found.tolist() == [getattr(operator, compare)(cell, cells[0]) for cell in cells]
