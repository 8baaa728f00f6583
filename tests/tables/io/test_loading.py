"""Sampling a large source, reading one table like another, and what a layout may hold."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import ValidationError

from duosynth import DuosynthError, DuosynthWarning, read_table, write_table
from duosynth.recipe.model import load_recipe
from duosynth.tables.classes import labelled_rows
from duosynth.tables.io.api import load_table, read_back, write_batches
from duosynth.tables.io.capping import cap_batches
from duosynth.tables.io.layout import Layout, Table

PLAIN = load_recipe()
CAPPED = load_recipe(target="Y", read={"max_class_rows": 500})
ROWS = np.arange(6000)
# The rare class comes last, as in a file that was sorted by its label.
LARGE = pd.DataFrame({"row": ROWS, "y": pd.array(np.where(ROWS < 5900, 0, 1), "Int64")})
LARGE.loc[:699, "y"] = None


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl", "frame"])
def test_small_classes_stay_whole_and_counts_stay_true(name, tmp_path):
    source = LARGE if name == "frame" else tmp_path / name
    if name != "frame":
        write_table(LARGE, source)
        assert len(read_table(source, max_class_rows=500)) == 6000
    with pytest.warns(DuosynthWarning, match="Kept 1,100 of 6,000"):
        table = load_table(source, CAPPED, capped=True)
    with pytest.warns(DuosynthWarning, match="Left out 700 rows"):
        frame, classes = labelled_rows(table, CAPPED)
    assert classes.counts == (5200, 100)
    assert frame["row"][frame["y"] == 1].tolist() == list(range(5900, 6000))
    quarters = np.histogram(frame["row"][frame["y"] == 0], 4, (700, 5900))[0]
    assert quarters.sum() == 500
    assert quarters.min() > 95


def test_the_sample_does_not_depend_on_how_rows_are_batched():
    whole = pa.Table.from_pandas(LARGE)
    _, at_once = cap_batches([whole], CAPPED)
    held, in_pieces = cap_batches((whole.slice(n, 250) for n in range(0, 6000, 250)), CAPPED)
    assert pa.concat_tables(held)["row"].to_pylist() == in_pieces.rows.tolist()
    assert in_pieces.rows.tolist() == at_once.rows.tolist()


def test_spellings_of_one_label_are_counted_together(saved):
    path = saved("x,y\n" + "1,0\n1, 0\n1,0\n" * 400 + "2,1\n" * 10)
    assert load_table(path, CAPPED, capped=True).label_totals.to_dict() == {0: 1200, 1: 10}


def test_a_wrong_target_is_refused_at_the_first_batch():
    def batches():
        yield pa.table({"y": ROWS})
        pytest.fail("read on")

    with pytest.raises(DuosynthError, match="more than 100 different values"):
        cap_batches(batches(), CAPPED)


TRAIN = "day;code;n;rate;Note\n31/01/2024;007;5;1.250,5;a\n01/02/2024;120;;2,0;?\n"


def test_a_table_is_typed_as_the_one_it_is_like(saved):
    train = load_table(saved(TRAIN), PLAIN)
    other = saved("Export\nnote;N;rate;code;day;extra\n?;7,0;1.250;120;01/02/2024;x\n", "o.csv")
    frame = load_table(other, PLAIN, like=train).frame
    assert list(frame) == [*train.frame, "extra"]
    assert frame.iloc[0, :4].tolist() == [pd.Timestamp("2024-02-01"), "120", 7, 1250.0]
    assert [frame[name].dtype.kind for name in ("n", "rate")] == ["i", "f"]
    assert frame["Note"].isna().all()
    assert load_table(saved("rate;n\n1.250;1\n"), PLAIN, like=train).frame["rate"][0] == 1250


def test_a_frame_is_typed_as_the_table_it_is_like(saved):
    train = load_table(saved(TRAIN), PLAIN)
    other = pd.DataFrame({"day": ["2024-03-04"], "code": [120], "n": [7.5], "rate": ["2.5"]})
    row = load_table(other, PLAIN, like=train).frame.iloc[0].tolist()
    assert row == [pd.Timestamp("2024-03-04"), "120", 7.5, 2.5]
    with pytest.raises(DuosynthError, match=r"'n' holds text .* --text"):
        load_table(other.assign(n="seven"), PLAIN, like=train)


@pytest.mark.parametrize("public", [False, True])
def test_a_written_file_is_read_back_without_doubt(public, saved, tmp_path):
    recipe = load_recipe(read={"header": False, "date_order": "dmy"})
    train = load_table(saved(TRAIN.partition("\n")[2]), recipe)
    layout = train.layout.public() if public else train.layout
    made = train.frame[1:].drop(columns="column_3").assign(column_4=1.125).reset_index(drop=True)
    write_batches([made], tmp_path / "made.csv", layout, force=False)
    back = read_back(tmp_path / "made.csv", Table(made, layout), PLAIN, columns=list(made))
    assert back.frame.iloc[0, :3].tolist() == [pd.Timestamp("2024-02-01"), "120", 1.125]


@pytest.mark.parametrize("name", ["made.csv", "made.xlsx"])
def test_no_written_row_or_name_is_tidied_away(name, tmp_path):
    made = pd.DataFrame({"a": ["Partial", "a", "Total"], "a ": ["x", "a ", None]})
    write_batches([made], tmp_path / name, Layout(), force=False)
    back = read_back(tmp_path / name, Table(made, Layout()), PLAIN, columns=list(made)).frame
    assert list(back) == ["a", "a "]
    assert back["a"].tolist() == made["a"].tolist()


def test_rows_above_an_expected_header_are_refused_unless_they_are_titles(saved):
    text = "town,paid,y\nLeeds,1.5,0\nHull,2.5,1\n"
    like = load_table(saved(text), PLAIN)
    with pytest.raises(DuosynthError, match="above the header, which is row 2, look like data"):
        load_table(saved("York,3.5,1\n" + text), PLAIN, like=like)
    with pytest.warns(DuosynthWarning, match="Left out the rows above"):
        assert len(load_table(saved("Rows:,2,\n" + text), PLAIN, like=like).frame) == 2


def test_a_layout_holds_no_cell(saved):
    text = "name,weight,paid\nAdaeze,12 Smith,$98765.43\nAdaeze,,$1.00\n"
    stored = load_table(saved(text), PLAIN).layout.model_dump_json()
    assert not any(cell in stored for cell in ("Adaeze", "Smith", "98765"))


def test_the_public_layout_is_the_same_whatever_one_row_spells(saved):
    first, second = (
        load_table(saved(f"a,b,c\n1.50,2024-01-31,x\n{row}\n"), PLAIN).layout
        for row in ("2.25,2024-01-31,y", "2,2024-01-31 08:00,?")
    )
    assert first != second
    assert first.public() == second.public()


@pytest.mark.parametrize(
    "altered",
    [
        {"suffix": "/../x.csv"},
        {"dialect": {"encoding": "zlib"}},
        {"dialect": {"separator": "\n"}},
        {"sheet": "a/b"},
        {"forms": {"x": {"family": "text", "stored": "list<item: int64>"}}},
        {"forms": {"x": {"family": "text", "spelling": {"kind": "number"}}}},
        {"forms": {"x": {"family": "timestamp", "spelling": {"kind": "moment"}}}},
        {"forms": {"x": {"family": "number", "spelling": {"kind": "number", "decimals": 10**9}}}},
        {"forms": {"x": {"family": "number", "spelling": {"kind": "number", "prefix": "=A1+"}}}},
    ],
)
def test_an_altered_layout_is_refused(altered):
    with pytest.raises(ValidationError):
        Layout.model_validate(altered)


def test_a_sample_of_rows_keeps_no_list_of_all_their_categories(tmp_path):
    names = pd.Series(np.arange(60_000)).map("T{}".format)
    grades = pd.Categorical(np.resize(["b", "a"], len(names)), ["c", "b", "a"])
    pd.DataFrame({"id": names.astype("category"), "grade": grades}).to_parquet(tmp_path / "t.pq")
    with pytest.warns(DuosynthWarning, match="Kept 500"):
        recipe = load_recipe(read={"max_class_rows": 500})
        frame = load_table(tmp_path / "t.pq", recipe, capped=True).frame
    assert set(frame["id"].cat.categories) == set(frame["id"]) < set(names)
    assert frame["grade"].cat.categories.tolist() == ["c", "b", "a"]
