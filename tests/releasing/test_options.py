"""Options that could otherwise stop a release after its fit."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table

from duosynth import DuosynthError, release

TINY_GAN = {"epochs": 1, "batch_size": 50, "min_steps": 1, "modes": 2}


def small():
    return mixed_table(400, rate=0.25)[["amount", "channel", "is_fraud"]]


def run(out, data=None, **recipe):
    options = {"target": "is_fraud", "classifiers": "decision-tree", "seed": 0}
    return release(small() if data is None else data, out=out, recipe=recipe, **options)


@pytest.mark.parametrize(
    ("engine", "given", "written"),
    [
        (
            "kde-shift",
            {"shift": np.float32(0.25), "bandwidth": np.int64(2)},
            {"shift": 0.25, "bandwidth": 2},
        ),
        (
            "ctgan",
            TINY_GAN
            | {"time_limit": None, "critic_layers": np.array([8]), "snapshots": range(1, 2)},
            TINY_GAN | {"critic_layers": [8], "snapshots": [1]},
        ),
    ],
)
def test_any_setting_that_the_engine_takes_reaches_the_recipe(tmp_path, engine, given, written):
    made = run(tmp_path, engine=engine, settings=given)
    assert tomllib.loads((made.private / "recipe.toml").read_text())["settings"] == written


@pytest.mark.parametrize(
    "audit",
    [
        {"groups": "amuont>5"},
        *({key: "amuont"} for key in ("sensitive", "prevalence_by", "amount")),
    ],
    ids=lambda audit: next(iter(audit)),
)
def test_a_misspelt_audit_column_spends_no_budget(tmp_path, audit):
    pytest.importorskip("opendp")
    with pytest.raises(DuosynthError, match="Did you mean 'amount'"):
        run(tmp_path / "out", engine="dp", audit=audit, budget={"ledger": str(tmp_path / "ledger")})
    assert not any(tmp_path.iterdir())


def test_the_audit_may_name_what_it_derives_and_what_preparation_makes(tmp_path):
    hours = np.random.default_rng(0).integers(0, 5000, 400)
    real = small().assign(at=pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"))
    audit = {"prevalence_by": "at (hour)", "groups": "channel>0", "sensitive": "AMOUNT"}
    made = run(tmp_path, real, engine="kde-shift", audit=audit, prepare={"label_encode": "channel"})
    assert "at (hour)" in str(made.report.to_dict()["fidelity"])


@pytest.mark.parametrize("time", ["timestamp", "ts (hour)"])
def test_a_wrong_time_column_is_answered_with_real_ones(tmp_path, time):
    data = small().assign(ts=pd.date_range("2024", periods=400, freq="7h"))
    with pytest.raises(DuosynthError, match=r"for --time\. Choose from: amount, .*, ts\.$"):
        run(tmp_path / "out", data, time=time)


def test_a_group_may_name_a_value_that_gets_a_code(tmp_path):
    def rates(out, group):
        steps = {"label_encode": "channel"}
        made = run(tmp_path / out, engine="kde-shift", audit={"groups": group}, prepare=steps)
        manifest = json.loads((made.private / "manifest.json").read_text())
        return made.report.to_dict()["utility"][0]["fairness"], manifest["preparation"]["keys"]

    by_value, keys = rates("a", "channel=store")
    by_code, _ = rates("b", f"channel={keys['channel'].index('store')}")
    assert by_value[0]["inside"] is not None
    assert by_value == [found | {"group": "channel=store"} for found in by_code]


@pytest.mark.filterwarnings("ignore::duosynth.DuosynthWarning")
@pytest.mark.parametrize(
    ("bins", "group", "noted"),
    [
        ({"width": 10}, "age>55", True),
        ({"width": 10}, "age>=50", False),
        ({"quantiles": 4}, "age<30", True),
        ({"quantiles": 4}, "age<0.5", False),
    ],
)
def test_a_group_that_the_bins_change_is_pointed_out(tmp_path, bins, group, noted):
    real = mixed_table(400, rate=0.25)[["age", "channel", "is_fraud"]]
    steps = {"bins": {"age": bins}}
    made = run(tmp_path, real, engine="kde-shift", audit={"groups": group}, prepare=steps)
    assert ("goes by the bins of 'age'" in str(made.report.to_dict()["notes"])) == noted
