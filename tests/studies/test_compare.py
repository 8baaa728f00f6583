import base64
import json
import re
import shutil
import sys
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table

from duosynth import DuosynthError, DuosynthWarning, Synthesizer, compare
from duosynth.core.archive import read_archive
from duosynth.core.progress import showing
from duosynth.recipe.audit import Limits
from duosynth.studies.compare.charts import histograms
from duosynth.studies.compare.results import Study

QUICK = {"audit": {"classifiers": ["decision-tree"], "attack_rows": 100}}
COLUMNS = ["age", "amount", "channel", "is_fraud"]
BROKEN = "kde-shift:pairs=age~nothing"
TINY_GAN = "ctgan:single:batch_size=50:min_steps=1:critic_layers=[8,8]:modes=2"


def small(seed=0):
    return mixed_table(400, seed, rate=0.2)[COLUMNS]


def run(out, data=None, **options):
    options = {"target": "is_fraud", "engines": ["kde-shift"], "recipe": QUICK} | options
    return compare(small() if data is None else data, out=out, **options)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    with pytest.warns(DuosynthWarning, match="nothing"):
        comparison = run(out, engines=[BROKEN, "kde-shift", TINY_GAN], epochs=[1, 2, 3, 4], seed=0)
    return out, comparison


@pytest.fixture
def resumable(finished, tmp_path):
    """A comparison that was stopped just before it wrote its report."""
    shutil.copytree(finished[0] / "work", tmp_path / "work")
    return tmp_path


def findings(comparison):
    runs = {run["engine"]: run for run in comparison.to_dict()["runs"]}
    return runs["kde-shift"]["fit_seconds"], runs["kde-shift"]["checkpoints"][0]["findings"]


def test_each_engine_and_checkpoint_gets_a_row(finished):
    table = finished[1].table().set_index("engine")
    assert list(table.index) == ["real rows", BROKEN, "kde-shift", *[TINY_GAN] * 4]
    assert table.loc[TINY_GAN, "epoch"].tolist() == [1, 2, 3, 4]
    assert table.loc[TINY_GAN, "divergence"].nunique() > 1
    assert table.loc["kde-shift", "rare_rows"] == table.loc["real rows", "rare_rows"] == 56
    assert table.loc["kde-shift", "f1"] > 0.5


def test_checkpoints_are_models_from_one_training_run(finished):
    out, comparison = finished
    checkpoints = comparison.to_dict()["runs"][2]["checkpoints"]
    models = [Synthesizer.load(out / at["model"]).details() for at in checkpoints]
    assert all(model["single"] for model in models)
    generators = [model["generators"][0] for model in models]
    assert [generator["kept_epoch"] for generator in generators] == [1, 2, 3, 4]
    assert generators[0]["history"] == generators[3]["history"]
    stored = read_archive(out / checkpoints[1]["model"]).parts["engine"].parts["0"]
    assert list(stored.parts["outcome"].arrays) == ["2"]


def test_invented_identifiers_avoid_the_holdout_as_in_a_release(tmp_path):
    real = mixed_table(6000, rate=0.2)[COLUMNS]
    codes = np.random.default_rng(0).choice(100_000, len(real), replace=False)
    real["ref_id"] = [f"R{code:05}" for code in codes]
    reasons = findings(run(tmp_path, real, seed=0))[1]["reasons"]
    assert "ref_id" not in " ".join(reasons)


def test_a_failure_is_shown_beside_the_other_results(finished):
    out, comparison = finished
    assert json.loads((out / "report.json").read_text()) == comparison.to_dict()
    assert comparison.table().set_index("engine").loc[BROKEN, "verdict"] == "error"
    page = (out / "report.html").read_text()
    assert f"{BROKEN} failed" in page
    drawn = " ".join(re.findall(r'alt="([^"]+)"', page))
    for chart in ("against epochs", "each Divergence", "amount, by class", "heat maps"):
        assert chart in drawn


def test_an_unseeded_comparison_resumes_with_other_engines(finished, resumable):
    assert findings(run(resumable)) == findings(finished[1])


