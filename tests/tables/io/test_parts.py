"""A folder of Parquet parts is one table."""

import hashlib
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duosynth import DuosynthError, Synthesizer, read_table, release, simulate_transactions


def in_parts(frame, folder, count=3, suffix=".snappy.parquet"):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), count)):
        frame.take(rows).to_parquet(folder / f"part-{number:05}{suffix}")
    (folder / "_SUCCESS").touch()
    (folder / ".part-00000.crc").write_bytes(b"crc")
    return folder


@pytest.mark.parametrize("suffix", [".snappy.parquet", ""])
def test_parts_give_the_same_sample_as_one_file(suffix, tmp_path):
    real = simulate_transactions(900, fraud_rate=0.2, seed=0)
    real.to_parquet(tmp_path / "whole.parquet")
    recipe, made = {"read": {"max_class_rows": 500}}, []
    for source in (tmp_path / "whole.parquet", in_parts(real, tmp_path / "parts", suffix=suffix)):
        with pytest.warns(match="Kept"):
            made.append(Synthesizer(target="is_fraud", recipe=recipe, seed=0).fit(source).sample())
    pd.testing.assert_frame_equal(*made)


def test_dasks_unnamed_index_is_no_column(tmp_path):
    rows = pd.DataFrame({"amount": [1.5, 2.5, 3.5]}, [4, 8, 9]).rename_axis("__null_dask_index__")
    assert read_table(in_parts(rows, tmp_path / "parts")).columns.tolist() == ["amount"]


def test_subfolders_give_columns(tmp_path):
    table = pa.table({"amount": [1.5, 2.5, 3.5], "month": [1, 2, 2], "town": ["a b/c", None, "d"]})
    pq.write_to_dataset(table, tmp_path / "year=2024", ["month", "town"])
    rows = read_table(tmp_path / "year=2024").sort_values("amount", ignore_index=True)
    pd.testing.assert_frame_equal(rows, table.to_pandas(), check_dtype=False)


def test_a_subfolder_may_repeat_a_column_be_long_or_be_blank(tmp_path):
    (inner := tmp_path / "month=01/at=202401011200/town=__HIVE_DEFAULT_PARTITION__").mkdir(
        parents=True
    )
    pq.write_table(pa.table({"month": [1]}), inner / "a.parquet")
    rows = read_table(tmp_path)
    assert rows[["month", "at"]].to_numpy().tolist() == [[1, 202401011200]]
    assert rows["town"].isna().all()


def test_a_subfolders_code_is_not_read_as_hexadecimal(tmp_path):
    pq.write_to_dataset(pa.table({"amount": [1.5], "shard": ["0x1A"]}), tmp_path, ["shard"])
    assert read_table(tmp_path)["shard"].tolist() == ["0x1A"]


def test_parts_may_differ_in_order_and_in_types_that_only_their_values_gave(tmp_path):
    pq.write_table(pa.table({"amount": [1, 2], "note": [None, None]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"note": ["x"], "amount": [2.5]}), tmp_path / "b.parquet")
    wanted = pd.DataFrame({"amount": [1, 2, 2.5], "note": [None, None, "x"]})
    pd.testing.assert_frame_equal(read_table(tmp_path), wanted)


def test_sparks_last_date_stays_in_its_year(tmp_path):
    table = pa.table({"ends": np.array(["9999-12-31"], "datetime64[us]")})
    pq.write_table(
        table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read_table(tmp_path)["ends"].dt.year.tolist() == [9999]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.parquet", pa.table({"other": [1]}), "differ in their columns"),
        ("b.parquet", pa.table({"amount": ["one"]}), "differ in their columns or types"),
        ("b.parquet", b"PAR1 cut short", "damaged"),
        ("manifest", b"{}", "it holds 'manifest'"),
        ("b.csv", b"amount\n1\n", "not of Parquet parts"),
        ("metadata/v1.metadata.json", b"{}", "not of Parquet parts"),
        ("_delta_log/0.json", b"{}", "deleted rows"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(name, content, message, tmp_path):
    pq.write_table(pa.table({"amount": [1]}), tmp_path / "a.parquet")
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        pq.write_table(content, path)
    with pytest.raises(DuosynthError, match=message):
        read_table(tmp_path)


def test_a_release_names_the_parts_by_their_hash_and_stays_out_of_them(tmp_path):
    folder = in_parts(simulate_transactions(600, fraud_rate=0.2, seed=0), tmp_path / "parts")
    with pytest.raises(DuosynthError, match="among the table's parts"):
        release(folder, target="is_fraud", out=folder / "out")
    release(folder, target="is_fraud", out=tmp_path / "out", seed=0)
    parts = sorted(folder.glob("part-*"))
    lines = "".join(f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.name}\n" for p in parts)
    manifest = json.loads((tmp_path / "out/private/manifest.json").read_text())
    assert manifest["data"] == {
        "file": "parts",
        "sha256": hashlib.sha256(lines.encode()).hexdigest(),
    }
    assert len(read_table(tmp_path / "out/share/synthetic.parquet")) == 600
