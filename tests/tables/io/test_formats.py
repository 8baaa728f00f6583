"""Formats with types of their own, and what holds for every output."""

import datetime as dt
import json
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from duosynth import DuosynthError, DuosynthWarning, read_table, write_table
from duosynth.tables.io.api import check_destination, write_batches
from duosynth.tables.io.layout import Layout

OUTPUTS = ["t.csv", "t.csv.gz", "t.tsv", "t.jsonl", "t.jsonl.gz", "t.parquet", "t.xlsx"]
TYPED = pd.DataFrame(
    {
        "count": [1, -2, 3],
        "gaps": pd.array([None, 5, 6], "Int64"),
        "amount": [0.1, np.nan, -np.inf],
        "flag": [True, False, True],
        "code": ["007", None, "NA"],
        "day": pd.to_datetime(["2024-02-29", None, "1899-01-01"]),
        "at": pd.to_datetime(["2024-01-01 08:30:15", "2024-01-02 00:00:00", None]),
        "zoned": pd.to_datetime(["2024-01-01 08:30:15Z"] * 3),
    }
)


@pytest.mark.parametrize("name", OUTPUTS)
def test_every_format_gives_the_frame_back(name, tmp_path):
    write_table(TYPED, tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), TYPED)


@pytest.mark.parametrize("name", OUTPUTS)
def test_batches_make_one_table_and_the_same_bytes_each_time(name, tmp_path):
    paths = [tmp_path / folder / name for folder in "ab"]
    for path in paths:
        write_batches((TYPED[n : n + 1] for n in range(3)), path, Layout(), force=False)
    pd.testing.assert_frame_equal(read_table(paths[0]), TYPED)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_packed_files_hold_no_time_of_writing(tmp_path):
    write_table(TYPED, tmp_path / "t.csv.gz")
    assert (tmp_path / "t.csv.gz").read_bytes()[4:8] == bytes(4)
    write_table(TYPED, tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert {entry.date_time[0] for entry in book.infolist()} == {1980}
        assert str(dt.date.today()) not in book.read("docProps/core.xml").decode()


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_interrupted_write_leaves_the_old_file(name, tmp_path):
    def interrupted():
        yield TYPED
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_batches(interrupted(), tmp_path / name, Layout(), force=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("t.arff", 1, "extension"),
        ("t", 1, "extension"),
        ("t.parquet.gz", 1, "extension"),
        ("t.xlsx", 1_048_576, "at most 1,048,575"),
        ("taken.csv", 1, "--force"),
    ],
)
def test_a_bad_destination_is_refused_beforehand(name, rows, message, tmp_path):
    (tmp_path / "taken.csv").touch()
    with pytest.raises(DuosynthError, match=message):
        check_destination(tmp_path / name, force=False, rows=rows)


