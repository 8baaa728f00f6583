"""Through a model and back: the same library, labels, dtypes and spellings."""

import datetime as dt
import re
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duosynth import DuosynthError, DuosynthWarning, Synthesizer, read_table

ROWS = 120
RNG = np.random.default_rng(0)
N = RNG.integers(0, 28, ROWS)
DAYS = [dt.date(2024, 1, 1 + int(n)) for n in N]
CENTS = [Decimal(int(n)) / 100 + Decimal("0.00") for n in RNG.integers(100, 9999, ROWS)]
LABELS = np.where(np.arange(ROWS) % 3, "no", "yes")


def resampled(frame, tmp_path, target="y"):
    Synthesizer(target=target, seed=0).fit(frame).save(tmp_path / "model")
    return Synthesizer.load(tmp_path / "model").sample(60, seed=0)


def test_pandas_dtypes_come_back(tmp_path):
    frame = pd.DataFrame(
        {
            "dates": DAYS,
            "times": [dt.time(int(n) % 24, 30) for n in N],
            "decimals": CENTS,
            "date text": [f"1/{day.day}/24" for day in DAYS],
            "date objects": pd.Series([str(day) for day in DAYS], dtype=object),
            "arrow dates": pd.Series(DAYS, dtype=pd.ArrowDtype(pa.date32())),
            "arrow decimals": pd.Series(CENTS, dtype=pd.ArrowDtype(pa.decimal128(8, 2))),
            "nullable": pd.array([None if n < 8 else n for n in N], "Int16"),
            "strings": pd.array(LABELS, "string[python]"),
            "zoned": pd.to_datetime(DAYS).tz_localize("Europe/Berlin"),
            "y": pd.Categorical(LABELS, ["yes", "no"], ordered=True),
        }
    ).set_axis([7] * ROWS)
    before = frame.copy()
    rows = resampled(frame, tmp_path)
    pd.testing.assert_series_equal(rows.dtypes, frame.dtypes)
    assert [type(cell) for cell in rows.iloc[0, :7]] == [type(cell) for cell in frame.iloc[0, :7]]
    assert rows["date text"].str.fullmatch(r"1/\d\d?/24").all()
    assert {cell.as_tuple().exponent for cell in rows["decimals"]} == {-2}
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "labels",
    [
        pd.RangeIndex(3),
        pd.Index([" a ", 1.5, True]),
        pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")]),
        pd.to_datetime(["2024-01-01", "2024-02-01", "2024-03-01"]),
    ],
)
def test_column_labels_come_back(labels, tmp_path):
    frame = pd.DataFrame({"a": N, "b": N % 2, "y": LABELS}).set_axis(labels, axis="columns")
    rows = resampled(frame, tmp_path, target=labels.tolist()[-1])
    assert rows.columns.equals(labels)
    assert set(rows[labels[-1]]) == {"yes", "no"}


def test_an_index_that_means_something_is_not_dropped_in_silence():
    with pytest.warns(DuosynthWarning, match="reset_index"):
        rows = Synthesizer(seed=0).fit(pd.DataFrame({"a": N}, pd.to_datetime(DAYS))).sample(9)
    assert list(rows) == ["a"] and rows.index.equals(pd.RangeIndex(9))


ARROW = pa.table(
    {
        "n": pa.array([None if n < 8 else n for n in N], pa.int16()),
        "day": DAYS,
        "at": pa.array(pd.to_datetime(DAYS), pa.timestamp("ms", "UTC")),
        "money": pa.array(CENTS, pa.decimal128(8, 2)),
        "kind": pa.array(np.where(N % 2, "a", "b")).dictionary_encode(),
        "y": LABELS,
    }
)


def test_arrow_comes_back_as_arrow_and_as_parquet(tmp_path):
    assert resampled(ARROW, tmp_path).schema == ARROW.schema
    Synthesizer.load(tmp_path / "model").sample_to(tmp_path / "out.parquet", 50)
    assert pq.read_table(tmp_path / "out.parquet").schema == ARROW.schema


@pytest.mark.parametrize("spell", ["C{:05}".format, int, float])
def test_keys_in_a_frames_arrow_dictionary_are_invented(spell):
    keys = pa.array([spell(n % 120) for n in range(1200)]).dictionary_encode()
    real = pd.DataFrame({"customer_id": pd.array(keys, pd.ArrowDtype(keys.type))})
    rows = Synthesizer(seed=0).fit(real).sample()
    assert rows.dtypes.equals(real.dtypes)
    assert set(rows["customer_id"]).isdisjoint(keys.to_pylist())


