"""The audit's arithmetic against scikit-learn, SciPy and simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics

from duosynth.core.recall import tpr_at_fpr
from duosynth.evaluation.bins import ranges
from duosynth.evaluation.fairness import group_rates
from duosynth.evaluation.intervals import Auc, Rate, difference, excess
from duosynth.evaluation.metrics import ks_distance
from duosynth.evaluation.neighbours import nearest_points
from duosynth.evaluation.scores import Predictions, score_predictions
from duosynth.tables.protection import CROWD, FREQUENT

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(0, 3))
def test_classifier_figures_match_scikit_learn(seed, decimals):
    rng = np.random.default_rng(seed)
    truth = np.arange(400) < 60
    scores = stats.norm.cdf(rng.normal(1.5 * truth - 1)).round(decimals)  # with ties
    amounts = rng.lognormal(size=400)
    found = Predictions(
        truth.astype(int),
        np.c_[1 - scores, scores],
        np.ones(2),
        amounts,
        np.arange(400) // (1 + seed % 3),
    )
    score = score_predictions(found, ["no", "yes"], 1, ("xgboost", "real-real"), rng)
    fpr, tpr, thresholds = metrics.roc_curve(truth, scores, drop_intermediate=False)
    caught = truth & (scores >= thresholds[fpr <= 0.05].min())
    for estimate, expected in [
        (score.pr_auc, metrics.average_precision_score(truth, scores)),
        (score.f1, metrics.f1_score(truth, scores > 0.5)),
        (score.classes[0].recall, metrics.recall_score(~truth, scores <= 0.5)),
        (score.classes[1].precision, metrics.precision_score(truth, scores > 0.5)),
        (score.tpr_at_5pct, tpr[fpr <= 0.05].max()),
        (score.tpr_at_1pct, tpr_at_fpr(truth, scores, 0.01)),
        (score.amount_recall, amounts[caught].sum() / amounts[truth].sum()),
        (Auc.of(scores, truth).interval(), metrics.roc_auc_score(truth, scores)),
    ]:
        assert estimate.value == pytest.approx(expected, abs=1e-6)
        assert estimate.low <= estimate.value <= estimate.high


def test_bootstrap_interval_is_as_wide_as_the_figure_varies():
    rng, truth = np.random.default_rng(0), np.arange(1000) < 100
    draws = stats.norm.cdf(rng.normal(1.5 * truth - 1, size=(100, 1000)))
    spread = np.std([metrics.average_precision_score(truth, scores) for scores in draws])
    found = Predictions(
        truth.astype(int), np.c_[1 - draws[0], draws[0]], np.ones(2), None, np.arange(1000)
    )
    pr_auc = score_predictions(found, ["no", "yes"], 1, ("xgboost", "real-real"), rng).pr_auc
    assert pr_auc.high - pr_auc.low == pytest.approx(2 * 1.96 * spread, rel=0.35)


@given(st.integers(1, 500), st.floats(0, 1))
def test_wilson_interval_matches_scipy(rows, share):
    hits = round(share * rows)
    found = Rate(hits / rows, rows).interval()
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-4)


@pytest.mark.parametrize(
    ("compare", "attack", "control", "risk"),
    [(excess, 0.37, 0.3, 0.1), (excess, 0.96, 0.92, 0.5), (difference, 0.06, 0.01, 0.05)],
)
def test_risk_intervals_cover_the_true_risk(compare, attack, control, risk):
    draws = np.random.default_rng(0).binomial([400, 150], [attack, control], (400, 2))
    found = [compare(Rate(a / 400, 400), Rate(c / 150, 150), 1.96) for a, c in draws]
    assert 0.92 < np.mean([one.low <= risk <= one.high for one in found]) < 0.99


def test_auc_interval_covers_the_truth_on_few_rows():
    rng, positive = np.random.default_rng(0), np.arange(60) < 42
    found = [Auc.of(rng.normal(positive), positive).interval() for _ in range(300)]
    true_auc = stats.norm.cdf(1 / np.sqrt(2))
    assert 0.92 < np.mean([one.low <= true_auc <= one.high for one in found]) < 0.995


@given(seeds, st.integers(1, 9), st.integers(3, 1200))
def test_neighbour_search_matches_brute_force(seed, columns, rows):
    rng = np.random.default_rng(seed)
    queries, reference = (rng.random((columns, n), np.float32) for n in (7, rows))
    expected = np.sort(cdist(queries.T, reference.T, "cityblock"))[:, :3]
    assert nearest_points(queries, reference, 3) == pytest.approx(expected, abs=1e-5)
    differing = (np.abs(queries[:, :, None] - reference[:, None]) > 0.25).sum(axis=0)
    assert (nearest_points(queries, reference, 1, 0.25)[:, 0] == differing.min(axis=1)).all()


@given(seeds)
def test_ks_distance_matches_scipy(seed):
    a, b = np.random.default_rng(seed).poisson([[3.0], [4.0]], (2, 50)).astype(float)
    assert ks_distance(np.r_[a, np.nan], b) == pytest.approx(stats.ks_2samp(a, b).statistic)


def test_fpr_ratio_is_the_lower_rate_over_the_higher():
    scores = np.arange(200.0)
    in_group = np.isin(scores, [*range(98), 198, 199])  # 2 of the 10 false alarms
    groups = in_group, ~in_group, np.zeros(200, bool)
    found = Predictions(
        np.zeros(200, int), np.c_[-scores, scores], np.ones(2), None, np.arange(200)
    )
    one, other, nobody = (group_rates("g", "real-real", found, 1, g).ratio for g in groups)
    assert one.value == other.value == 0.25 and nobody is None


def test_false_alarms_are_those_of_the_classes_before_they_were_sampled():
    def rates(copies, stands_for):
        scores = np.r_[np.repeat(np.arange(100.0), copies), np.arange(100) + 0.5 + 20]
        labels, rows = np.repeat([0, 1], [100 * copies, 100]), np.arange(len(scores))
        found = Predictions(labels, np.tile(scores[:, None], 3), np.array(stands_for), None, rows)
        measured = group_rates("g", "real-real", found, 2, (labels == 1) | (scores % 2 == 0))
        return measured.inside.value, measured.outside.value

    assert rates(1, [9.0, 1, 1]) == rates(9, [1.0, 1, 1]) != rates(1, [1.0, 1, 1])


@given(seeds, st.integers(1, 600), st.floats(0, 0.95), st.floats(0.1, 4), st.integers(0, 200))
def test_every_bin_edge_has_a_crowd_behind_it(seed, people, zeros, skew, repeats):
    rng = np.random.default_rng(seed)
    own = rng.lognormal(0, skew, people) * (rng.random(people) >= zeros)
    holders = np.r_[np.arange(people), np.repeat(np.argsort(own)[-2:], repeats)]
    names, cuts = ranges(own[holders], holders, moments=False)
    assert len(set(names)) == len(names) == len(cuts) + 1
    for edge in cuts:
        is_frequent = np.isclose(own, edge, rtol=0, atol=1e-300).sum() >= FREQUENT
        has_crowds = min((own < edge).sum(), (own >= edge).sum()) >= CROWD
        assert is_frequent or (has_crowds and edge not in own)
