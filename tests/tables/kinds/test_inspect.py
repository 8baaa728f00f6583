import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from duosynth import Synthesizer, simulate_transactions


@pytest.fixture(scope="module")
def real():
    return simulate_transactions(1200, fraud_rate=0.1, seed=0)


@pytest.fixture
def inspect(cli, real):
    real.to_csv("t.csv", index=False)
    return lambda *flags: cli("inspect", "t.csv", *flags)


def test_it_shows_kinds_reasons_rules_and_classes_but_no_cell(inspect, real):
    shown = inspect("--target", "IS_FRAUD").stdout
    lines = {line.split()[0]: line for line in reversed(shown.splitlines()) if line}
    assert "money" in lines["amount"] and "whole cents" in lines["amount"]
    assert "timestamp -> month" in shown and "the rare class" in lines["1"]
    assert "grocery" not in shown and real["customer_id"][0] not in shown


def test_json_names_every_column_in_order(inspect, real):
    found = json.loads(inspect("--target", "is_fraud", "--json").stdout)
    kinds = {column["name"]: column["kind"] for column in found["columns"]}
    assert list(kinds) == list(real)
    assert [kinds[name] for name in ("transaction_id", "customer_id", "income", "is_fraud")] == [
        "identifier",
        "key",
        "number",
        "target",
    ]
    assert [(c["rows"], c["rare"]) for c in found["classes"]] == [(1080, False), (120, True)]
    assert json.loads(inspect("--json").stdout)["classes"] == []


def test_the_written_recipe_changes_nothing_until_it_is_edited(inspect):
    assert inspect("--target", "is_fraud", "--write-recipe", "r.toml").returncode == 0
    plain, guided = Synthesizer(target="is_fraud", seed=0), Synthesizer(recipe="r.toml", seed=0)
    assert plain.fit("t.csv").sample(50).equals(guided.fit("t.csv").sample(50))

    text = Path("r.toml").read_text().replace('kind = "money"', 'kind = "number"')
    Path("r.toml").write_text(text.replace("drop = []", 'drop = ["timestamp -> month"]'))
    shown = inspect("--recipe", "r.toml").stdout
    assert "money" not in shown and "-> month" not in shown


def test_an_existing_recipe_is_replaced_only_by_force(inspect):
    Path("r.toml").write_text("# mine")
    assert inspect("--write-recipe", "r.toml").returncode == 2
    assert Path("r.toml").read_text() == "# mine"
    assert inspect("--write-recipe", "r.toml", "--force").returncode == 0


def test_any_column_name_stays_text(cli, real):
    odd = 'a"\n[read]\x1b[31m'
    real[["timestamp", "month"]].rename(columns={"month": odd}).to_parquet("t.parquet")
    shown = cli("inspect", "t.parquet", "--write-recipe", "r.toml").stdout
    assert "\x1b" not in shown
    assert set(tomllib.loads(Path("r.toml").read_text())["columns"]) == {"timestamp", odd}


def test_the_written_recipe_does_not_vouch_for_a_clerks_code(cli, real):
    rng = np.random.default_rng(0)
    keys = {
        "user_code": [f"U{n:05}" for n in rng.integers(0, 130, len(real))],
        "card_id": [f"K{n:06}" for n in rng.integers(0, 300, len(real))],
    }
    real[["amount"]].assign(**keys).to_csv("t.csv", index=False)
    found = json.loads(cli("inspect", "t.csv", "--json", "--write-recipe", "r.toml").stdout)
    guided = json.loads(cli("inspect", "t.csv", "--json", "--recipe", "r.toml").stdout)
    assert guided["person"] == found["person"] == ["card_id"]


def test_the_written_recipe_serves_a_private_fit(inspect, cli):
    inspect("--target", "is_fraud", "--write-recipe", "r.toml")
    assert cli("fit", "t.csv", "--recipe", "r.toml", "--engine", "dp", "--out", "m").returncode == 0
