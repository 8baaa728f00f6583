"""pandas' periods, which Parquet holds as integers with a note."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

from duosynth import Synthesizer, read_table, release, write_table

MONTHS = pd.period_range("2024-01", periods=6, freq="M")
REAL = pd.DataFrame({"month": MONTHS.repeat(50), "n": range(300), "y": [0, 0, 1] * 100})


@pytest.fixture
def source(tmp_path):
    REAL.to_parquet(tmp_path / "in.parquet")
    return tmp_path / "in.parquet"


@pytest.mark.parametrize("freq", ["M", "Q-MAR", "W", "D", "15min"])
def test_periods_come_back_as_a_column_and_as_an_index(freq, tmp_path):
    periods = pd.period_range("2024-01-01", periods=3, freq=freq, name="at")
    real = pd.DataFrame({"due": periods.where([True, False, True])}, periods)
    real.to_parquet(tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), real)


def test_a_fresh_process_knows_periods(source, tmp_path):
    for words in (
        f"fit {source.name} --target y --out m.duosynth",
        "sample m.duosynth --out s.parquet",
    ):
        subprocess.run([sys.executable, "-m", "duosynth", *words.split()], cwd=tmp_path, check=True)
    assert set(pd.read_parquet(tmp_path / "s.parquet")["month"]) == set(MONTHS)


def test_a_release_keeps_periods(source, tmp_path):
    release(source, target="y", out=tmp_path / "out", seed=0)
    assert set(pd.read_parquet(tmp_path / "out/share/synthetic.parquet")["month"]) == set(MONTHS)


def test_an_arrow_table_keeps_periods():
    made = Synthesizer(seed=0).fit(pa.Table.from_pandas(REAL)).sample(300)
    assert set(made.to_pandas()["month"]) == set(MONTHS)


def test_other_formats_get_periods_as_text(source, tmp_path, written):
    frame = read_table(source)[:1]
    assert written(frame) == "month,n,y\n2024-01,0,0\n"
    write_table(frame, f"sqlite:///{tmp_path / 'out.db'}#t")
    with closing(sqlite3.connect(tmp_path / "out.db")) as database:
        assert database.execute("SELECT month FROM t").fetchall() == [("2024-01",)]


def test_periods_that_were_turned_into_text_are_written_as_text(source, tmp_path):
    write_table(read_table(source).astype({"month": "str"}), tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["month"][0] == "2024-01"
