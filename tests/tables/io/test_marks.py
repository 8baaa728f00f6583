"""Values that the user declares missing are so in every format, and come back."""

import datetime as dt
import json
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duosynth import DuosynthWarning, Synthesizer, read_table, release, write_table

MARKS = ["-999", "9999-12-31", "withheld"]
MARKED = pd.DataFrame(
    {
        "count": [1, -999, 3],
        "amount": [1.5, -999, 2.25],
        "until": np.array(["2024-01-31T08:30", "9999-12-31", "2024-02-29"], "M8[us]"),
        "kind": pd.Categorical(["a", "withheld", "b"]),
    }
)


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet", "t.xlsx", "t.db#t"])
def test_marks_are_gaps_in_every_format_and_come_back(name, tmp_path):
    path = f"{'sqlite:///' * ('#' in name)}{tmp_path / name}"
    write_table(MARKED, path)
    frame = read_table(path, missing=MARKS)
    assert frame.isna().to_numpy().tolist() == [[False] * 4, [True] * 4, [False] * 4]
    write_table(frame, path, force=True)
    numbers = ["count", "amount"]
    pd.testing.assert_frame_equal(read_table(path)[numbers], MARKED[numbers])


def test_parquet_gets_its_commonest_kind_of_gap_back(tmp_path):
    table = pa.table({"marked": [1, -999, -999, None], "null": [1, -999, None, None]})
    pq.write_table(table, tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet", missing=MARKS), tmp_path / "out.parquet")
    found = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert found == {"marked": [1, -999, -999, -999], "null": [1, None, None, None]}


def test_samples_of_an_arrow_table_have_its_marks():
    real = pa.Table.from_pandas(pd.concat([MARKED] * 40), preserve_index=False)
    assert read_table(real, missing=MARKS).isna().sum().tolist() == [40] * 4
    rows = Synthesizer(recipe={"read": {"missing": MARKS}}, seed=0).fit(real).sample(60)
    assert rows.schema.types == real.schema.types
    assert set(rows["count"].to_pylist()) == {1, -999, 3}
    assert set(rows["kind"].to_pylist()) == {"a", "withheld", "b"}


def test_a_pandas_frames_marks_are_pointed_out_and_audited_as_values(tmp_path):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"x": rng.choice([-999, 1, 2], 400), "y": rng.integers(0, 2, 400)})
    plain = release(real, target="y", out=tmp_path / "a", seed=0)
    with pytest.warns(DuosynthWarning, match="'x'.*only to text"):
        declared = release(
            real, target="y", out=tmp_path / "b", recipe={"read": {"missing": MARKS}}, seed=0
        )
    assert declared.report.to_dict()["fidelity"] == plain.report.to_dict()["fidelity"]


@pytest.mark.parametrize("batches", [1, 2])
def test_a_declared_word_leaves_numbers_as_numbers(batches, saved, written):
    # With 1,000 keys a batch has 500 records, so the second holds nothing but the word.
    records = [{"n": 7} | dict.fromkeys(map(str, range(999 * (batches - 1))))]
    records += [{"n": 7}] * 499 + [{"n": "withheld"}]
    frame = read_table(saved("\n".join(map(json.dumps, records)), "t.jsonl"), missing=MARKS)
    assert written(frame[["n"]][-2:], "out.jsonl") == '{"n":7}\n{"n":null}\n'


@pytest.mark.parametrize("mark", ["00000000", "0.00"])
def test_a_padded_mark_spares_other_columns_zeros(mark, saved):
    frame = read_table(saved(f"x,y\n{mark},0\n12.50,1\n"), missing=[mark])
    assert frame.isna().sum().tolist() == [1, 0]


def test_a_mark_found_by_value_comes_back_in_its_columns_spelling(saved, written):
    text = "until;amount\n31.12.9999 00:00;-999,00 €\n13.01.2024 08:30;1,25 €\n"
    frame = read_table(saved(text), missing=MARKS)
    assert frame.isna().sum().tolist() == [1, 1]
    assert written(frame) == text


@pytest.mark.parametrize("cell", [dt.date(9999, 12, 31), Decimal("-999.00")])
def test_marks_among_a_frames_objects_are_pointed_out(cell):
    with pytest.warns(DuosynthWarning, match="only to text"):
        read_table(pd.DataFrame({"x": [cell]}), missing=MARKS)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", None])
def test_the_audit_reads_each_columns_gaps_as_they_were_written(name, tmp_path):
    rng = np.random.default_rng(0)
    choices = {"x": [-999, 1.5, 2.5], "word": ["-999", "a"], "y": [0, 1]}
    real = pd.DataFrame({column: rng.choice(cells, 400) for column, cells in choices.items()})
    if name:  # the frame remembers its marks, which the recipe does not name
        write_table(real, tmp_path / name)
        real = read_table(tmp_path / name, missing=MARKS)
    recipe = None if name else {"read": {"missing": MARKS}}
    with warnings.catch_warnings(action="ignore", category=DuosynthWarning):
        found = release(real, target="y", out=tmp_path / "out", recipe=recipe, seed=0)
    columns = found.report.to_dict()["fidelity"]["resemblance"][0]["columns"]
    assert max(column["tv"]["synthetic"] for column in columns) < 0.1


def test_a_typed_targets_zero_stays_a_label_where_zero_marks_an_unknown_zip(tmp_path):
    real = pd.DataFrame({"zip": ["0", "north", "south"] * 40, "fraud": [0, 0, 0, 1] * 30})
    real.to_parquet(tmp_path / "t.parquet")
    model = Synthesizer(target="fraud", recipe={"read": {"missing": ["0"]}}, seed=0)
    rows = model.fit(tmp_path / "t.parquet").sample(seed=0)
    assert rows["fraud"].value_counts().to_dict() == {0: 90, 1: 30}
    assert rows["zip"].isna().mean() == pytest.approx(1 / 3, abs=0.1)