def test_other_data_or_options_never_reuse_a_result(finished, resumable):
    fit_seconds, found = findings(finished[1])
    changed = small()
    changed.loc[:9, "age"] += 1
    for difference in ({"data": changed}, {"seed": 1}, {"settings": {"shift": 0.3}}):
        again = findings(run(resumable, force=True, **difference))
        assert again[0] != fit_seconds
        assert again[1]["fidelity"] != found["fidelity"]


def test_other_limits_score_the_saved_model_again(finished, resumable):
    fit_seconds, found = findings(run(resumable, recipe=QUICK | {"limits": {"copies": 0.5}}))
    assert fit_seconds == findings(finished[1])[0]
    assert {check["limit"] for check in found["checks"] if check["name"] == "copies"} == {0.5}


def test_damaged_work_is_done_again(finished, resumable):
    for path in [*resumable.glob("work/kde*/*.duosynth"), *resumable.glob("work/scores/*")]:
        path.write_bytes(path.read_bytes()[:50])
    assert findings(run(resumable))[1]["fidelity"] == findings(finished[1])[1]["fidelity"]


def test_an_interruption_keeps_the_finished_fits(tmp_path):
    def stop_at_scoring(description, total):
        if description.startswith("Scoring"):
            raise KeyboardInterrupt
        return nullcontext(lambda steps: None)

    with pytest.raises(KeyboardInterrupt), showing(stop_at_scoring):
        run(tmp_path)
    (saved,) = tmp_path.glob("work/*/fit.json")
    seconds = json.loads(saved.read_text())["seconds"]
    assert findings(run(tmp_path))[0] == seconds


