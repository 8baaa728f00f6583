"""CSV as people save it gives the clean table, or a message that says what to do."""

import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthError, DuosynthWarning, read_table, write_table

ROWS = [["age", "name", "amount"], ["39", "Zoë", "1.5"], ["50", "Bo", "20.25"], ["7", "Bo", "3"]]
CLEAN = pd.DataFrame({"age": [39, 50, 7], "name": ["Zoë", "Bo", "Bo"], "amount": [1.5, 20.25, 3]})


def text(separator=",", end="\n", cell="{}", rows=ROWS):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


STYLES = {
    "plain": text(),
    "semicolons": text(";"),
    "decimal commas": text(";").replace(".", ","),
    "tabs": text("\t"),
    "bars": text("|"),
    "Windows": "\ufeff" + text(end="\r\n"),
    "old Mac": text(end="\r"),
    "all quoted": text(cell='"{}"'),
    "text quoted": '"age";"name";"amount"\n39;"Zoë";1.5\n50;"Bo";20.25\n7;"Bo";3\n',
    "spaced": text(", "),
    "spaced and quoted": text(", ", cell='"{}"'),
}
CLUTTER = {
    "stray spaces": text(cell=" {}\u00a0"),
    "no last line end": text().rstrip(),
    "empty rows": text(end="\n\n,,\n  \n"),
    "trailing separators": text(end=",\n"),
    "trailing separators under the header": text(end=",\n").replace("amount,", "amount"),
    "separator line": "sep=;\n" + text(";"),
    "joined files": text(rows=ROWS[:2]) + "\ufeff" + text(rows=[ROWS[0], *ROWS[2:]]),
    "decomposed accents": text().replace("ë", "e\u0308"),
}
ANNOUNCED = {
    "title": "Claims, by age\n\n" + text(),
    "padded title": "Claims;;\n;;\n" + text(";"),
    "title on two lines": '"Claims\nof 2024",,\n' + text(),
    "export details": "Exported,2024-01-31,\nBy,Finance,\n,,\n" + text(),
    "group names": "Person,,Money\n" + text(),
    "units": text(rows=[ROWS[0], ["-", "", "$"], *ROWS[1:]]),
    "totals": text() + "Total,,24.75\n",
}


@pytest.mark.parametrize("style", STYLES)
def test_a_style_is_understood_and_kept(style, saved, written, read_quietly):
    frame = read_quietly(saved(STYLES[style]))
    pd.testing.assert_frame_equal(frame, CLEAN)
    assert written(frame) == STYLES[style]


@pytest.mark.parametrize("clutter", CLUTTER)
def test_clutter_changes_nothing(clutter, saved, read_quietly):
    pd.testing.assert_frame_equal(read_quietly(saved(CLUTTER[clutter])), CLEAN)


@pytest.mark.parametrize("extra", ANNOUNCED)
def test_rows_that_are_not_data_are_left_out_with_a_notice(extra, saved):
    with pytest.warns(DuosynthWarning, match="row"):
        pd.testing.assert_frame_equal(read_table(saved(ANNOUNCED[extra])), CLEAN)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named_and_is_kept(encoding, saved, tmp_path):
    path = saved(text().encode(encoding))
    with pytest.raises(DuosynthError, match="--encoding"):
        read_table(path)
    frame = read_table(path, encoding=encoding)
    pd.testing.assert_frame_equal(frame, CLEAN)
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == path.read_bytes()


def test_a_missing_header_is_noticed_without_showing_the_row(saved, written):
    path = saved(text(rows=ROWS[1:]), "table.data")
    with pytest.raises(DuosynthError, match="--no-header") as refusal:
        read_table(path)
    assert "Zoë" not in str(refusal.value)
    frame = read_table(path, header=False)
    pd.testing.assert_frame_equal(frame, CLEAN.set_axis([f"column_{n}" for n in "123"], axis=1))
    assert written(frame) == text(rows=ROWS[1:])


def test_a_merchant_called_total_is_data(saved, read_quietly):
    assert len(read_quietly(saved("merchant,paid\nShell,5\nTotal,7\n"))) == 2


def test_a_title_is_skipped_above_rows_with_no_header(saved):
    with pytest.warns(DuosynthWarning, match="row 3"):
        frame = read_table(saved("Claims,,\n,,\n" + text(rows=ROWS[1:])), header=False)
    assert frame["column_1"].tolist() == [39, 50, 7]


def test_numbers_can_be_names(saved):
    assert list(read_table(saved("0,1,2\n5,6,7\n"))) == ["0", "1", "2"]
    assert list(read_table(saved("10,20\n5,6\n"), header=True)) == ["10", "20"]


def test_a_column_with_no_name_keeps_none(saved, written):
    assert written(read_table(saved(",a,b\n0,x,1.5\n1,y,2.5\n"))) == ",a,b\n0,x,1.5\n1,y,2.5\n"


def test_options_win_over_what_is_worked_out(saved):
    frame = read_table(saved("a b c\n" + text(" ")), separator="space", skip_rows=1)
    pd.testing.assert_frame_equal(frame, CLEAN)


