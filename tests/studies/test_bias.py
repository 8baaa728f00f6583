import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from hypothesis import given
from hypothesis import strategies as st

from duosynth import Synthesizer
from duosynth.recipe.model import load_recipe
from duosynth.studies.bias.api import write_variants
from duosynth.studies.bias.design import Variant

ROWS = 12_000


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Fitted without a time column, which the command names."""
    real = mixed_table(2000)[["age", "amount", "is_fraud"]].assign(month=np.arange(2000) % 4)
    path = tmp_path_factory.mktemp("bias") / "m.duosynth"
    Synthesizer(target="is_fraud", seed=0).fit(real).save(path)
    return path


@pytest.fixture(scope="module")
def out(model):
    recipe = load_recipe(time="month", rows=ROWS, seed=0, bias={"group": "age>60"})
    write_variants(model, recipe, model.parent / "out")
    return model.parent / "out"


def read(out, name):
    return pd.read_csv(out / f"{name}.csv").assign(minority=lambda rows: rows["age"] > 60)


@pytest.mark.parametrize(
    ("number", "share", "early", "late"),
    [(1, 0.1, 1, 1), (2, 0.5, 5, 5), (3, 0.5, 1, 1), (4, 0.5, 5, 1), (5, 0.5, 1, 1)],
)
def test_sizes_and_rates_are_met_to_rounding_in_every_period(out, number, share, early, late):
    base, rows = read(out, "base"), read(out, f"variant-{number}")
    assert len(rows) == ROWS and rows["is_fraud"].mean() == 0.15
    assert ("x1" in rows) == (number in (3, 5))
    for month, part in rows.groupby("month"):
        same = base[base["month"] == month]
        assert (len(part), part["is_fraud"].sum()) == (len(same), same["is_fraud"].sum())
        assert part["minority"].sum() == pytest.approx(share * len(part), abs=1)
        ratio, minority = late if month == 3 else early, part[part["minority"]]
        rate = ratio * part["is_fraud"].mean() / (1 - share + ratio * share)
        assert minority["is_fraud"].sum() == pytest.approx(rate * share * len(part), abs=1)


@pytest.mark.parametrize(("number", "late_majority"), [(3, 2.93), (5, 0)])
def test_the_added_columns_separate_by_the_stated_distance(out, number, late_majority):
    rows = read(out, f"variant-{number}")
    for (late, minority), part in rows.groupby([rows["month"] == 3, "minority"]):
        along = (part["x1"] + part["x2"]).groupby(part["is_fraud"]).mean() / np.sqrt(2)
        expected = 0 if minority else late_majority if late else 2.93
        assert along.tolist() == pytest.approx([0, expected], abs=0.25)


def test_the_report_finds_the_bias_that_was_put_in(model, tmp_path):
    # The ratio counts only the false positives of one period, so it takes many rows to settle.
    bias = {"group": "age>60", "variants": [0, 2, 3]}
    out = tmp_path / "out"
    write_variants(model, load_recipe(time="month", rows=5 * ROWS, seed=0, bias=bias), out)
    found = {v["name"]: v for v in json.loads((out / "report.json").read_text())["variants"]}
    assert found["variant-2"]["fpr_ratio"]["high"] < 0.5 < found["base"]["fpr_ratio"]["low"]
    assert found["variant-3"]["tpr_at_5pct"]["value"] > found["base"]["tpr_at_5pct"]["value"]
    assert "age&gt;60" in (out / "report.html").read_text()


@given(st.lists(st.integers(0, 500), min_size=2, max_size=4), st.floats(0.01, 0.99))
def test_groups_divide_any_period_without_losing_a_row(others, share):
    base = np.array([sum(others) // 3, *others])[:, None]
    counts = Variant("", "", share).counts(base, 0, np.array([False]))
    assert counts.min() >= 0 and (counts.sum(axis=1) == base[:, 0]).all()


@given(st.integers(0, 999), st.floats(0.05, 0.95), st.sampled_from([1, 5]))
def test_a_few_frauds_a_day_add_up_to_the_asked_prevalence(seed, share, ratio):
    rng, late = np.random.default_rng(seed), np.arange(30) >= 22
    base = np.array([rng.poisson(2, 30), rng.poisson(800, 30)])
    counts = Variant("", "", share, (ratio, 1)).counts(base, 0, late).reshape(2, 30, 2)
    for days, asked in ((~late, ratio), (late, 1)):
        (frauds, honest), (all_frauds, rest) = counts[:, days, 1].sum(1), base[:, days].sum(1)
        assert frauds + honest == pytest.approx(share * (all_frauds + rest), abs=0.51)
        expected = all_frauds * asked * share / (1 - share + asked * share)
        assert frauds == pytest.approx(expected, abs=0.51)


def test_a_third_small_class_gets_its_share_of_the_minority():
    base = np.array([[10] * 30, [800] * 30, [3] * 30])
    counts = Variant("", "", 0.1).counts(base, 0, np.arange(30) >= 20)
    assert counts[:, 1::2].sum(axis=1).tolist() == [30, 2400, 9]


def test_the_command_takes_other_sizes_and_repeats_by_seed(model, cli):
    flags = ["--group", "age>60", "--time", "month", "--rows", 400, "--seed", 1, "--variant", 1]
    for name in "ab":
        assert (
            cli("bias-variants", model, *flags, "--minority-share", 0.25, "--out", name).returncode
            == 0
        )
    assert Path("a/variant-1.csv").read_bytes() == Path("b/variant-1.csv").read_bytes()
    assert read(Path("a"), "variant-1")["minority"].sum() == pytest.approx(100, abs=2)
    assert not Path("a/base.csv").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--group"),
        (["--group", "age>200"], "age>200"),
        (["--group", "age>0"], "both groups"),
        (["--group", "is_fraud=1"], "cannot name the target"),
        (["--group", "month>1"], "another column"),
        (["--group", "age>60", "--rate", 0.9], "--prevalence-ratio"),
    ],
)
def test_impossible_variants_write_nothing(model, cli, flags, message):
    done = cli("bias-variants", model, "--time", "month", "--out", "out", *flags)
    assert done.returncode == 2 and message in done.stderr and not Path("out").exists()
