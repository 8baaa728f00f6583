"""Before any noise: one more row changes neither what is public nor how other rows are read."""

from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from duosynth import read_table
from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.private.headings import private_part, public_part
from duosynth.tables.io.api import load_table
from duosynth.tables.io.cells.words import MISSING_MARKS

NOON, LATER = "2024-03-01 12:00:00", "2024-03-02 12:00:00.000000001"


def text_file(cells, folder):
    (folder / "t.csv").write_text("n,x\n" + "".join(f"1,{cell}\n" for cell in cells))
    return folder / "t.csv"


def read_first(cells, folder):
    return read_table(text_file(cells, folder))


def parquet_file(cells, folder):
    pq.write_table(arrow_table(cells, folder), folder / "t.parquet")
    return folder / "t.parquet"


def arrow_table(cells, folder):
    return pa.table({"x": cells})


def objects(cells, folder):
    return pd.DataFrame({"x": pd.Series(cells, dtype=object)})


MARKS = [*MISSING_MARKS, *map(str.upper, MISSING_MARKS)]
NEIGHBOURS = [
    *(
        (source, *case)
        for source in (text_file, read_first)
        for case in (
            (["1", "2"], "2.5", {}),
            (["1", "2"], "", {}),
            (["1.5", "2.5"], "2.50000", {}),
            (["true", "false"], "NA", {}),
            (["Ayr", *filter(None, MARKS)], "", {}),
            ([NOON], LATER, {}),
            (["12:00"], "12:00:00.000000001", {}),
            (["1", "2"], "refused", {"columns": {"x": {"kind": "number"}}}),
        )
    ),
    *(
        (source, *case, {})
        for source in (parquet_file, arrow_table)
        for case in (([1, 2], None), ([True, False], None), ([NOON], LATER))
    ),
    (objects, [1, 2], 2.5, {}),
    (objects, [Decimal(1), Decimal(2)], Decimal("2.12345"), {}),
    (objects, [NOON], LATER, {}),
    (objects, ["Ayr", "Bath"], "secret", {"read": {"missing": ["secret"]}}),
    (objects, ["Ayr", "secret"], 7, {"read": {"missing": ["secret"]}}),
]


@pytest.mark.parametrize(("source", "cells", "extra", "options"), NEIGHBOURS)
def test_one_more_row_changes_nothing_but_itself(source, cells, extra, options, tmp_path):
    def taken(column):
        table = load_table(source(column, tmp_path), recipe)
        headings, layout = public_part(table, recipe)
        return headings, layout, private_part(table, headings)["x"][: len(usual)].tolist()

    recipe, usual = load_recipe(options), cells * 10
    *public, rows = taken(usual)
    *public_after, rows_after = taken([*usual, extra])
    assert public == public_after
    assert list(map(repr, rows)) == list(map(repr, rows_after))
