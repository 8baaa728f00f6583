"""The guarantee is for a row, and nothing may suggest that it covers a busy customer."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

from duosynth import DuosynthError, DuosynthWarning, Synthesizer, release
from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.private.people import named_key
from duosynth.tables.io.api import load_table

LOOSE = {"engine": "dp", "settings": {"epsilon": 30, "rounds": 1}, "target": "y"}


def payments(people, rows=6_000):
    rng = np.random.default_rng(0)
    who = np.arange(rows) % people
    return pd.DataFrame(
        {
            "customer_id": [f"C{n:05}" for n in who],
            "zip": rng.choice(90_000, people, replace=False)[who] + 10_000,
            "age": rng.integers(18, 90, people)[who],
            "y": (rng.random(rows) < 0.3).astype(int),
        }
    )


def released(frame, out, **audit):
    made = release(frame, out=out, classifiers="lightgbm", recipe={"audit": audit}, **LOOSE)
    return made.verdict, json.loads((made.private / "report.json").read_text())


def test_customers_on_both_sides_of_the_coin_rule_out_a_pass(tmp_path):
    verdict, report = released(payments(120), tmp_path)
    assert verdict != "pass"
    assert any("same people" in reason for reason in report["privacy"]["reasons"])


def test_a_named_key_is_held_out_whole_and_shows_the_leak(tmp_path):
    verdict, report = released(payments(120), tmp_path, key="Customer_ID")
    assert (verdict, report["customer"]) == ("fail", "customer_id")
    assert report["holdout"]["rows"] % 50 == 0


def test_a_key_of_one_value_is_refused_before_the_budget_is_spent(tmp_path):
    recipe = {"audit": {"key": "customer_id"}, "budget": {"ledger": str(tmp_path / "l.json")}}
    with pytest.raises(DuosynthError, match="Too few values of 'customer_id'"):
        release(payments(1), out=tmp_path / "out", recipe=recipe, **LOOSE)
    assert not (tmp_path / "l.json").exists()


@pytest.mark.parametrize("extra", ["", ",1\n"])
def test_no_row_decides_whether_other_rows_share_a_coin(tmp_path, extra):
    (path := tmp_path / "t.csv").write_text("who,y\n" + "ann,0\n?,1\n" * 9 + extra)
    recipe = load_recipe({"audit": {"key": "who"}})
    assert named_key(load_table(path, recipe), recipe)[:18].isna().sum() == 9


@pytest.mark.parametrize(
    ("people", "name", "key", "told"),
    [
        (100, "customer_id", None, True),
        (500, "customer_id", None, False),
        (100, "customer_id", False, False),
        (100, "terminal_id", None, False),
        (100, "who", "who", True),
    ],
)
def test_a_fit_says_when_people_have_many_rows(people, name, key, told):
    frame = payments(people, 1_000).rename(columns={"customer_id": name})[[name, "y"]]
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", DuosynthWarning)
        Synthesizer(recipe={"audit": {"key": key}}, **LOOSE).fit(frame)
    assert any("is for one row" in str(notice.message) for notice in notices) == told


def test_a_named_key_that_stays_a_category_is_pointed_out():
    frame = pd.DataFrame({"store": ["north", "south"] * 500, "y": [0, 0, 0, 1] * 250})
    with pytest.warns(DuosynthWarning, match="'store', whose real values can be drawn"):
        Synthesizer(recipe={"audit": {"key": "store"}}, **LOOSE).fit(frame)
