import errno
import hashlib
import json
import os
import re
import shutil
import tomllib
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from markdown_it import MarkdownIt

from duosynth import DuosynthError, Synthesizer, evaluate, release
from duosynth.core.progress import showing
from duosynth.recipe.audit import Limits

QUICK = {"audit": {"classifiers": "decision-tree", "attack_rows": 100}}
MARKUP = {"age": "`<script>x</script>\n# [a](http://b) ``", "channel": "<img src=x> *c* | d"}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


def test_the_bundle_holds_these_files_and_only_its_owner_reads_the_private_ones(released):
    assert set(files_in(released.private.parent)) == {
        "share/synthetic.csv",
        "share/datasheet.md",
        "private/report.html",
        "private/report.json",
        "private/recipe.toml",
        "private/model.duosynth",
        "private/manifest.json",
    }
    if os.name == "posix":
        for path in (released.private, *released.private.iterdir()):
            assert path.stat().st_mode & 0o077 == 0


def test_the_table_and_the_saved_model_give_the_real_counts(released, source):
    real = pd.read_csv(source)
    model = Synthesizer.load(released.private / "model.duosynth")
    for rows in (pd.read_csv(released.synthetic), model.sample()):
        assert list(rows.columns) == list(real.columns)
        assert rows["is_fraud"].value_counts().to_dict() == {0: 510, 1: 90}


def test_the_report_speaks_for_the_shared_file_and_the_holdout(released):
    report = read_json(released.private / "report.json")
    digest = hashlib.sha256(released.synthetic.read_bytes()).hexdigest()
    assert report == released.report.to_dict()
    assert (report["format_version"], report["verdict"]) == (1, released.verdict)
    assert report["subject"] == {"file": "synthetic.csv", "sha256": digest, "rows": 600}
    assert report["holdout"] == {"rows": 180, "rare_rows": 27}
    assert digest in (released.private / "report.html").read_text(encoding="utf-8")
    assert digest in (released.share / "datasheet.md").read_text(encoding="utf-8")


def test_the_manifest_records_the_run_and_the_datasheet_none_of_it(released, source):
    manifest = read_json(released.private / "manifest.json")
    assert manifest["seed"] == 918273645
    assert manifest["versions"]["pandas"] == pd.__version__
    assert manifest["data"]["sha256"] == hashlib.sha256(source.read_bytes()).hexdigest()
    datasheet = (released.share / "datasheet.md").read_text(encoding="utf-8")
    assert "behaviour over time is not modelled" in datasheet
    assert "`1`: 90 rows (15%)" in datasheet
    for private in ("918273645", source.stem, str(released.private.parent)):
        assert private not in datasheet


def test_the_saved_recipe_repeats_an_unseeded_run_byte_for_byte(cli, source, tmp_path):
    options = ["--target", "IS_FRAUD", "--rows", 300, "--rate", 0.5, "--holdout-share", 0.2]
    first = cli("release", source, "--out", "a", "--classifiers", "decision-tree", *options)
    again = cli("release", source, "--out", "b", "--recipe", "a/private/recipe.toml")
    assert first.returncode == again.returncode
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")
    report = read_json(tmp_path / "a/private/report.json")
    assert f"Privacy verdict: {report['verdict']}" in first.stdout
    assert report["synthetic"] == {"rows": 300, "rare_rows": 150}
    assert report["holdout"]["rows"] == 120
    seed = tomllib.loads((tmp_path / "a/private/recipe.toml").read_text())["seed"]
    assert str(seed) not in first.stdout + first.stderr


