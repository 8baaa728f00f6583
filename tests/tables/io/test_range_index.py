"""pandas saves an index of evenly spaced integers as a note, with no column."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duosynth import DuosynthWarning, Synthesizer, read_table


def numbered(*bounds, name="txn_id"):
    index = pd.RangeIndex(*bounds, name=name)
    return pd.DataFrame({"amount": [n % 50 + 0.5 for n in index]}, index)


@pytest.mark.parametrize("bounds", [(5000, 5003), (9, -9, -4), (0, 1_000_010)])
def test_a_named_range_is_a_column(bounds, tmp_path, read_quietly):
    (real := numbered(*bounds)).to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(
        read_quietly(tmp_path / "t.parquet"), real.reset_index()[["amount", "txn_id"]]
    )


def test_a_named_range_is_the_samples_index(tmp_path):
    numbered(5000, 5300).to_parquet(tmp_path / "t.parquet")
    Synthesizer(seed=0).fit(tmp_path / "t.parquet").sample_to(tmp_path / "s.parquet")
    made = pd.read_parquet(tmp_path / "s.parquet")
    assert (list(made), made.index.name, made.index.is_unique) == (["amount"], "txn_id", True)


@pytest.mark.parametrize("name", [None, "__null_dask_index__", "amount", "Amount"])
def test_a_range_with_no_name_of_its_own_is_no_column(name, tmp_path, read_quietly, written):
    numbered(3, name=name).to_parquet(tmp_path / "t.parquet")
    assert written(read_quietly(tmp_path / "t.parquet")) == "amount\n0.5\n1.5\n2.5\n"


def test_each_part_gives_its_own_range_or_column(tmp_path, read_quietly):
    numbered(10, 12).to_parquet(tmp_path / "a.parquet")
    numbered(20, 24).iloc[[0, 3, 1]].to_parquet(tmp_path / "b.parquet", index=True)
    numbered(0).to_parquet(tmp_path / "c.parquet")
    numbered(30, 32).to_parquet(tmp_path / "d.parquet")
    assert read_quietly(tmp_path)["txn_id"].tolist() == [10, 11, 20, 23, 21, 30, 31]


@pytest.mark.parametrize("source", ["b.parquet", "."])
def test_a_range_that_misses_the_rows_is_left_out_with_a_notice(source, tmp_path):
    table = pa.Table.from_pandas(numbered(10, 15))
    pq.write_table(table, tmp_path / "a.parquet")
    pq.write_table(table.slice(2), tmp_path / "b.parquet")
    with pytest.warns(DuosynthWarning, match="'txn_id' is left out"):
        assert list(read_table(tmp_path / source)) == ["amount"]