def test_parquet_keeps_its_types(tmp_path):
    moment = dt.datetime(2024, 7, 1, 8, 30)
    table = pa.table(
        {
            "small": pa.array([1, None], pa.int8()),
            "unsigned": pa.array([2**64 - 1, None], pa.uint64()),
            "single": pa.array([0.1, None], pa.float32()),
            "money": pa.array([Decimal("1234567.89"), None], pa.decimal128(12, 2)),
            "key": pa.array([Decimal(10**17 + 1), None], pa.decimal128(38, 0)),
            "long key": pa.array([Decimal(10**30 + 1), None], pa.decimal128(38, 0)),
            "day": pa.array([moment.date(), None]),
            "time": pa.array([moment.time(), None], pa.time32("ms")),
            "zoned": pa.array([moment, None], pa.timestamp("ms", "Europe/Berlin")),
            "gap": pa.array([dt.timedelta(days=3), None], pa.duration("s")),
            "digits": pa.array(["12", ""], pa.large_string()),
            "date as text": ["31/01/2024", None],
            "kind": pa.array(["a", None]).dictionary_encode(),
            "flag": [True, None],
            "nothing": pa.nulls(2),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    frame = read_table(tmp_path / "in.parquet")
    assert frame.loc[0, ["money", "date as text"]].tolist() == [
        1234567.89,
        dt.datetime(2024, 1, 31),
    ]
    write_table(frame, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(table)


def test_sparks_far_dates_and_long_decimals_come_back(tmp_path):
    table = pa.table(
        {
            "valid_to": [dt.datetime(2024, 1, 31, 9), dt.datetime(9999, 12, 31), None],
            "amount": pa.array([Decimal("12.34"), Decimal("-1e-7"), None], pa.decimal128(38, 18)),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet", flavor="spark", store_schema=False)
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == table.to_pydict()


@pytest.mark.parametrize(
    ("kind", "value"),
    [(pa.decimal32(6, 2), "1.5"), (pa.decimal256(60, 2), "1e45"), (pa.decimal256(76, 50), "1e-45")],
)
def test_decimals_of_every_width_come_back(kind, value, tmp_path):
    table = pa.table({"x": pa.array([Decimal(value), Decimal("-12.34"), Decimal(0), None], kind)})
    write_table(table, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == table.to_pydict()


def test_dates_and_times_from_text_get_their_own_types(saved, tmp_path):
    frame = read_table(saved("day,time\n31/01/2024,8:30\n"))
    write_table(frame.assign(band=pd.cut([5], [0, 10])), tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").to_pylist() == [
        {"day": dt.date(2024, 1, 31), "time": dt.time(8, 30), "band": "(0, 10]"}
    ]


def test_a_saved_pandas_index_is_no_column(tmp_path):
    TYPED.iloc[[2, 0, 1]].to_parquet(tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet")) == list(TYPED)


def test_a_named_pandas_index_is_one_again(tmp_path):
    real = pd.DataFrame({"n": pd.array([1, None], "Int8"), "x": [0.5, 2]})
    real.index = pd.DatetimeIndex(["2024-01-02", "2024-01-01"], name="at", tz="Asia/Tokyo")
    real.to_parquet(tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), real)


def test_json_strings_stay_strings(saved, written):
    lines = '{"zip":"90210","amount":"12.50","at":"2024-01-31T08:00:00Z","n":1,"note":" é\\n"}\n'
    frame = read_table(saved(lines, "t.jsonl"))
    assert frame.iloc[0].tolist() == ["90210", 12.5, pd.Timestamp("2024-01-31 08:00Z"), 1, " é\n"]
    assert written(frame, "out.jsonl") == lines


def test_json_records_may_differ(saved):
    records = [{"b": 1, "c": 10**20}, {"a": 1, "b": "n/a", "c": 2, "d": 3}, {"a": "x", "b": 2.5}]
    frame = read_table(saved("\n".join(map(json.dumps, records)), "t.ndjson"))
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == {
        "a": [None, "1", "x"],
        "b": [1, None, 2.5],
        "c": [str(10**20), "2", None],
        "d": [None, 3, None],
    }
    assert list(frame) == ["a", "b", "c", "d"]


def test_pythons_nan_is_a_gap_among_json_strings_and_booleans(saved):
    frame = read_table(saved('{"a":"NA","b":true}\n{"a":NaN,"b":NaN}\n', "t.jsonl"))
    assert frame.isna().to_numpy().tolist() == [[False, False], [True, True]]


def test_arff_numbers_are_declared_as_weka_allows(saved):
    text = "@relation\tr\n@attribute a integer\n@attribute b real [0, 9]\n@data\n1.5,2\n"
    assert read_table(saved(text, "t.arff")).iloc[0].tolist() == [1.5, 2]


@pytest.mark.parametrize("label", ["Ergebnis", "Gesamtergebnis", "Total général"])
def test_excels_own_labels_mark_a_row_of_totals(label, tmp_path):
    table = pd.DataFrame({"who": ["a", "b", label], "age": [30, 40, None], "paid": [1, 2, 3]})
    write_table(table, tmp_path / "t.xlsx")
    with pytest.warns(DuosynthWarning, match="totals"):
        assert len(read_table(tmp_path / "t.xlsx")) == 2


def test_arff(saved):
    frame = read_table(
        saved(
            "% a comment\n@RELATION claims\n@ATTRIBUTE 'the age' NUMERIC\n"
            "@attribute seen date \"yyyy-MM-dd HH:mm\"\n@attribute class{good,'very bad'}\n"
            "@data\n39,'2024-01-31 08:00',good\n?,'2024-02-01 09:30','very bad'\n",
            "t.arff",
        )
    )
    assert frame["the age"].tolist() == [39, pd.NA]
    assert frame["seen"][1] == pd.Timestamp("2024-02-01 09:30")
    assert frame["class"].tolist() == ["good", "very bad"]


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(
        tmp_path / "book.xlsx", {"default_date_format": "d/m/yy h:mm"}
    ) as book:
        book.add_worksheet("Cover").write_column(0, 0, ["Notes", "Private"])
        sheet = book.add_worksheet("Claims")
        sheet.write(1, 1, "Claims of 2024")
        sheet.write_row(3, 1, [" age", "code", "seen", "mixed"])
        for n in range(20):
            seen = dt.datetime(2024, 1, 1) + dt.timedelta(hours=12 * n)
            sheet.write_row(4 + n + (n > 5), 1, [n, f"{n:03}", seen, n if n % 2 else "x"])
        sheet.write_row(25, 1, ["Total", "", "", 100])
    return tmp_path / "book.xlsx"


def test_the_table_is_found_in_a_workbook(workbook):
    with pytest.warns(DuosynthWarning) as notices:
        frame = read_table(workbook)
    assert "--sheet" in str(notices[0].message)
    assert frame.shape == (20, 4)
    assert frame.iloc[1].to_dict() == {
        "age": 1,
        "code": "001",
        "seen": pd.Timestamp("2024-01-01 12:00"),
        "mixed": "1",
    }
    assert frame["age"].dtype == "int64"


def test_a_sheet_is_picked_by_name_or_number_and_kept(workbook, tmp_path):
    assert (
        list(read_table(workbook, sheet="cover"))
        == list(read_table(workbook, sheet=1))
        == ["Notes"]
    )
    with pytest.raises(DuosynthError, match="Did you mean 'Claims'"):
        read_table(workbook, sheet="Claim")
    write_table(read_table(workbook, sheet="Claims"), tmp_path / "out.xlsx")
    assert CalamineWorkbook.from_path(tmp_path / "out.xlsx").sheet_names == ["Claims"]


def test_what_excel_would_run_or_round_stays_text(tmp_path):
    texts = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "{=A1}", "mailto:a", "<r></is><f>1+1</f><is></r>"]
    write_table(pd.DataFrame({"=name": texts, "key": 10**17 + 1}), tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet
    assert "<f " not in sheet
    assert "hyperlink" not in sheet
    rows = (
        CalamineWorkbook.from_path(tmp_path / "t.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert rows == [["=name", "key"], *([text, str(10**17 + 1)] for text in texts)]


@pytest.mark.parametrize("name", ["t.parq", "t.parquet.gzip", "t.parquet.snappy"])
def test_parquet_is_read_under_its_other_names(name, tmp_path):
    real = pd.DataFrame({"n": [1, 2], "x": [0.5, 2]})
    real.to_parquet(tmp_path / name, compression="gzip")
    assert read_table(tmp_path / name).equals(real)
