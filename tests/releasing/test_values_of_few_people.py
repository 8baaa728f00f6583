"""A value that many rows have, but few people, is theirs: in the report as in the sample."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from people import QUICK

from duosynth import compare, evaluate, release

EMPLOYERS = np.array(
    ["".join(letters).title() for letters in product("bdgkt", "aeiou", "lmnr", "ao")]
)
SALARY = 987_654


@pytest.fixture(scope="module")
def real():
    """Two customers to an employer, and a tenth at the Post Office. The first is very busy."""
    rng = np.random.default_rng(0)
    who = np.r_[np.zeros(300, int), rng.integers(400, size=5000)]
    return pd.DataFrame(
        {
            "customer_id": [f"C{n:05}" for n in who],
            "employer": np.where(who % 10 == 9, "Post Office", EMPLOYERS[who // 2] + " Works"),
            "salary": np.where(who == 0, SALARY, 10_000 * (1 + who % 5)),
            "amount": rng.lognormal(4, 1, len(who)).round(2),
            "is_fraud": (rng.random(len(who)) < 0.2).astype(int),
        }
    )


def bins_of(report):
    histograms = report.to_dict()["fidelity"]["histograms"]
    return {histogram["column"]: histogram["bins"] for histogram in histograms}


def parted(real):
    held = real["customer_id"].str[-3:].astype(int) // 10 % 4 == 1
    return real[~held], real[held]


@pytest.mark.parametrize("key", [None, False])
def test_a_release_shows_none_of_them(real, key, tmp_path):
    recipe = {"audit": {**QUICK["audit"], "key": key}}
    done = release(real, target="is_fraud", out=tmp_path / "out", seed=0, recipe=recipe)
    bins = bins_of(done.report)
    assert bins["employer"] == ["Post Office", "(other)"]
    assert "20,000" in bins["salary"] and f"{SALARY:,}" not in " ".join(bins["salary"])


def test_an_evaluation_of_single_rows_shows_none_of_them(real):
    parts = (real[start::3] for start in range(3))
    bins = bins_of(evaluate(*parts, target="is_fraud", recipe=QUICK))
    assert bins["employer"] == ["Post Office", "(other)"]
    assert f"{SALARY:,}" not in " ".join(bins["salary"])


def test_inventing_them_raises_no_doubt(real, tmp_path):
    private = real[real["employer"] != "Post Office"]
    done = release(private, target="is_fraud", out=tmp_path / "out", seed=0, recipe=QUICK)
    assert not pd.read_csv(done.synthetic)["employer"].isin(real["employer"]).any()
    assert "other names" not in " ".join(done.report.to_dict()["privacy"]["reasons"])


def test_nor_does_it_in_a_comparison(real, tmp_path):
    private = real[real["employer"] != "Post Office"]
    options = {"target": "is_fraud", "engines": ["kde-shift"], "seed": 0, "recipe": QUICK}
    (run,) = compare(private, out=tmp_path, **options).to_dict()["runs"]
    assert "other names" not in " ".join(run["checkpoints"][0]["findings"]["reasons"])


def test_another_tools_renaming_of_them_is_doubted(real):
    train, holdout = parted(real[real["employer"] != "Post Office"])
    renamed = train.assign(employer=train["employer"].str.upper())
    report = evaluate(renamed, train, holdout, target="is_fraud", recipe=QUICK)
    assert "other names" in " ".join(report.to_dict()["privacy"]["reasons"])