def test_a_cluster_gives_the_same_figures(finished, tmp_path):
    from distributed import LocalCluster

    seed = finished[1].to_dict()["seed"]
    options = {"processes": False, "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, host="127.0.0.1", **options) as cluster:
        remote = run(tmp_path, seed=seed, cluster=cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count >= 2
    for part in ("usefulness", "checks", "fidelity"):
        assert findings(remote)[1][part] == findings(finished[1])[1][part]


def test_a_given_holdout_is_the_test_set_and_every_row_trains(tmp_path):
    later = mixed_table(300, 1, rate=0.2)
    later[COLUMNS[::-1]].to_csv(tmp_path / "later.csv", index=False)
    report = run(tmp_path / "out", holdout=tmp_path / "later.csv").to_dict()
    assert report["holdout"] == {"rows": 300, "rare_rows": later["is_fraud"].sum()}
    assert report["real"]["size"] == {"rows": 400, "rare_rows": small()["is_fraud"].sum()}


def test_a_holdout_that_has_drifted_is_named_on_the_page(tmp_path):
    later = small(1).assign(amount=lambda rows: 2 * rows["amount"])
    recipe = QUICK | {"limits": dict.fromkeys(Limits.model_fields, 0.5)}
    with pytest.warns(DuosynthWarning, match="'amount'.*helps the detector"):
        found = findings(run(tmp_path, holdout=later, recipe=recipe, seed=0))[1]
    assert found["verdict"] == "inconclusive"
    assert "not a random part" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_histogram_shows_a_bin_that_only_a_later_engine_fills(finished):
    study = finished[1].to_dict()
    last = study["runs"][-1]["checkpoints"][-1]["findings"]["fidelity"]
    (channel,) = (found for found in last["histograms"] if found["column"] == "channel")
    channel["bins"].append("(missing)")
    for shares in channel["classes"]:
        shares.update(real=[*shares["real"], 0], synthetic=[0, 0, 0, 1])
    chart = dict(histograms(Study.model_validate(study)))["channel"]
    assert b"(missing)" in base64.b64decode(re.search('base64,([^"]+)', chart)[1])


def test_it_is_an_error_if_every_engine_fails(tmp_path):
    with pytest.raises(DuosynthError, match="Every engine failed"):
        run(tmp_path, engines=[BROKEN])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engines": []}, "--engines"),
        ({"engines": ["trees", "tres"]}, "Did you mean 'trees'"),
        ({"engines": ["trees:singel"]}, "NAME:single"),
        ({"engines": ["duo-gan:single"]}, "per class"),
        ({"engines": ["kde-shift:residual=2"]}, "residual"),
        ({"settings": {"residul": 0}}, "Did you mean 'residual'"),
        ({"epochs": [0]}, "epochs"),
        ({"experiments": ["mix"]}, "mixing"),
        ({"features": "gap"}, "function"),
        ({"target": None}, "--target"),
        ({"target": "fraud"}, "is_fraud"),
        ({"holdout": small(1).drop(columns="age")}, "holdout has no column 'age'"),
        ({"holdout": small(1).assign(is_fraud=7)}, "holdout"),
        ({"holdout": small(1).query("is_fraud == 0")}, "holdout"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(DuosynthError, match=message):
        run(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_line(cli, tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    small().rename(columns={"age": hostile}).to_csv("data.csv", index=False)
    (tmp_path / "quick.toml").write_text('[audit]\nclassifiers = "decision-tree"')
    (tmp_path / "mine.py").write_text("def double(rows):\n    return rows['amount'] * 2\n")
    command = ["compare", "data.csv", "--target", "IS_FRAUD", "--recipe", "quick.toml"]
    command += ["--engines", "kde-shift:shift=0, kde-shift:single", "--set", "shift=0.2"]
    done = cli(*command, "--features", "mine.py:double", "--out", "out")
    assert done.returncode == 0
    assert "kde-shift:single" in done.stdout
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert [run["settings"]["shift"] for run in report["runs"]] == [0, 0.2]
    assert done.stdout.count("double") == len(report["trials"]) == 8
    assert hostile not in (tmp_path / "out/report.html").read_text()
    again = cli(*command, "--out", "out")
    assert (again.returncode, "--force" in again.stderr) == (2, True)


def model_of(comparison):
    return comparison.to_dict()["runs"][0]["checkpoints"][0]["model"]


def test_a_model_is_fitted_again_for_the_audit_keys_that_fitting_reads(resumable):
    def model(**audit):
        return model_of(run(resumable, recipe={"audit": QUICK["audit"] | audit}, force=True))

    assert model() == model(attack_rows=120) != model(sensitive="channel")


def test_another_order_of_categories_is_another_table(tmp_path):
    for order in (["atm", "store", "online"], ["online", "store", "atm"]):
        real = small().astype({"channel": pd.CategoricalDtype(order, ordered=True)})
        model = Synthesizer.load(tmp_path / model_of(run(tmp_path, real, force=True)))
        assert list(model.sample(5)["channel"].cat.categories) == order


@pytest.mark.parametrize("seed", [None, 7])
def test_the_first_runs_seed_is_kept(tmp_path, seed):
    assert run(tmp_path, seed=seed).to_dict() == run(tmp_path, force=True).to_dict()


def test_epochs_win_over_the_recipes_setting_but_not_over_an_engines_own(tmp_path):
    engines, recipe = [TINY_GAN, f"{TINY_GAN}:epochs=2"], QUICK | {"settings": {"epochs": 1}}
    with pytest.warns(DuosynthWarning, match="stops ctgan at epoch 2"):
        table = run(tmp_path, engines=engines, epochs=[2, 3], recipe=recipe).table()
    assert table["epoch"].dropna().tolist() == [2, 3, 2]


def test_an_extra_that_only_fitting_needs_is_missed_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp", None)
    with pytest.raises(DuosynthError, match="'dp' extra"):
        run(tmp_path / "out", engines=["kde-shift", "dp"])
    assert not (tmp_path / "out").exists()


def test_feature_functions_of_one_name_both_run(cli, tmp_path):
    small().to_csv("data.csv", index=False)
    (tmp_path / "quick.toml").write_text('[audit]\nclassifiers = "decision-tree"')
    command = ["compare", "data.csv", "--target", "is_fraud", "--recipe", "quick.toml"]
    for column in ("age", "amount"):
        (tmp_path / f"{column}.py").write_text(f"def f(rows):\n    return rows['{column}'] ** 2\n")
        command += ["--features", f"{column}.py:f"]
    assert cli(*command, "--engines", "kde-shift", "--out", "out").returncode == 0
    trials = json.loads((tmp_path / "out/report.json").read_text())["trials"]
    assert {trial["routine"] for trial in trials} == {"age.py:f", "amount.py:f"}
    assert all(trial["usefulness"] for trial in trials)
