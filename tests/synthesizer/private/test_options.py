"""What a private fit refuses, and what a private release says."""

import json
import subprocess
import sys

import pytest
from helpers import mixed_table

from duosynth import DuosynthError, Synthesizer
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.private.options import refuse_unaccounted


@pytest.mark.parametrize(
    ("recipe", "reason"),
    [
        ({"time": "age"}, "exact counts"),
        ({"prepare": {"select": {}}}, "without noise"),
        ({"prepare": {"undersample": 0.1}}, "without noise"),
        ({"filters": {"drop_copies": True}}, "compares the output with real rows"),
        ({"rules": {"discover": True}}, "every real row"),
        ({"rules": {"add": ["channel -> verified"]}}, "learned from the rows"),
        ({"read": {"max_class_rows": 500}}, "depends on the other rows"),
        ({"columns": {"channel": {"kind": "timestamp"}}}, "cannot be what"),
        ({"columns": {"age": {"categories": ["old"]}}}, "not of the column's type"),
        ({"settings": {"epsilon": 0}}, "epsilon"),
        ({"settings": {"delta": 0.5}}, "delta"),
    ],
)
def test_what_cannot_be_done_privately_is_refused_with_the_reason(table, recipe, reason):
    with pytest.raises(DuosynthError, match=reason):
        Synthesizer("dp", target="is_fraud", recipe=recipe).fit(table)


def test_an_option_added_later_is_refused_until_it_is_accounted_for():
    class Later(Recipe):
        keep_outliers: bool = False

    refuse_unaccounted(Later())
    with pytest.raises(DuosynthError, match="'keep_outliers' cannot be used"):
        refuse_unaccounted(Later(keep_outliers=True))


def test_a_release_states_its_guarantee_everywhere_and_keeps_to_its_ledger(cli, tmp_path):
    mixed_table(2500, rate=0.3)[["age", "channel", "is_fraud"]].to_csv("t.csv", index=False)
    (tmp_path / "r.toml").write_text('[budget]\nledger = "spent.json"\nepsilon = 3\n')
    command = "release t.csv --target is_fraud --engine dp --set epsilon=2 --set rounds=0"
    assert cli(*command.split(), "--recipe", "r.toml", "--out", "out").returncode == 0

    datasheet = (tmp_path / "out/share/datasheet.md").read_text(encoding="utf-8")
    report = (tmp_path / "out/private/report.html").read_text(encoding="utf-8")
    for page in (datasheet, report):
        for statement in (
            "ε = 2 ",
            "δ = 1e-06",
            "removing one row",
            "Taken as public",
            "budget went",
        ):
            assert statement in page
    assert "verdict was" not in datasheet.replace("verdict was not", "")
    manifest = (tmp_path / "out/private/manifest.json").read_text(encoding="utf-8")
    assert all(f'"{key}"' in manifest for key in ("epsilon", "neighbours", "public", "spending"))

    again = cli(*command.split(), "--recipe", "r.toml", "--out", "again")
    assert (again.returncode, (tmp_path / "again").exists()) == (2, False)
    assert "ledger" in again.stderr
    assert len(json.loads((tmp_path / "spent.json").read_text())["entries"]) == 1


def test_without_the_extra_a_model_can_be_sampled_but_not_fitted(table, tmp_path):
    Synthesizer("dp", settings={"rounds": 0}).fit(table[["age"]]).save(tmp_path / "m")
    script = """
import sys
sys.modules.update(dict.fromkeys(["opendp", "mbi", "jax", "filelock"]))
from duosynth import Synthesizer
model = Synthesizer.load("m")
print(model.sample(7).shape)
model.fit(model.sample())
"""
    command = [sys.executable, "-c", script]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.strip() == "(7, 1)"
    assert "needs the 'dp' extra" in ran.stderr
