import json
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table

from duosynth.engines.registry import ENGINES, blueprint
from duosynth.engines.search import Choice, Layers, Range
from duosynth.recipe.model import load_recipe
from duosynth.releasing.holdout import split_table
from duosynth.studies.tune.proposals import propose
from duosynth.studies.tune.rows import SearchRows
from duosynth.tables.io.api import load_table

pytest.importorskip("optuna")

TUNE = ["tune", "real.csv", "--target", "is_fraud", "--engine", "kde-shift"]


@pytest.fixture
def real(cli):
    frame = mixed_table(600, rate=0.25)[["amount", "score", "channel", "is_fraud"]]
    frame.to_csv("real.csv", index=False)
    return frame


def report(folder):
    return json.loads(Path(folder, "report.json").read_text())


def test_the_search_never_sees_the_holdout(real):
    recipe = load_recipe(target="is_fraud")
    table = load_table(real.assign(row=np.arange(len(real)) + 0.5), recipe)
    seen = SearchRows.of(table, recipe, 3).split
    parts = [split_table(table, recipe, 3).holdout, seen.train.frame, seen.holdout]
    assert sorted(pd.concat(parts)["row"]) == table.frame["row"].tolist()


def test_a_killed_search_resumes_to_the_result_of_an_unbroken_one(real, cli):
    flags = [*TUNE, "--trials", "3", "--recipe", "r.toml"]
    Path("r.toml").write_text("[tune]\nparallel = 2\n[audit.lightgbm]\nn_estimators = 10")
    with subprocess.Popen([sys.executable, "-m", "duosynth", *flags, "--out", "killed"]) as run:
        while len(list(Path("killed/work").glob("*.json"))) < 2 and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    saved = {path: path.stat().st_mtime_ns for path in Path("killed/work").glob("*.json")}
    assert len(saved) >= 2 and cli(*flags, "--out", "killed", "--force").returncode == 0
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in saved.items())

    recipe = tomllib.loads(Path("killed/recipe.toml").read_text())
    assert cli(*flags, "--out", "whole", "--seed", recipe["seed"]).returncode == 0
    assert report("killed") == report("whole")
    trials = report("whole")["search"]["trials"]
    allowed = [t["scores"] for t in trials if t["scores"]["verdict"] != "fail"]
    assert len(trials) == 3
    assert trials[0]["scores"] == max(allowed, key=lambda s: s["tpr_at_5pct"]["synthetic-real"])
    won = {name: value for name, value in trials[0]["values"].items() if name != "undersample"}
    assert recipe.get("settings", {}) == won


def test_only_the_default_criterion_heeds_the_privacy_limits(real, cli):
    Path("r.toml").write_text("strict = true\n[limits]\nmembership = 0")
    flags = [*TUNE, "--trials", 2, "--set", "residual=1", "--recipe", "r.toml", "--out", "out"]
    refused = cli(*flags)
    assert refused.returncode == 2 and "No trial can be released" in refused.stderr
    assert report("out")["search"]["winner"] is None and not Path("out/recipe.toml").exists()
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert not any(claim in page for claim in ("recipe.toml", "winner", "within the privacy"))
    assert cli(*flags, "--criterion", "synthetic-synthetic", "--force").returncode == 0
    assert all("residual" not in trial["values"] for trial in report("out")["search"]["trials"])


def test_candidates_that_cannot_fill_the_quotas_are_counted(real, cli):
    real[["channel", "is_fraud"]].to_csv("real.csv", index=False)
    Path("r.toml").write_text("[filters]\ndrop_copies = true")
    assert cli(*TUNE, "--trials", 2, "--recipe", "r.toml", "--out", "out").returncode == 2
    assert report("out")["search"]["discarded"] == 2


def test_a_spent_time_budget_still_gives_the_recipe_as_it_stands(real, cli):
    assert cli(*TUNE, "--minutes", 1e-9, "--out", "out").returncode == 0
    assert [trial["values"] for trial in report("out")["search"]["trials"]] == [{}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--trials N"),
        (["--trials", 1, "--engine", "dp"], "voids differential privacy"),
        (["--trials", 1, "--positive", "7"], "has no class"),
        (["--trials", 1, "--time", "channel_"], "Did you mean"),
    ],
)
def test_a_search_that_cannot_be_is_refused(real, cli, flags, message):
    done = cli(*TUNE, "--out", "out", *flags)
    assert done.returncode == 2 and message in done.stderr and not Path("out").exists()


def test_proposals_stay_in_the_space_and_learn_from_history():
    space = {
        "x": Range(0.0, 1.0),
        "n": Layers(Range(1, 3), Range(8, 64, True)),
        "c": Choice((0.0, "a")),
    }
    tried = propose(space, [], 30, 0)
    assert all(1 <= len(v["n"]) <= 3 and 8 <= min(v["n"]) <= max(v["n"]) <= 64 for v in tried)
    later = propose(space, [(values, -abs(values["x"] - 0.9)) for values in tried], 8, 1)
    assert np.median([values["x"] for values in later]) > 0.7


