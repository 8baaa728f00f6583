"""Generated tables of every kind of column come back as the same kind of table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from schemas import kinds, round_trip, scrambled_trip

from duosynth import Synthesizer
from duosynth.tables.protection import CROWD


def times(rng, n, unit="s"):
    seconds = rng.integers(1_600_000_000, 1_660_000_000, n).view("M8[s]")
    return pd.Series(seconds.astype(f"M8[{unit}]").astype("M8[us]"))


def months(rng, n):
    return pd.Series(rng.integers(260, 660, n).view("M8[M]").astype("M8[s]"))


def pick(rng, n, values, dtype=None):
    return (
        pd.Series(values, dtype=dtype).take(rng.integers(0, len(values), n)).reset_index(drop=True)
    )


def arrow(kind):
    return pd.ArrowDtype(kind)


LEVELS = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
# Each entry: the kind that it must be given, and how to make n cells of it.
MAKERS = {
    "float": ("number", lambda r, n: pd.Series(r.normal(0, 3, n))),
    "float32": ("number", lambda r, n: pd.Series(r.normal(5, 3, n).round(1), dtype="float32")),
    "tiny": ("number", lambda r, n: pd.Series(r.random(n) * 1e-20)),
    "vast": ("number", lambda r, n: pd.Series(r.normal(0, 1, n) * 1e200)),
    "int8": ("number", lambda r, n: pd.Series(r.integers(-128, 128, n), dtype="int8")),
    "uint64": ("number", lambda r, n: pd.Series(r.poisson(9, n), dtype="uint64")),
    "nullable": ("number", lambda r, n: pd.Series(r.poisson(30, n), dtype="Int32")),
    "Float64": ("number", lambda r, n: pd.Series(r.random(n).round(3), dtype="Float64")),
    "arrow_int": ("number", lambda r, n: pd.Series(r.poisson(40, n), dtype="int64[pyarrow]")),
    "objects": ("number", lambda r, n: pd.Series(r.poisson(40, n)).astype(object)),
    "thousands": ("number", lambda r, n: pd.Series(r.poisson(40, n) * 1000)),
    "infinite": ("number", lambda r, n: pd.Series(r.random(n)).where(r.random(n) < 0.8, np.inf)),
    "duration": ("number", lambda r, n: pd.Series(r.integers(0, 10**5, n).view("m8[s]"))),
    "numerals": (
        "number",
        lambda r, n: pd.Series([f"{v:.2f}" for v in r.random(n) * 99]).where(
            r.random(n) < 0.9, "n/a"
        ),
    ),
    "amount": (
        "money",
        lambda r, n: pd.Series(
            np.where(r.random(n) < 0.3, r.integers(0, 99, n), r.lognormal(3, 1, n).round(2))
        ),
    ),
    "second": ("timestamp", times),
    "day": ("timestamp", lambda r, n: times(r, n, "D")),
    "month": ("timestamp", lambda r, n: times(r, n, "M")),
    "month_end": ("timestamp", lambda r, n: times(r, n, "M") - pd.Timedelta(days=1)),
    "milli": (
        "timestamp",
        lambda r, n: (times(r, n) + r.integers(0, 999, n).view("m8[ms]")).astype("M8[ns]"),
    ),
    "zoned": (
        "timestamp",
        lambda r, n: times(r, n).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    ),
    "arrow_time": (
        "timestamp",
        lambda r, n: (
            times(r, n).dt.tz_localize("UTC").astype(arrow(pa.timestamp("us", "Asia/Tokyo")))
        ),
    ),
    "period": ("timestamp", lambda r, n: times(r, n).dt.to_period("M")),
    "never": (
        "timestamp",
        lambda r, n: times(r, n, "D").where(r.random(n) < 0.7, pd.Timestamp("9999-12-31")),
    ),
    "unix_time": ("timestamp", lambda r, n: times(r, n).astype("int64") // 10**6),
    "unix_ms": ("timestamp", lambda r, n: (times(r, n).astype("int64") // 10**3).astype("Int64")),
    "born": ("timestamp", lambda r, n: times(r, n).dt.strftime("%Y%m%d").astype("int32")),
    "stamp": ("timestamp", lambda r, n: times(r, n).dt.strftime("%Y%m%d%H%M%S").astype("Int64")),
    "vintage": ("timestamp", lambda r, n: months(r, n).dt.strftime("%Y%m").astype("Int32")),
    "issued": ("timestamp", lambda r, n: months(r, n).dt.strftime("%b-%Y")),
    "expiry": ("timestamp", lambda r, n: months(r, n).dt.strftime("%m/%Y").astype(object)),
    "country": ("category", lambda r, n: pick(r, n, ["NA", "", "null", "Côte d'Ivoire"])),
    "padded": ("category", lambda r, n: pick(r, n, ["007", "07", "7", "7A"], "string")),
    "flag": ("category", lambda r, n: pick(r, n, [True, False])),
    "boolean": ("category", lambda r, n: pick(r, n, [True, False], "boolean")),
    "bit": ("category", lambda r, n: pick(r, n, [0, 1], "uint8")),
    "long": ("category", lambda r, n: pick(r, n, [2**63 + 1, 2**63 + 2, 2**63 + 3], "uint64")),
    "mixed": ("category", lambda r, n: pick(r, n, [2, "2", 2.5, pd.Timestamp(0)], object)),
    "ordered": ("category", lambda r, n: pick(r, n, ["low", "mid", "high"], LEVELS)),
    "banded": (
        "category",
        lambda r, n: pd.cut(pd.Series(r.random(n)), [-np.inf, 0.3, 0.6, np.inf]),
    ),
    "arrow_text": ("category", lambda r, n: pick(r, n, ["a", "b"], arrow(pa.string()))),
    "dictionary": (
        "category",
        lambda r, n: pick(r, n, ["a", "b"], arrow(pa.dictionary(pa.int32(), pa.string()))),
    ),
    "same": ("constant", lambda r, n: pd.Series([3.5] * n)),
    "blank": ("empty", lambda r, n: pd.Series([np.nan] * n)),
    "row_id": ("identifier", lambda r, n: pd.Series(np.arange(n) + 1)),
    "contact": ("identifier", lambda r, n: pd.Series([f"p{i}@mail.test" for i in range(n)])),
    "customer": ("key", lambda r, n: pd.Series([f"C{v:05d}" for v in r.integers(0, n // 3, n)])),
    "device_id": (
        "key",
        lambda r, n: pd.Series(
            [f"{v * 7919:08x}" for v in r.integers(1, n // 3, n)], dtype="category"
        ),
    ),
}
CANNOT_BE_MISSING = (
    "unix_time",
    "born",
    "int8",
    "uint64",
    "thousands",
    "flag",
    "bit",
    "long",
    "same",
    "row_id",
)


def generate(names, rows, seed, missing):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: MAKERS[name][1](rng, rows) for name in names})
    for name in set(names).difference(CANNOT_BE_MISSING):
        frame[name] = frame[name].mask(
            np.random.default_rng([seed, len(name)]).random(rows) < missing
        )
    return frame


def check_same_kind_of_table(real, made, schema):
    for name, kind in kinds(schema).items():
        old, new = real[name], made[name]
        assert new.dtype == old.dtype or (kind == "key" and new.dtype == "category"), name
        assert old.isna().any() or new.notna().all(), name
        if kind in ("identifier", "key"):
            assert set(new.dropna()).isdisjoint(old.dropna()), name
            assert kind == "key" or new.dropna().is_unique, name
        elif kind in ("category", "constant"):
            assert set(new.dropna()) <= set(old.dropna()), name
        elif kind != "empty":
            old, new = schema.comparable(name, old).dropna(), schema.comparable(name, new).dropna()
            assert old.min() <= new.min() and new.max() <= old.max(), name


@pytest.mark.parametrize("missing", [0, 0.2])
def test_every_column_gets_its_kind_and_comes_back_unchanged(missing):
    real = generate(list(MAKERS), 600, 0, missing)
    schema, made = round_trip(real, batch=400)
    assert kinds(schema) == {name: kind for name, (kind, _) in MAKERS.items()}
    check_same_kind_of_table(real, made, schema)
    for name in real.columns.difference(schema.invented()):
        assert made[name].isna().equals(real[name].isna()), name
        known = real[name].notna()
        changed = (made[name][known].astype(object) != real[name][known].astype(object)).sum()
        assert changed <= 4 * CROWD, name  # only the extremes


def tables(rows, missing):
    names = st.lists(st.sampled_from(list(MAKERS)), min_size=1, max_size=5, unique=True)
    return st.builds(generate, names, rows, st.integers(0, 2**32), st.sampled_from(missing))


@given(tables(st.integers(150, 400), [0, 0.01, 0.3]))
def test_any_engine_output_decodes_to_the_same_kind_of_table(real):
    schema, made = scrambled_trip(real)
    check_same_kind_of_table(real, made, schema)


@given(tables(st.integers(6, 40), [0, 0.5, 0.9]))
def test_tiny_and_mostly_empty_tables_decode(real):
    assert scrambled_trip(real)[1].shape == real.shape


@given(st.lists(st.floats(allow_nan=True) | st.integers(-3, 3).map(float), min_size=5, max_size=60))
def test_any_floats_stay_within_their_range(values):
    real = pd.Series(values, name="x")
    made = round_trip(real.to_frame())[1]["x"].dropna()
    assert made.between(real.min(), real.max()).all()


@given(st.lists(st.text(max_size=12), min_size=20, max_size=60, unique=True))
def test_any_unique_texts_are_replaced(texts):
    made = round_trip(pd.DataFrame({"x": texts}))[1]["x"]
    assert made.is_unique and set(made).isdisjoint(texts)


def test_every_kind_goes_through_a_model_file(tmp_path):
    real = generate(list(MAKERS), 200, 1, 0.1)
    Synthesizer(seed=0).fit(real).save(tmp_path / "m.duosynth")
    made = Synthesizer.load(tmp_path / "m.duosynth").sample(300, seed=1)
    assert list(made) == list(real)
    assert made.drop(columns="device_id").dtypes.equals(real.drop(columns="device_id").dtypes)