@pytest.mark.parametrize(
    ("spell", "dtype"),
    [
        ("C{:05}".format, pd.SparseDtype(object)),
        (int, pd.SparseDtype(object)),
        (Decimal, "category"),
        (lambda n: UUID(int=n**9).bytes, pd.ArrowDtype(pa.uuid())),
    ],
    ids=["sparse text", "sparse integers", "categorical decimals", "UUIDs"],
)
def test_keys_of_an_unusual_dtype_are_invented(spell, dtype):
    keys = [spell(7000 + n % 120) for n in range(1200)]
    real = pd.DataFrame({"customer_id": pd.Series(keys, dtype=dtype)})
    made = Synthesizer(seed=0).fit(real).sample()["customer_id"]
    assert made.nunique() > 100
    assert set(map(str, made)).isdisjoint(map(str, real["customer_id"]))


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("filler", [0, -1.0, False])
@pytest.mark.parametrize(
    ("name", "form"),
    [("contact", "ann.lee{}@gmail.com"), ("phone", "+44 7700 900{:03}"), ("user_id", "U{}")],
)
def test_personal_data_whose_blanks_were_filled_with_a_number_is_invented(
    name, form, filler, dtype
):
    values = [form.format(n) for n in range(40)]
    real = pd.DataFrame({name: pd.Series([*values, filler] * 10, dtype=dtype)})
    made = Synthesizer(seed=0).fit(real).sample()[name]
    assert made.nunique() > 30
    assert set(made).isdisjoint(values)


def test_a_categorical_of_words_and_numbers_keeps_both():
    real = pd.DataFrame({"grade": pd.Series(["a", "b", 0] * 40, dtype="category")})
    made = Synthesizer(seed=0).fit(real).sample()["grade"]
    assert made.dtype == "category" and set(made) == {"a", "b", 0}


def test_polars_comes_back_as_polars(tmp_path):
    frame = pl.from_arrow(ARROW).with_columns(pl.col("y").cast(pl.Enum(["yes", "no"])))
    assert resampled(frame.lazy(), tmp_path).schema == frame.schema


def test_spellings_pass_from_read_table_through_a_model_to_write_table(saved, written, tmp_path):
    lines = [
        f"{day:%d.%m.%Y};{str(cents).replace('.', ',')} €;{n if n > 8 else '?'};{label}\r\n"
        for day, cents, n, label in zip(DAYS, CENTS, N, LABELS, strict=True)
    ]
    rows = resampled(read_table(saved("day;paid;n;y\r\n" + "".join(lines))), tmp_path)
    line = r"\d\d\.01\.2024;\d+,\d\d €;(\d+|\?);(yes|no)\r\n"
    assert re.fullmatch(f"day;paid;n;y\r\n({line}){{60}}", written(rows))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame(), "empty"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "Duplicate column name '1'"),
        (pd.DataFrame({"a": [[1], [2]]}), "'a' holds lists"),
        (pl.DataFrame({"a": [[1], [2]]}), "'a' holds lists"),
        (pd.DataFrame({"a": ["01/02/2024"]}), "date_order"),
        ({"a": [1]}, "from a dict"),
        (pd.Series([1]), "from a Series"),
    ],
)
def test_a_bad_frame_is_refused(frame, message):
    with pytest.raises(DuosynthError, match=message):
        Synthesizer().fit(frame)


@pytest.mark.parametrize("form", ["${:.2f}", "{:7.2f}%", "{:,.2f}"])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_amounts_that_a_frame_holds_as_text_get_a_notice(form, library):
    real = library({"cost": [form.format(n % 100 * 17.3) for n in range(1000)]})
    with pytest.warns(DuosynthWarning, match="percentages in column 'cost' are stored as text"):
        Synthesizer(seed=0).fit(real)


@pytest.mark.parametrize(
    ("form", "values", "text"), [("{}%", 100, ["cost"]), ("{}%", 5, []), ("{:03}", 100, [])]
)
def test_labels_and_declared_text_get_none(form, values, text, recwarn):
    real = pd.DataFrame({"cost": [form.format(n % values) for n in range(1000)]})
    Synthesizer(seed=0, recipe={"read": {"text": text}}).fit(real)
    assert not any("stored as text" in str(each.message) for each in recwarn)


def test_a_view_of_strings_comes_back_as_one(tmp_path):
    words = pd.array(pa.array(LABELS.tolist(), pa.string_view()), pd.ArrowDtype(pa.string_view()))
    real = pd.DataFrame({"answer": words, "y": LABELS})
    made = resampled(real, tmp_path)
    assert made.dtypes.equals(real.dtypes)
    assert made["answer"].tolist() == made["y"].tolist()


def test_dates_among_text_get_a_notice():
    days = pd.Series(DAYS, dtype=object).mask(np.arange(ROWS) % 20 == 0, "31/01/2024")
    with pytest.warns(DuosynthWarning, match="holds dates among other values"):
        read_table(pd.DataFrame({"closed": days}))
