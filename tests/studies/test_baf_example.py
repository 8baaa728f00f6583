import json
from pathlib import Path

import pandas as pd
import pytest

from duosynth import simulate_transactions
from duosynth.recipe.model import load_recipe

EXAMPLE = Path(__file__).parents[2] / "examples" / "baf.toml"
SMALLER = {
    "prepare": {"select": {"trials": 2, "top_features": 4, "overlap": False}},
    "tune": {"trials": 2, "classifier_trials": 2, "noise_scales": [0.01]},
    "audit": {"attack_rows": 200, "classifiers": "lightgbm"},
}


def test_the_worked_recipe_runs_from_tuning_to_bias_variants(cli):
    pytest.importorskip("optuna")
    real = simulate_transactions(1500, fraud_rate=0.1, seed=0)
    real.to_csv("real.csv", index=False)
    Path("baf.toml").write_text(load_recipe(EXAMPLE, **SMALLER).to_toml())
    tuned = ["--recipe", "tuned/recipe.toml"]
    for command in (
        ["tune", "real.csv", "--recipe", "baf.toml", "--seed", 0, "--out", "tuned"],
        ["release", "real.csv", *tuned, "--out", "out"],
        ["bias-variants", "out/private/model.duosynth", *tuned, "--variant", 5, "--out", "bias"],
    ):
        done = cli(*command)
        assert done.returncode == 0, done.stderr

    rows = pd.read_csv("out/share/synthetic.csv")
    counts = [pd.crosstab(frame["month"], frame["is_fraud"]) for frame in (rows, real)]
    assert counts[0].equals(counts[1])
    assert set(rows) < set(real) and (rows["customer_age"] % 10 == 0).all()
    assert rows["category"].dtype == "int64"
    assert "grocery" in Path("out/private/manifest.json").read_text()
    assert all("grocery" not in path.read_text() for path in Path("out/share").iterdir())
    assert json.loads(Path("tuned/report.json").read_text())["noise"]["points"]
    assert list(pd.read_csv("bias/variant-5.csv")) == [*rows, "x1", "x2"]
