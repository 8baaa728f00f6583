"""Reading options that were meant to choose rows, on a source that has no use for them."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer, evaluate, read_table, release, write_table

N = np.arange(300)
TABLE = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(N)).round(3), "y": N % 4 == 0})
QUERY = {"query": "SELECT * FROM t WHERE x < 1"}


def ignored(recwarn):
    messages = [str(each.message) for each in recwarn]
    return [message.split()[1] for message in messages if message.startswith("Ignored")]


@pytest.mark.parametrize(
    ("place", "options", "flags"),
    [
        ("{}/t.csv", QUERY, ["--query"]),
        ("{}/t.csv", {"sheet": 2, "skip_rows": 0}, ["--sheet"]),
        ("{}/t.xlsx", {"table": "t", "sheet": 1}, ["--table"]),
        ("{}/t.parquet", {"skip_rows": 2}, ["--skip-rows"]),
        ("{}/t.parquet", {"skip_rows": 0, "separator": ";", "header": True}, []),
        ("sqlite:///{}/t.db#t", {"table": "t", "sheet": 1}, ["--sheet"]),
    ],
)
def test_an_ignored_choice_of_rows_gets_a_notice(tmp_path, recwarn, place, options, flags):
    write_table(TABLE, source := place.format(tmp_path))
    assert len(read_table(source, **options)) == len(TABLE)
    assert ignored(recwarn) == flags


def test_a_frame_gets_one_only_for_a_query(recwarn):
    Synthesizer(recipe={"read": QUERY | {"sheet": 2, "skip_rows": 3}}).fit(TABLE)
    assert ignored(recwarn) == ["--query"]


@pytest.mark.parametrize(("name", "flags"), [("t.csv", ["--query"]), ("t.db", [])])
def test_a_release_speaks_once_and_not_of_its_own_output(tmp_path, recwarn, name, flags):
    write_table(TABLE, tmp_path / "t.csv")
    write_table(TABLE, f"sqlite:///{tmp_path}/t.db#t")
    source = tmp_path / name if flags else f"sqlite:///{tmp_path / name}"
    release(source, target="y", out=tmp_path / "out", seed=0, recipe={"read": QUERY})
    assert ignored(recwarn) == flags


@pytest.mark.parametrize(("name", "flags"), [("made.xlsx", []), ("made.csv", ["--sheet"])])
def test_evaluate_needs_only_one_source_that_heeds_an_option(tmp_path, recwarn, name, flags):
    paths = [tmp_path / each for each in (name, "train.csv", "holdout.csv")]
    for start, path in enumerate(paths):
        write_table(TABLE[start::3], path)
    evaluate(*paths, target="y", seed=0, recipe={"read": {"sheet": 1}})
    assert ignored(recwarn) == flags