def test_a_failed_release_shares_nothing_and_withdraws_the_earlier_one(
    cli, released, source, tmp_path
):
    assert released.verdict == "inconclusive"
    out = shutil.copytree(released.private.parent, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    recipe = out / "private/recipe.toml"
    result = cli("release", source, "--out", out, "--recipe", recipe, "--strict", "--force")
    assert result.returncode == 3
    assert sorted(path.name for path in out.iterdir()) == ["notes.txt", "private"]
    assert read_json(out / "private/report.json")["verdict"] == "fail"
    checked = cli("verify", out)
    assert (checked.returncode, "All 4 files" in checked.stdout) == (3, True)


def test_a_bad_output_is_refused_before_the_table_is_even_read(cli, released, tmp_path):
    (tmp_path / "file").write_text("x")
    for out, advice in [
        (released.private.parent, "--force"),
        ("file", "is a file"),
        ("file/below", "Cannot write"),
    ]:
        result = cli("release", "absent.csv", "--target", "y", "--out", out)
        assert (result.returncode, advice in result.stderr) == (2, True)


def test_force_never_deletes_the_users_own_files(source, tmp_path):
    (tmp_path / "private").mkdir()
    inside = shutil.copy(source, tmp_path / "private")
    for data, advice in [(inside, "the table itself"), (source, "not an earlier release")]:
        with pytest.raises(DuosynthError, match=advice):
            release(data, target="is_fraud", out=tmp_path, force=True)
    assert list(files_in(tmp_path)) == [f"private/{source.name}"]


@pytest.mark.parametrize(
    "name", ["share/synthetic_signed.csv", "share/synthetic.csv/notes", "private/recipe.toml.bak"]
)
def test_force_spares_files_whose_names_only_begin_as_a_releases_do(source, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(DuosynthError, match="not an earlier release"):
        release(source, target="is_fraud", out=tmp_path, force=True)
    assert (tmp_path / name).read_text() == "mine"


def test_a_recipe_may_describe_columns_that_selection_leaves_out(tmp_path):
    recipe = QUICK | {
        "columns": {"age": {"kind": "number"}, "tenure": {"kind": "number"}},
        "prepare": {"select": {"top_features": 1, "trials": 3, "best_models": 1}},
    }
    done = release(mixed_table(2000), target="is_fraud", out=tmp_path, seed=0, recipe=recipe)
    assert {"age", "tenure"}.isdisjoint(pd.read_csv(done.synthetic))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ([], "--target"),
        (["--target", "fraud"], "Did you mean 'is_fraud'"),
        (["--target", "is_fraud", "--holdout-share", 1], "holdout_share"),
        (["--target", "is_fraud", "--set", "nonsense=1"], "nonsense"),
        (["--target", "is_fraud", "--classifiers", "some"], "quick"),
    ],
)
def test_bad_options_get_one_message_and_leave_nothing(cli, source, tmp_path, options, advice):
    result = cli("release", source, "--out", "out", *options)
    assert (result.returncode, advice in result.stderr) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("accident", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), DuosynthError)],
)
def test_an_accident_midway_leaves_the_earlier_release(released, source, tmp_path, accident, seen):
    out = shutil.copytree(released.private.parent, tmp_path / "out")
    before = files_in(out)

    def display(step, total):
        if list(out.glob(".*/**/synthetic.csv")):
            raise accident
        return nullcontext(lambda steps: None)

    with showing(display), pytest.raises(seen):
        release(source, target="is_fraud", out=out, force=True)
    assert files_in(out) == before


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A release of five rare rows, under column names that are markup."""
    frame = mixed_table(200, rate=0.025)[[*MARKUP, "is_fraud"]].rename(columns=MARKUP)
    recipe = QUICK | {"prepare": {"label_encode": [MARKUP["channel"]]}}
    out = tmp_path_factory.mktemp("awkward")
    return release(frame, target="is_fraud", out=out, seed=0, recipe=recipe)


def test_a_class_of_five_is_released_but_cannot_pass(awkward):
    assert awkward.verdict == "inconclusive"
    assert pd.read_csv(awkward.synthetic)["is_fraud"].sum() == 5


def test_parquet_comes_back_as_parquet_and_prepared_columns_are_audited_as_shared(tmp_path):
    mixed_table(600, rate=0.3).to_parquet(tmp_path / "real.parquet")
    select = {"trials": 4, "best_models": 1, "top_features": 2, "keep": ["channel"]}
    recipe = QUICK | {
        "prepare": {"label_encode": ["channel"], "select": select},
        "filters": {"drop_duplicates": True},
    }
    made = release(
        tmp_path / "real.parquet", target="is_fraud", out=tmp_path, seed=0, recipe=recipe
    )
    assert made.synthetic.name == "synthetic.parquet"
    assert set(pd.read_parquet(made.synthetic)["channel"]) == {0, 1, 2}
    columns = made.report.to_dict()["fidelity"]["resemblance"][0]["columns"]
    assert next(c for c in columns if c["column"] == "channel")["tv"]["synthetic"] < 0.15
    manifest = read_json(made.private / "manifest.json")
    assert set(manifest["preparation"]["keys"]["channel"]) == {"atm", "online", "store"}
    assert set(manifest["dropped"]) == {"duplicates"}
    assert len(columns) < 6
    assert "Shared with LightGBM" in (made.private / "report.html").read_text(encoding="utf-8")
    assert "online" not in (made.share / "datasheet.md").read_text(encoding="utf-8")


def test_names_stay_text_in_the_datasheet(awkward):
    page = MarkdownIt("commonmark").render((awkward.share / "datasheet.md").read_text("utf-8"))
    assert page.count("<h1>") == 1
    assert not re.search("<(script|img|a|em)", page)
    assert page.count("&lt;img src=x&gt; *c* | d") == 2


def test_a_guaranteed_datasheet_takes_nothing_from_the_audit(tmp_path):
    frame = mixed_table(1500)[["channel", "verified", "is_fraud"]]
    loose = {"limits": dict.fromkeys(Limits.model_fields, 0.5)}
    made = release(
        frame,
        target="is_fraud",
        out=tmp_path,
        engine="dp",
        settings={"epsilon": 5},
        recipe=QUICK | loose,
    )
    datasheet = (made.share / "datasheet.md").read_text(encoding="utf-8")
    for text in (datasheet, (made.private / "report.html").read_text(encoding="utf-8")):
        assert "ε = 5" in text
        assert "it did not fail" in text
    assert not re.search("PR-AUC|verdict|inconclusive", datasheet)
    assert read_json(made.private / "manifest.json")["guarantee"]["epsilon"] == 5


def test_a_table_that_teaches_nothing_is_not_called_useful(source, released, tmp_path):
    empty = release(source, target="is_fraud", out=tmp_path / "out", seed=0, rate=0)
    for done, useless in ((empty, True), (released, False)):
        sheet = next(done.share.glob("*.md")).read_text(encoding="utf-8")
        page = (done.private / "report.html").read_text(encoding="utf-8")
        for text in (sheet, page, repr(done.report)):
            assert ("guessing" in text) == useless
        assert ("Training a first model" in sheet) != useless


def test_the_datasheet_says_when_only_a_sample_was_audited(source, released, tmp_path):
    recipe = QUICK | {"read": {"max_class_rows": 1000}}
    made = release(source, target="is_fraud", out=tmp_path, rows=3000, rate=0.5, recipe=recipe)
    assert "only 2,000 of its rows were examined" in (made.share / "datasheet.md").read_text()
    assert "only a random" not in (released.share / "datasheet.md").read_text()


def test_keywords_reach_the_recipe_and_the_audit(tmp_path):
    real = mixed_table(600)[["amount", "channel", "is_fraud"]]
    real = real.assign(month=real.index % 4, is_fraud=real["is_fraud"].mask(real.index == 0, 7))
    options = {"classifiers": "decision-tree", "time": "month", "drop_tiny_classes": True}
    made = release(real, target="is_fraud", out=tmp_path, seed=0, **options)
    again = evaluate(made.synthetic, real[:400], real[400:], target="is_fraud", **options)
    for report in (made.report.to_dict(), again.to_dict()):
        assert report["rare_label"] == "1"
        assert [utility["split"] for utility in report["utility"]] == ["random", "time"]
        assert {s["classifier"] for s in report["utility"][0]["scores"]} == {"decision-tree"}
    model = Synthesizer(target="is_fraud", drop_tiny_classes=True).fit(real)
    assert set(model.sample()["is_fraud"]) == {0, 1}


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [True, False],
        pd.array([False, True], "boolean"),
        [1.0, 0.0],
        pd.Categorical(["no", "yes"], ["yes", "no"]),
    ],
)
def test_a_table_too_large_to_hold_is_released_with_its_own_counts(labels, tmp_path):
    rare = np.arange(3000) % 20 == 0
    real = pd.DataFrame({"x": np.random.default_rng(0).random(3000)})
    real["y"] = pd.Series(labels).take(rare.astype(int)).reset_index(drop=True)
    real.to_parquet(tmp_path / "t.parquet")
    recipe = QUICK | {"read": {"max_class_rows": 500}}
    done = release(tmp_path / "t.parquet", target="y", out=tmp_path / "out", seed=0, recipe=recipe)
    made = pd.read_parquet(done.synthetic)
    assert made["y"].value_counts().to_dict() == {labels[0]: 2850, labels[1]: 150}
