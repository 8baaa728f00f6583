"""A table whose large classes were sampled on reading gives what the whole table would."""

import json

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer, compare, read_table, release
from duosynth.recipe.model import load_recipe
from duosynth.studies.tune.rows import SearchRows
from duosynth.tables.io.api import load_table

ROWS = 40_000
CAP = {"read": {"max_class_rows": 2_000}}
AUDIT = {"audit": {"classifiers": "lightgbm", "attack_rows": 100}}


def payments(rate=0.02):
    rng = np.random.default_rng(0)
    fraud = rng.random(ROWS) < rate
    return pd.DataFrame({"amount": rng.lognormal(3 + 2 * fraud, 1).round(2), "fraud": fraud})


def sample(real, **recipe):
    return Synthesizer(target="fraud", seed=0, recipe=CAP | recipe).fit(real).sample(seed=0)


def test_a_labels_rarer_spelling_is_sampled_like_the_commoner(tmp_path):
    real = payments().assign(old=np.arange(ROWS) < ROWS // 20)
    labels = real["fraud"].astype(int).astype(str) + np.where(real["old"], ".0", "")
    real.assign(fraud=labels).to_csv(tmp_path / "t.csv", index=False)
    made = sample(tmp_path / "t.csv")
    assert made["fraud"].sum() == real["fraud"].sum()
    assert made["old"][made["fraud"] == 0].mean() == pytest.approx(0.05, abs=0.02)


def test_no_honest_row_gets_a_town_that_only_frauds_have():
    real, number = payments(), np.arange(ROWS)
    towns = np.where(number % 14 == 0, pd.Series(number % 2999).map("village {}".format), "city")
    made = sample(real.assign(town=np.where(real["fraud"], "offshore", towns)))
    assert (made["town"] == "offshore").groupby(made["fraud"]).mean().round(3).tolist() == [0, 1]


def test_a_rare_town_is_replaced_by_a_town_and_not_by_a_blank():
    real = payments()[:4000]
    towns = pd.Series("city", real.index).mask(real["fraud"])
    towns[real.index[real["fraud"]][:15]] = [f"village {number}" for number in range(15)]
    made = Synthesizer(target="fraud", seed=0).fit(real.assign(town=towns)).sample(seed=0)
    assert 8 <= made["town"][made["fraud"]].count() <= 22


@pytest.mark.parametrize(("rate", "cap"), [(0.02, 2_000), (0.2, 22_000)])
def test_quantiles_are_the_whole_tables(rate, cap):
    bins = {"amount": {"quantiles": 5}}
    made = sample(payments(rate), prepare={"bins": bins}, read={"max_class_rows": cap})
    assert made["amount"].value_counts(normalize=True).tolist() == pytest.approx(
        [0.2] * 5, abs=0.02
    )


def test_keys_are_estimated_for_each_class_at_its_own_share():
    rng, small = np.random.default_rng(0), np.arange(ROWS) < ROWS // 6
    key = np.where(small, rng.integers(0, 700, ROWS), rng.integers(1000, 2000, ROWS))
    made = sample(payments().assign(fraud=small, customer_id=key))
    keys = made.groupby("fraud")["customer_id"].nunique().tolist()
    assert keys == pytest.approx([1000, 700], rel=0.3)


def test_usefulness_is_scored_at_the_whole_tables_prevalence(tmp_path):
    def scores(name, recipe):
        done = release(payments(), target="fraud", out=tmp_path / name, seed=0, recipe=recipe)
        found = done.report.to_dict()
        assert found["prevalence"] == pytest.approx(0.02, abs=0.002)
        return [score["pr_auc"]["value"] for score in found["utility"][0]["scores"]]

    assert scores("sampled", CAP | AUDIT) == pytest.approx(scores("whole", AUDIT), abs=0.17)


@pytest.mark.parametrize(("asked", "moved"), [({"rows": 2_500}, False), ({"rate": 0.28}, True)])
def test_f1_is_said_to_move_only_if_the_whole_tables_differ_in_share(asked, moved, tmp_path):
    done = release(payments(), target="fraud", out=tmp_path, seed=0, recipe=CAP | AUDIT | asked)
    assert any("move F1" in note for note in done.report.to_dict()["notes"]) == moved


def test_a_comparison_says_that_it_sampled(tmp_path):
    compare(payments(), target="fraud", out=tmp_path, engines=["trees"], seed=0, recipe=CAP | AUDIT)
    assert "its large classes were sampled" in (tmp_path / "report.html").read_text("utf-8")


def test_a_search_knows_the_rare_class_when_both_were_sampled():
    recipe = load_recipe(CAP, target="fraud")
    classes = SearchRows.of(load_table(payments(0.2), recipe, capped=True), recipe, 0).split.classes
    assert classes.labels[classes.rare] is True


@pytest.mark.parametrize("asked", [{}, {"prepare": {"label_encode": ["src"]}}])
def test_a_key_that_only_the_whole_table_shows_is_still_hidden(asked, tmp_path):
    rng = np.random.default_rng(0)
    busy = rng.lognormal(0, 1, 2000)
    real = payments().assign(src=20_000 + rng.choice(2000, ROWS, p=busy / busy.sum()))
    done = release(real, target="fraud", out=tmp_path, seed=0, recipe=AUDIT | asked)
    assert json.loads((done.private / "manifest.json").read_text())["holdout"]["key"] == "src"
    assert not read_table(done.synthetic)["src"].isin(real["src"]).any()


def test_a_tiny_class_may_be_dropped(tmp_path):
    real = payments().replace({"fraud": {True: "yes", False: "no"}})
    real.loc[:1, "fraud"] = "typo"
    options = {"target": "fraud", "drop_tiny_classes": True, "rows": 2_000, "seed": 0}
    made = release(real, out=tmp_path, recipe=CAP | AUDIT, **options)
    assert set(read_table(made.synthetic)["fraud"]) == {"yes", "no"}
