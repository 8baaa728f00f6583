"""Flags that must set a recipe's value aside, where merging the two would not do."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from helpers import mixed_table

from duosynth import Synthesizer


@pytest.fixture
def real(cli):
    frame = mixed_table(200)[["age", "tenure", "amount", "score"]].dropna()
    frame.to_csv("real.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("key", "flag", "rows"),
    [
        ('table = "t"', ["--query", "select * from t limit 70"], 70),
        ('query = "select * from t limit 70"', ["--table", "t"], 100),
    ],
)
def test_a_query_and_a_table_replace_each_other(cli, real, key, flag, rows):
    with closing(sqlite3.connect("real.db")) as database:
        real.head(100).to_sql("t", database, index=False)
    Path("r.toml").write_text(f"[read]\n{key}")
    assert cli("inspect", "sqlite:///real.db", "--recipe", "r.toml", *flag).stdout.startswith(
        f"{rows} rows"
    )


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ('pairs={"score": "age"}', {"shift": 0.4, "pairs": {"score": "age"}}),
        ("shift=null", {"shift": 0.1, "pairs": {"tenure": "age"}}),
    ],
)
def test_a_setting_is_replaced_whole_or_cleared(cli, real, flag, expected):
    Path("r.toml").write_text('[settings]\nshift = 0.4\npairs = { tenure = "age" }')
    fit = ["fit", "real.csv", "--engine", "kde-shift", "--recipe", "r.toml", "--out", "m"]
    assert cli(*fit, "--set", flag).returncode == 0
    assert expected.items() <= Synthesizer.load("m").details()["settings"].items()
