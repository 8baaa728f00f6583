from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from duosynth import DuosynthError, compare
from duosynth.evaluation.results import Divergence, Estimate
from duosynth.recipe.model import Recipe
from duosynth.studies.experiments import blends
from duosynth.studies.experiments.features import load_function, principal_components
from duosynth.studies.experiments.frames import Frames
from duosynth.studies.experiments.prediction import predict_utility
from duosynth.tables.classes import Classes

QUICK = {"audit": {"classifiers": ["decision-tree"], "attack_rows": 100}}


def gap_table(rows=600):
    """Only the gap between two columns tells the class."""
    rng = np.random.default_rng(0)
    fraud = np.arange(rows) % 5 == 0
    start = rng.uniform(0, 1000, rows)
    end = start + rng.normal(np.where(fraud, -2, 2), 0.5)
    return pd.DataFrame({"start": start, "end": end, "fraud": fraud.astype(int)})


def gap(rows):
    return rows["end"] - rows["start"]


def run(out, table=None, **options):
    options = {"target": "fraud", "engines": ["kde-shift"], "recipe": QUICK, "seed": 0} | options
    return compare(gap_table() if table is None else table, out=out, **options).to_dict()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    experiments = ["pca", "mixing", "rebalancing"]
    return run(tmp_path_factory.mktemp("experiments"), experiments=experiments, features=gap)


def trials(report, **wanted):
    return [t["usefulness"] for t in report["trials"] if wanted.items() <= t.items()]


def f1(usefulness):
    return usefulness["skills"][0]["f1"]["value"]


def test_a_feature_added_before_generation_survives_an_engine_that_blurs_its_inputs(report):
    real, added, plain, after, before = map(f1, trials(report, routine="gap"))
    assert max(real, plain, after) < 0.8
    assert min(added, before) > 0.95


def test_the_audits_own_time_gaps_do_not_mask_the_users(tmp_path):
    table = gap_table()
    for name in ("start", "end"):
        table[name] = pd.to_datetime((table[name] * 86_400).round(), unit="s")
    found = run(tmp_path, table, features={"gap": lambda rows: gap(rows).dt.total_seconds()})
    real, added = map(f1, trials(found, engine=None))
    assert real < 0.8 < 0.95 < min(added, f1(found["real"]))


def test_every_trial_is_scored(report):
    assert len(trials(report, routine="principal components")) == 5
    assert all(trial["usefulness"]["skills"] for trial in report["trials"])


def test_mixing_runs_from_the_synthetic_rows_to_all_of_both(report):
    mixed, alone = trials(report, variant="mixed"), trials(report, variant="alone")
    assert mixed[0] == report["runs"][0]["checkpoints"][0]["findings"]["usefulness"]
    assert alone[-1] == report["real"]
    assert [m["size"]["rows"] for m in mixed[1:]] == [420 + a["size"]["rows"] for a in alone]


@pytest.mark.parametrize("variant", ["oversampled", "topped up", "synthetic"])
def test_rebalanced_sets_reach_each_share_and_keep_the_common_rows(report, variant):
    sizes = [usefulness["size"] for usefulness in trials(report, variant=variant)]
    assert [(size["rows"], size["rare_rows"]) for size in sizes] == [(448, 112), (672, 336)]


def test_an_edited_function_is_not_answered_from_saved_work(tmp_path):
    useful = run(tmp_path, features={"mine": gap})
    useless = run(tmp_path, features={"mine": lambda rows: rows["end"] * 2}, force=True)
    assert f1(trials(useless, variant="before")[0]) < 0.8 < f1(trials(useful, variant="before")[0])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rows: rows["fraud"], "raised KeyError"),
        (lambda rows: rows, "added no column"),
        (lambda rows: gap(rows).head(), "index"),
        (lambda rows: None, "Series or DataFrame"),
    ],
)
def test_a_faulty_function_is_refused_before_training(tmp_path, function, message):
    with pytest.raises(DuosynthError, match=message):
        run(tmp_path, features=function)
    assert not list(tmp_path.rglob("*.duosynth"))


def test_a_function_that_cannot_be_found_is_explained(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def gap(rows): ...")
    problems = {f"{file}:gaps": "Did you mean", f"{file}x:gap": "no file", "gap": "FILE:FUNCTION"}
    for reference, message in problems.items():
        with pytest.raises(DuosynthError, match=message):
            load_function(reference)


def test_components_are_learned_from_the_training_set_alone():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd")).assign(y=[0, 0, 1] * 100)
    training = real.assign(b=1000 * real["a"], c=real["c"].mask(real["y"] == 1))
    made = principal_components(Frames(training, real, training.head(50)), Recipe(target="y"))
    assert list(made.real) == [*real, "p1", "p2", "p3"]
    components = made.training[["p1", "p2", "p3"]]
    assert components.corr().to_numpy() == pytest.approx(np.eye(3), abs=1e-4)
    assert components["p1"].var() == pytest.approx(2, abs=0.1)
    pd.testing.assert_frame_equal(made.holdout, made.training.head(50))


@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 99))
def test_real_parts_are_nested_and_hold_every_class(common, rare, seed):
    real = pd.DataFrame({"y": ["a"] * common + ["b"] * rare})
    classes = Classes(target="y", labels=("a", "b"), counts=(common, rare), rare=1)
    parts = [blends.real_part(real, classes, share, seed) for share in blends.REAL_SHARES]
    assert set(parts[0]["y"]) == {"a", "b"}
    assert all(set(small.index) <= set(large.index) for small, large in pairwise(parts))
    assert parts[-1].equals(real)


def runs_of(exact, tolerant, scores):
    def divergence(*values):
        exact, tolerant = (Estimate(value=value, low=value, high=value) for value in values)
        controls = {"exact_holdout": None, "tolerant_holdout": None}
        return Divergence(scope="all", columns=9, exact=exact, tolerant=tolerant, **controls)

    return list(zip(map(divergence, exact, tolerant), scores, strict=True))


def test_prediction_is_spearmans_correlation():
    exact, tolerant, scores = np.random.default_rng(0).integers(5, size=(3, 12)).astype(float)
    found = predict_utility(runs_of(exact, tolerant, scores), "f1", 0)
    assert found.exact == pytest.approx(spearmanr(exact, scores).statistic)
    assert found.tolerant == pytest.approx(spearmanr(tolerant, scores).statistic)
    assert found.advantage.low < 0 < found.advantage.high


def test_a_saturated_divergence_loses_to_one_that_tracks_utility():
    runs = runs_of([9] * 8, range(8), np.linspace(0.9, 0.2, 8))
    found = predict_utility(runs, "f1", 0)
    assert (found.exact, found.tolerant, found.advantage.low) == pytest.approx((0, -1, 1))
    assert predict_utility(runs[:4], "f1", 0) is None
