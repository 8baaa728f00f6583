"""Invented keys and sums that outgrow their column's type."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duosynth import Synthesizer, read_table, release

N = np.arange(1, 401)
SEVERAL_BATCHES = 33_000
TABLE = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(N)).round(3), "y": N % 4 == 0})


def typed(values, kind):
    return pd.array(pa.array(values).cast(pa.string()).cast(kind), pd.ArrowDtype(kind))


@pytest.mark.parametrize(
    ("keys", "wider"),
    [
        ((N + 32_000).astype("int16"), pa.int64()),
        (typed(N + 9_000, pa.decimal128(4)), pa.decimal128(38)),
        (N.astype("uint64") + (2**64 - 500), pa.decimal128(38)),
        (np.random.default_rng(0).integers(-(2**63), 2**63, len(N)), pa.int64()),
    ],
    ids=["int16", "decimal", "uint64", "hashed"],
)
def test_a_parquet_table_with_narrow_keys_is_released(tmp_path, keys, wider):
    TABLE.assign(id=keys).to_parquet(tmp_path / "real.parquet")
    made = release(tmp_path / "real.parquet", target="y", out=tmp_path / "out", seed=0)
    invented = pq.read_table(made.synthetic)["id"]
    assert invented.type == wider
    assert len(set(invented.to_pylist()) - set(keys.tolist())) == len(N)


@pytest.mark.parametrize("dtype", ["int16", "Int16", "int16[pyarrow]"])
def test_keys_that_outgrow_their_type_in_a_later_batch_widen_the_whole_sample(tmp_path, dtype):
    real = TABLE.assign(id=pd.array(N, dtype), grade=pd.Categorical(N % 3))
    model = Synthesizer(target="y", seed=0).fit(real)
    assert model.sample(100)["id"].dtype == dtype
    model.sample_to(tmp_path / "out.parquet", SEVERAL_BATCHES, seed=1)
    made, streamed = (
        model.sample(SEVERAL_BATCHES, seed=1),
        pd.read_parquet(tmp_path / "out.parquet"),
    )
    assert made["id"].dtype.numpy_dtype == streamed["id"].dtype.numpy_dtype == np.int64
    assert made.to_dict("list") == streamed.to_dict("list")
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]


@pytest.mark.parametrize(("kind", "unit"), [(pa.int8(), 1), (pa.decimal128(3, 1), 0.5)])
def test_a_sum_that_outgrows_its_type_is_kept(tmp_path, kind, unit):
    a, b = np.random.default_rng(0).integers(0, 120, (2, len(N)))
    b = np.minimum(b, (127 if unit == 1 else 199) - a)
    terms = {"a": a * unit, "b": b * unit, "total": (a + b) * unit}
    real = pa.table({name: pa.array(typed(values, kind)) for name, values in terms.items()})
    model = Synthesizer(seed=0, recipe={"rules": {"add": ["total = a + b"]}}).fit(real)
    model.sample_to(tmp_path / "out.parquet", 5_000, seed=1)
    made = read_table(tmp_path / "out.parquet").astype(float)
    assert made["total"].max() > terms["total"].max()
    assert made["total"].equals(made["a"] + made["b"])
    assert model.sample(5_000, seed=1).equals(pq.read_table(tmp_path / "out.parquet"))


def test_a_categorical_key_that_outgrows_its_type_in_a_later_batch_stays_categorical():
    real = TABLE.assign(id=pd.Categorical(N.astype("int16")))
    made = Synthesizer(target="y", seed=0).fit(real).sample(2 * SEVERAL_BATCHES)["id"]
    assert made.dtype == "category" and made.is_unique


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_hashes_that_fill_their_type_keep_it(dtype):
    limits = np.iinfo(dtype)
    keys = np.random.default_rng(0).integers(limits.min, limits.max, len(N), dtype)
    real = TABLE.assign(row_id=keys, customer_id=keys[N // 3])
    made = Synthesizer(target="y", seed=0).fit(real).sample(2_000)
    assert made.dtypes.equals(real.dtypes)
    assert not made[["row_id", "customer_id"]].isin(keys).any(axis=None)