@pytest.mark.parametrize("engine", [name for name in ENGINES if name != "dp"])
def test_an_engine_accepts_whatever_its_space_proposes(engine):
    for module in ENGINES[engine].needs:
        pytest.importorskip(module)
    for values in propose(blueprint(engine, {}).engine_type.search_space, [], 10, 0):
        settings = blueprint(engine, values).settings.model_dump(mode="json")
        assert values.items() <= settings.items()


def test_the_sweep_picks_the_most_noise_within_the_loss(real, cli):
    Path("r.toml").write_text("[tune]\nnoise_scales = [0.001, 20]")
    flags = ["--target", "is_fraud", "--recipe", "r.toml", "--seed", 0, "--noise-loss", 0.15]
    assert cli("noise-sweep", "real.csv", *flags, "--out", "out").returncode == 0
    none, _, most = report("out")["noise"]["points"]
    assert none["training_only"] == none["both_sets"] > 0.5 > 0.2 > most["both_sets"]
    assert load_recipe("out/recipe.toml").prepare.noise == 0.001


def test_a_noise_that_the_user_edits_is_kept_or_else_named(real, cli):
    Path("r.toml").write_text("[tune]\nnoise_scales = [0.001]")
    flags = ["--target", "is_fraud", "--recipe", "r.toml", "--seed", 0]
    cli("noise-sweep", "real.csv", *flags, "--noise-loss", 1, "--out", "swept")
    Path("r.toml").write_text(Path("swept/recipe.toml").read_text().replace("= 0.001", "= 0.02"))
    assert cli(*TUNE, *flags, "--trials", 1, "--out", "out").returncode == 0
    assert load_recipe("out/recipe.toml").prepare.noise == 0.02
    again = cli("noise-sweep", "real.csv", *flags, "--noise-loss", 1, "--out", "again")
    assert "replaces prepare.noise = 0.02 by 0.001" in again.stderr


def test_the_sweep_measures_the_category_noise_that_it_leaves_in_the_recipe(real, cli):
    real.assign(channel=real["is_fraud"].map({0: "store", 1: "online"})).to_csv(
        "real.csv", index=False, columns=["channel", "is_fraud"]
    )
    Path("r.toml").write_text("[tune]\nnoise_scales = [0.1]\n[prepare]\ncategory_noise = 1")
    flags = ["--target", "is_fraud", "--recipe", "r.toml", "--seed", 0, "--out", "out"]
    assert cli("noise-sweep", "real.csv", *flags).returncode == 0
    none, some = report("out")["noise"]["points"]
    assert none["both_sets"] == some["both_sets"] < 0.5
    assert load_recipe("out/recipe.toml").prepare.category_noise == 1


def test_a_seed_given_to_the_first_search_is_kept(real, cli):
    for flag in ("--seed=7", "--force"):
        assert cli(*TUNE, "--trials", 1, "--out", "out", flag).returncode == 0
    assert load_recipe("out/recipe.toml").seed == 7


def test_the_sweep_sees_a_column_that_a_rule_computes(cli):
    real = pd.DataFrame(
        np.random.default_rng(0).integers(1, 999, (2000, 9)), columns=[*"abcdefghi"]
    )
    real["total"] = real.sum(axis=1)
    real.assign(y=real["total"] > 5600).to_csv("real.csv", index=False)
    Path("r.toml").write_text("[tune]\nnoise_scales = [1]")
    done = cli("noise-sweep", "real.csv", "--target=y", "--recipe=r.toml", "--seed=0", "--out=out")
    none, most = report("out")["noise"]["points"]
    assert none["both_sets"] > 0.99 > 0.5 > most["both_sets"]
    assert "most noise tried" not in done.stderr


def test_a_sweep_that_finds_no_limit_says_so(real, cli):
    Path("r.toml").write_text("[tune]\nnoise_scales = [1e-9]")
    flags = ["--target", "is_fraud", "--recipe", "r.toml", "--seed", 0, "--out", "out"]
    assert "Even the most noise tried, 1e-09" in cli("noise-sweep", "real.csv", *flags).stderr


def test_a_search_whose_trials_all_tie_says_so(real, cli):
    real.assign(channel=real["is_fraud"].map({0: "store", 1: "online"})).to_csv(
        "real.csv", index=False
    )
    done = cli(*TUNE, "--trials=2", "--seed=0", "--criterion=synthetic-synthetic", "--out=out")
    assert done.returncode == 0 and "have the same TPR" in done.stderr
