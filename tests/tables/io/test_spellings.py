"""Each spelling gives the right values, and comes back as it was."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthError, DuosynthWarning, read_table

T, D = pd.Timestamp, pd.Timedelta
SPELLED = {
    "integers": (["5", "-12", "0"], "int64", [5, -12, 0]),
    "integers with gaps": (["5", "", "7"], "Int64", [5, None, 7]),
    "question marks": (["5", "?", "7"], "Int64", [5, None, 7]),
    "R's missing": (["1.5", "NA", "2"], "float64", [1.5, None, 2]),
    "whole floats": (["200.0", "0.25", "3.0"], "float64", [200, 0.25, 3]),
    "shortest": (["2", "0.125", "3.5"], "float64", [2, 0.125, 3.5]),
    "cents": (["12.50", "0.00", "-3.07"], "float64", [12.5, 0, -3.07]),
    "large": (["123456789012.25", "20000000000.50"], "float64", [123456789012.25, 2e10 + 0.5]),
    "tiny": (["0.00000001", "0.00000020"], "float64", [1e-8, 2e-7]),
    "decimal comma": (["12,5", "-0,25"], "float64", [12.5, -0.25]),
    "thousands": (["1,234,567", "950"], "int64", [1234567, 950]),
    "German": (["1.234,50 €", "-7,00 €"], "float64", [1234.5, -7]),
    "French": (["1\u202f234,5", "7,25"], "float64", [1234.5, 7.25]),
    "Swiss": (["CHF 1'234.50", "CHF 7.00"], "float64", [1234.5, 7]),
    "accounting": (["$1,234.50", "($7.00)"], "float64", [1234.5, -7]),
    "brackets after the symbol": (["$1,234.50", "$(7.00)"], "float64", [1234.5, -7]),
    "lakhs": (["₹1,23,45,678", "₹12,345", "₹950"], "int64", [12345678, 12345, 950]),
    "debits and credits": (["12.50 CR", "7.00 DR"], "float64", [12.5, -7]),
    "sides in brackets": (["1,012.50(Cr)", "7.00(Dr)"], "float64", [1012.5, -7]),
    "marked debits": (["12.50", "7.00DR"], "float64", [12.5, -7]),
    "debits alone": (["12.50 DR", "7.00 DR"], "float64", [-12.5, -7]),
    "codes like debits": (["1250", "700DR"], "str", ["1250", "700DR"]),
    "rupees": (["Rs. 12.50", "Rs. 7.00"], "float64", [12.5, 7]),
    "sign after the symbol": (["$-68.00", "$7.50"], "float64", [-68, 7.5]),
    "sign before the symbol": (["-$68.00", "$7.50"], "float64", [-68, 7.5]),
    "trailing minus": (["12.50-", "7.00"], "float64", [-12.5, 7]),
    "zero-filled": (["0000012.50", "0001200.00-"], "float64", [12.5, -1200]),
    "diagnoses": (["008.45", "250.00"], "str", ["008.45", "250.00"]),
    "percent": (["12.5%", "100.0%"], "float64", [12.5, 100]),
    "exponents": (["1.50E+03", "-2.25E-04"], "float64", [1500, -0.000225]),
    "infinities": (["Inf", "-Inf", "1.5"], "float64", [np.inf, -np.inf, 1.5]),
    "booleans": (["TRUE", "FALSE"], "bool", [True, False]),
    "booleans with gaps": (["true", "", "false"], "boolean", [True, None, False]),
    "leading zeros": (["007", "120"], "str", ["007", "120"]),
    "card numbers": (["4111111111111111", "5"], "str", ["4111111111111111", "5"]),
    "Namibia": (["NA", "", "DE"], "str", ["NA", None, "DE"]),
    "unknown text": (["a", "?", "b"], "str", ["a", None, "b"]),
    "unknown beside empty": (["a", "?", ""], "str", ["a", "?", None]),
    "mixed codes": (["12", "12A"], "str", ["12", "12A"]),
    "like exponents": (["12E3", "4512"], "str", ["12E3", "4512"]),
    "telephones": (["+4915112345", "+4915154321"], "str", ["+4915112345", "+4915154321"]),
    "addresses": (["192.168.100.200"] * 2, "str", ["192.168.100.200"] * 2),
    "versions": (["1.2.10", "3.11.12"], "str", ["1.2.10", "3.11.12"]),
    "terms": (["36 months", "60 months"], "str", ["36 months", "60 months"]),
    "sort codes": (["20-45-77", "40-11-62"], "str", ["20-45-77", "40-11-62"]),
    "all empty": (["", ""], "float64", [None, None]),
    "ISO dates": (["2024-02-29", ""], "datetime64[us]", [T("2024-02-29"), None]),
    "MySQL's gaps": (["2024-02-29", "0000-00-00"], "datetime64[us]", [T("2024-02-29"), None]),
    "SAP's gaps": (["29.02.2024", "00.00.0000"], "datetime64[us]", [T("2024-02-29"), None]),
    "no date in digits": (["20240229", "00000000"], "int64", [20240229, 0]),
    "a code of zeros": (["12345678", "00000000"], "str", ["12345678", "00000000"]),
    "doors": (["2 DR", "4 DR"], "str", ["2 DR", "4 DR"]),
    "a signed debit": (["-2.50 DR", "4.00 DR"], "str", ["-2.50 DR", "4.00 DR"]),
    "far dates": (["9999-12-31"], "datetime64[us]", [dt.datetime(9999, 12, 31)]),
    "US": (
        ["2/24/15 2:47", "6/7/15 20:39"],
        "datetime64[us]",
        [T("2015-02-24 02:47"), T("2015-06-07 20:39")],
    ),
    "day first": (["31.01.2024", "01.02.2024"], "datetime64[us]", [T(2024, 1, 31), T(2024, 2, 1)]),
    "Oracle": (["05-JAN-99", "05-JAN-68"], "datetime64[us]", [T(1999, 1, 5), T(2068, 1, 5)]),
    "Oracle's timestamps": (
        ["01-JAN-24 05.44.34.000000 AM", "13-FEB-24 12.04.00.250000 PM"],
        "datetime64[us]",
        [T("2024-01-01 05:44:34"), T("2024-02-13 12:04:00.25")],
    ),
    "Db2": (["2024-01-02-15.44.34.000120"], "datetime64[us]", [T("2024-01-02 15:44:34.00012")]),
    "HTTP": (
        ["Mon, 01 Jan 2024 05:44:34 GMT", "Sun, 14 Jan 2024 23:00:00 GMT"],
        "datetime64[us, UTC]",
        [T("2024-01-01 05:44:34Z"), T("2024-01-14 23:00Z")],
    ),
    "SAS": (["05JAN2024:09:30:00"], "datetime64[us]", [T("2024-01-05 09:30")]),
    "in words": (
        ["March 3, 2021 12:05 AM", "May 14, 2021 1:05 PM"],
        "datetime64[us]",
        [T("2021-03-03 00:05"), T("2021-05-14 13:05")],
    ),
    "UTC": (["2024-01-02T03:04:05.120Z"], "datetime64[us, UTC]", [T("2024-01-02 03:04:05.12Z")]),
    "offset": (
        ["2024-01-02 03:04:05-0330"],
        "datetime64[us, UTC-03:30]",
        [T("2024-01-02 06:34:05Z")],
    ),
    "nanoseconds": (
        ["2024-01-02 03:04:05.000000007"],
        "datetime64[ns]",
        [T("2024-01-02 03:04:05.000000007")],
    ),
    "times": (["09:30", "", "23:59"], "timedelta64[us]", [D("9h30min"), None, D("23h59min")]),
    "durations": (
        ["0 days 00:08:03", "", "-1 days +23:59:00", "400 days 00:00:00"],
        "timedelta64[us]",
        [D(seconds=483), None, D(minutes=-1), D(days=400)],
    ),
    "fine durations": (["0 days 00:00:01.500000"], "timedelta64[us]", [D(seconds=1.5)]),
    "ISO durations": (
        ["P0DT0H8M3S", "P-1DT23H59M0S", "P2DT10H0M10.050S"],
        "timedelta64[us]",
        [D(seconds=483), D(minutes=-1), D(days=2, hours=10, milliseconds=10_050)],
    ),
    "payment terms": (["30 days", "60 days"], "str", ["30 days", "60 days"]),
    "tenors": (["P1D", "P7D", "PT1H"], "str", ["P1D", "P7D", "PT1H"]),
}


def column_text(cells):
    return "n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize("name", SPELLED)
def test_a_spelling_is_read_and_written_back(name, saved, written, read_quietly):
    cells, dtype, values = SPELLED[name]
    frame = read_quietly(saved(column_text(cells)))
    assert str(frame["x"].dtype) == dtype
    assert [None if pd.isna(value) else value for value in frame["x"]] == values
    assert written(frame) == column_text(cells)


def test_a_few_exponents_leave_a_column_of_integers(saved, written):
    frame = read_table(saved(column_text(["20000", "5.00E+05"])))
    assert frame["x"].tolist() == [20000, 500000]
    assert written(frame) == column_text(["20000", "500000"])


def test_many_values_make_units_and_compact_dates_certain(saved, written):
    text = "day,weight\n" + "".join(f"202401{n:02},{n}.5 kg\n" for n in range(1, 31))
    frame = read_table(saved(text))
    assert frame.iloc[-1].tolist() == [T("2024-01-30"), 30.5]
    assert written(frame) == text


def test_a_long_column_of_distinct_numbers_is_read_like_a_short_one(saved, written):
    cells = [f"{n / 4 - 300:.2f}" for n in range(2500)] + ["", "NA", "NA", "1e-05"]
    frame = read_table(saved(column_text(cells)))
    assert frame["x"].dropna().tolist() == [*(np.arange(2500) / 4 - 300), 1e-5]
    assert written(frame) == column_text([*cells[:2500], "NA", "NA", "NA", "0.00001"])


@pytest.mark.parametrize("odd", ["1-2", "1.2.3.4", "--1", "1e", "-.", "1+1"])
def test_what_only_has_a_numbers_characters_is_text(odd, saved):
    assert read_table(saved(column_text(["1.5", odd])))["x"].tolist() == ["1.5", odd]


def test_changing_offsets_keep_their_instants(saved):
    cells = ["2024-01-01 12:00+01:00", "2024-01-02 12:00+01:00", "2024-07-01 12:00+02:00"]
    assert read_table(saved(column_text(cells)))["x"].tolist() == [T(cell) for cell in cells]


@pytest.mark.parametrize(
    ("cells", "flag", "options", "value"),
    [
        (["01/02/2024", "03/04/2024"], "--date-order", {"date_order": "dmy"}, T("2024-02-01")),
        (["01/02/2024", "03/04/2024"], "--date-order", {"date_order": "mdy"}, T("2024-01-02")),
        (["24-01-31", "24-01-15"], "--date-order ymd", {"date_order": "ymd"}, T("2024-01-31")),
        (["7.375", "2.125"], "--decimal", {"decimal": "."}, 7.375),
        (["7.375", "2.125"], "--decimal", {"decimal": ","}, 7375),
        (["7,375", "950"], "--decimal", {"decimal": "."}, 7375),
    ],
)
def test_what_is_ambiguous_is_refused_until_declared(cells, flag, options, value, saved):
    path = saved(column_text(cells))
    with pytest.raises(DuosynthError, match=f"'x'.*{flag}") as refusal:
        read_table(path)
    assert cells[0] not in str(refusal.value)
    assert read_table(path, **options)["x"][0] == value


def test_other_columns_settle_an_ambiguous_one(saved, read_quietly):
    frame = read_quietly(saved("a;b;c;d\n1.250;01/02/2024;0,5;31/12/2024\n"))
    assert frame.iloc[0].tolist()[:2] == [1250, T("2024-02-01")]


def test_between_commas_a_point_is_decimal_but_not_in_silence(saved):
    with pytest.warns(DuosynthWarning, match="--decimal"):
        assert read_table(saved("n,x\n1,51.507\n2,48.850\n"))["x"].tolist() == [51.507, 48.85]
    with pytest.raises(DuosynthError, match="--decimal"):
        read_table(saved("n,x\n1,950\n2,1.250\n"))


def test_a_stray_word_among_numbers_is_pointed_out_and_can_be_declared(saved, written):
    text = column_text([*map(str, range(30)), "withheld"])
    with pytest.warns(DuosynthWarning, match=r"'x'.*row 31.*--missing") as notices:
        assert read_table(saved(text))["x"].dtype == "str"
    assert "withheld" not in str(notices[0].message)
    frame = read_table(saved(text), missing=["withheld"])
    assert frame["x"].dtype == "Int64"
    assert written(frame) == text


@pytest.mark.parametrize("odd", ["01/31/2024", "30/02/2024"])
def test_dates_that_no_format_fits_are_pointed_out(odd, saved):
    cells = [f"{day}/01/2024" for day in range(13, 25)] + [odd]
    with pytest.warns(DuosynthWarning, match="no one format"):
        assert read_table(saved(column_text(cells)))["x"].tolist() == cells


@pytest.mark.parametrize(
    "shapes",
    [("{}.50", "{},50"), ("${}.50", "€{}.50"), ("{},0,000", "{}.50"), ("kr {}.50", "kr {}.25")],
)
def test_amounts_that_no_format_fits_are_pointed_out(shapes, saved):
    cells = [shape.format(n) for n in range(1, 9) for shape in shapes]
    with pytest.warns(DuosynthWarning, match="like numbers, but no one format"):
        assert read_table(saved(column_text(cells)))["x"].tolist() == cells


def test_a_column_can_be_kept_as_text(saved):
    assert read_table(saved(column_text(["1.10", "1.1"])), text=["X"])["x"].tolist() == [
        "1.10",
        "1.1",
    ]


def test_writing_a_changed_frame_loses_nothing(saved, written):
    frame = read_table(saved("amount,day,gone,kind\n$1.50,1/31/99,1,7\n"))
    frame = frame.drop(columns="gone").assign(
        amount=0.125, day=T("1950-01-31 08:30"), kind="seven", extra=2.0
    )
    assert written(frame) == "amount,day,kind,extra\n$0.125,1/31/1950 08:30:00,seven,2.0\n"


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20))
def test_any_float_survives_a_file(tmp_path_factory, written, values):
    text = written(pd.DataFrame({"n": 0.5, "x": values}))
    assert [float(line.split(",")[1]) for line in text.splitlines()[1:]] == values
    path = tmp_path_factory.mktemp("floats") / "t.csv"
    path.write_text(text)
    assert read_table(path)["x"].tolist() == values


@given(
    st.lists(st.integers(-(10**12), 10**12), max_size=15),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "{} €", "{}%"]),
)
def test_money_in_any_locale_comes_back(saved, written, cents, marks, shape):
    cents = [*cents, 123456780]
    local = str.maketrans(",.", marks)
    text = column_text([shape.format(f"{c / 100:,.2f}".translate(local)) for c in cents])
    frame = read_table(saved(text))
    assert frame["x"].tolist() == [c / 100 for c in cents]
    assert written(frame) == text


@given(
    st.lists(st.datetimes(dt.datetime(1970, 1, 1), dt.datetime(2060, 1, 1)), max_size=15),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y/%m/%d"]),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %H:%M:%S.%f"]),
)
def test_timestamps_in_any_format_come_back(saved, written, moments, date, time):
    cells = [moment.strftime(date + time) for moment in [*moments, dt.datetime(2001, 3, 24, 5)]]
    frame = read_table(saved(column_text(cells)))
    assert frame["x"].tolist() == [dt.datetime.strptime(cell, date + time) for cell in cells]
    assert written(frame) == column_text(cells)


@pytest.mark.parametrize("years", [(21, 22, 23), (9, 10, 11)])
def test_a_declared_year_first_wins_though_the_last_part_never_varies(years, saved):
    path = saved(column_text([f"{y:02}/{m:02}/01" for y in years for m in range(1, 13)]))
    assert read_table(path, date_order="ymd")["x"][1] == T(2000 + years[0], 2, 1)


@pytest.mark.parametrize(
    ("cells", "zero"),
    [
        ([" $1,234.50 ", " $-   ", " $(7.00)"], "$0.00"),
        (["1.234,50 €", " -   € ", "-7,00 €"], "0,00 €"),
    ],
)
def test_an_accounting_dash_is_zero(cells, zero, saved, written, read_quietly):
    table = read_quietly(saved("".join(f"{cell};x\n" for cell in ["paid", *cells])), header=True)
    assert table["paid"].tolist() == [1234.5, 0, -7]
    assert f"\n{zero};" in written(table)


def test_a_sign_may_stand_apart(saved, read_quietly):
    table = read_quietly(saved(column_text(["+ $19.44", "- $7.00"])))
    assert table["x"].tolist() == [19.44, -7]