def test_the_extension_picks_the_separator_of_the_output(saved, written):
    assert written(read_table(saved(text("\t"), "table.TSV"))) == text()
    assert written(read_table(saved(text(";"))), "out.tsv") == text("\t")


LONG = text(rows=[ROWS[0], *ROWS[1:] * 100])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "empty"),
        (text(rows=ROWS[:1]), "t.csv", "empty"),
        ("a,b, a\n1,2,3\n", "t.csv", "Duplicate column name 'a'"),
        (LONG + "1,secret\n", "t.csv", "Line 302 .* too few"),
        (LONG + "1,secret,2,3\n", "t.csv", "Line 302 .* too many"),
        (LONG + '1,Bo,"secret\n2,Bo,3\n', "t.csv", "Line 302 .* quote"),
        (LONG.encode() + b"1,secret\xff,3\n" * 2000, "t.csv", "--encoding"),
        (LONG + "1," + "secret" * 30_000 + ",3\n", "t.csv", "131,072 bytes"),
        (",".join(f"c{n}" for n in range(2001)) + "\n", "t.csv", "limit is 2,000"),
        (text().encode("utf-16-le"), "t.csv", "--encoding"),
        (gzip.compress(LONG.encode())[:-20], "t.csv.gz", "cut short"),
        ("secret", "t.csv.gz", "damaged"),
        ("secret", "t.parquet", "damaged"),
        ("secret", "t.xlsx", "damaged"),
        ("secret", "t.zip", "Unpack"),
        ("secret", "t.sqlite", "sqlite:///"),
        ('{"a": 1}\n["secret"]\n', "t.jsonl", "Line 2"),
        ('{"a": ["secret"]}\n', "t.jsonl", "'a' holds lists"),
        ("@relation r\n@attribute a numeric\n@data\nsecret\n", "t.arff", "not valid ARFF"),
        (
            "a,b,c\nkg,cm,sort\n" + "".join(f"{n},{n},x\n" for n in range(30)),
            "t.csv",
            "--skip-rows",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_bad_file_gets_its_cause_and_shows_no_cell(content, name, message, saved):
    with pytest.raises(DuosynthError, match=message) as refusal:
        read_table(saved(content, name))
    assert "secret" not in str(refusal.value).replace(str(saved("", name).parent), "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"separator": ";;"}, "one character"),
        ({"encoding": "rot13"}, "text encoding"),
        ({"seperator": ";"}, "Did you mean 'separator'"),
        ({"text": ["nmae"]}, "Did you mean 'name'"),
    ],
)
def test_a_bad_option_is_refused(options, message, saved):
    with pytest.raises(DuosynthError, match=message):
        read_table(saved(text()), **options)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(DuosynthError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(DuosynthError, match="folder"):
        read_table(tmp_path)


@given(
    st.lists(st.text(',;"\t\n\r |=é中a', max_size=8).map("x{}y".format), min_size=1, max_size=8),
    st.sampled_from(["t.csv", "t.tsv", "t.csv.gz", "t.jsonl", "t.parquet"]),
)
def test_any_text_survives_a_file(tmp_path, words, name):
    frame = pd.DataFrame({"word": words, "n": range(len(words)), "again": words})
    write_table(frame, tmp_path / name, force=True)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), frame)


@pytest.mark.parametrize(("between", "job"), [(", ", "cook"), (", ", "a, b"), (",", "a, b")])
@pytest.mark.parametrize(("rows", "place"), [(300, 5), (300, 200), (6_000, 5_000)])
def test_a_quote_after_a_space_is_seen_wherever_it_stands(saved, between, job, rows, place):
    lines = [between.join([str(n), "x" * 999, "clerk"]) for n in range(rows)]
    lines[place] = f'{place}{between}x, "{job}"'
    table = read_table(saved("\n".join([between.join(["n", "note", "job"]), *lines])))
    assert table["n"].tolist() == list(range(rows))
    assert table["job"].value_counts().to_dict() == {"clerk": rows - 1, job: 1}


def test_a_last_row_whose_loss_is_total_like_others_is_data(saved, read_quietly):
    assert len(read_quietly(saved("loss,salvage\n" + "Partial,5\nTotal,\n" * 3))) == 6


def test_a_hint_of_two_separators_is_no_hint(saved):
    assert read_table(saved("sep=;,\na;b\n1;2\n")).to_dict("list") == {"a": [1], "b": [2]}


def test_a_name_too_long_for_a_file_is_an_error_about_the_input(tmp_path):
    with pytest.raises(DuosynthError, match=r"Cannot read|There is no file"):
        read_table(tmp_path / f"{'x' * 300}.csv")


def test_late_stray_quotes_inside_cells_swallow_no_rows(saved):
    items = ["radio"] * 100 + [' "big tv', "radio", 'tv 32"', ' "Bob" Smith']
    table = read_table(saved("n,item\n" + "".join(f"{n},{it}\n" for n, it in enumerate(items))))
    assert table["item"].tolist() == [item.strip() for item in items]
