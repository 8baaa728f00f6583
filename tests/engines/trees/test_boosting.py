"""The booster under `trees`, against LightGBM and against its own limits."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from duosynth.engines.trees.boosting import Learner, Question
from duosynth.engines.trees.ensemble import FIRST_SET, Ensemble
from duosynth.engines.trees.tree import MOST_ROWS, Limits

SEEDS = st.integers(0, 10**6)


def ask(answers, weights=None, start=0.0):
    rows = len(answers)
    weights = np.ones(rows) if weights is None else weights
    return Question(np.arange(rows), answers, np.full(rows, start), weights)


def limits(leaves=31, leaf_rows=5.0, l2=3.0, least_gain=0.0, rate=0.3):
    return Limits(leaves, leaf_rows, l2, least_gain, rate)


def learner_of(codes, unordered=()):
    return Learner(codes, list(unordered), np.random.default_rng(0))


@pytest.mark.parametrize("weighted", [False, True])
def test_trees_are_those_that_lightgbm_grows(weighted):
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=(4, 4000), dtype=np.uint8)
    answers = rng.random(4000) < expit(np.sin(codes[0]) * 2 + (codes[1] > codes[2]) * 2 - 1)
    weights = rng.uniform(1, 3, 4000) if weighted else np.ones(4000)
    options = {"objective": "binary", "num_leaves": 6, "lambda_l2": 3, "learning_rate": 0.3}
    options |= {"min_data_in_leaf": 1, "num_threads": 1, "verbose": -1}
    data = lightgbm.Dataset(codes.T, answers, weight=weights, init_score=np.full(4000, 0.2))
    expected = lightgbm.train(options, data, 5).predict(codes.T, raw_score=True)
    trees = learner_of(codes).fit(ask(answers, weights, 0.2), [limits(6, leaf_rows=1.0)] * 5)
    assert trees.score(codes) == pytest.approx(expected, abs=2e-3)


@given(SEEDS, st.sampled_from([2, 30, 256]), st.integers(5, 90), st.booleans(), st.booleans())
def test_no_leaf_has_fewer_rows_than_asked(seed, levels, least, unordered, weighted):
    rng = np.random.default_rng(seed)
    codes = rng.integers(levels, size=(3, 3000), dtype=np.uint8)
    answers = rng.random(3000) < 0.05 + 0.9 * (codes[0] % 2)
    weights = rng.lognormal(0, 1, 3000) if weighted else np.ones(3000)
    # Rows of very unequal odds: a count estimated from curvature would be far out.
    question = Question(np.arange(3000), answers, rng.normal(0, 3, 3000), weights)
    tree = learner_of(codes, [0, 1] * unordered).fit(question, [limits(leaf_rows=float(least))])
    leaf = np.unique(tree.score(codes), return_inverse=True)[1]
    assert leaf.max() > 0
    assert np.bincount(leaf, weights.clip(max=1)).min() >= least


@given(SEEDS, st.sampled_from([3, 40, 200, 256]))
def test_the_odds_of_unordered_levels_are_learned(seed, levels):
    rng = np.random.default_rng(seed)
    codes = rng.integers(levels, size=(1, 60 * levels), dtype=np.uint8)
    answers = (rng.permutation(levels) % 2 == 0)[codes[0]]
    trees = learner_of(codes, [0]).fit(ask(answers), [limits()] * 10)
    assert ((trees.score(codes) > 0) == answers).all()


def test_many_levels_of_noise_do_not_outbid_a_weak_signal():
    rng = np.random.default_rng(0)
    codes = np.array([rng.integers(200, size=6000), rng.integers(2, size=6000)], np.uint8)
    answers = rng.random(6000) < 0.45 + 0.1 * codes[1]
    assert learner_of(codes, [0]).fit(ask(answers), [limits(2)]).feature.tolist() == [1]


def test_held_rows_teach_nothing_and_stop_the_fit():
    codes = np.tile(np.uint8([0, 1]), (1, 500))
    held, learner = np.arange(1000) < 800, learner_of(codes)
    agreeing, _ = learner.fit_until_stale(ask(codes[0] == 1), held, limits(), 8, 3)
    alone = learner.fit(ask(codes[0] == 1).part(~held), [limits()] * 8)
    assert agreeing.score(codes).tolist() == alone.score(codes).tolist()
    contrary, _ = learner.fit_until_stale(ask((codes[0] == 1) != held), held, limits(), 8, 3)
    assert len(contrary) == 0


def test_a_relation_that_no_one_feature_hints_at_is_found():
    codes = np.tile(np.uint8([[0, 0, 1, 1], [0, 1, 0, 1]]), 500)
    question, learner = ask(codes[0] == codes[1]), learner_of(codes)
    assert len(learner.fit(question, [limits(least_gain=1.0)] * 5)) == 0
    held = np.arange(2000) < 400
    trees, course = learner.fit_until_stale(question, held, limits(least_gain=1.0), 20, 3)
    assert len(course) == 20
    for fitted in (trees, learner.fit(question, course)):
        assert ((fitted.score(codes) > 0) == question.answers).all()


def test_sums_hold_at_the_most_rows_and_more_are_refused():
    codes = np.tile(np.uint8([0, 1]), (1, MOST_ROWS))
    answers = np.random.default_rng(0).random(2 * MOST_ROWS) < np.where(codes[0], 0.999, 0.01)
    learner, question = learner_of(codes), ask(answers)
    trees = learner.fit(question.part(np.arange(MOST_ROWS)), [limits(rate=1.0)] * 12)
    assert trees.score(codes[:, :2].copy()) == pytest.approx(logit([0.01, 0.999]), abs=0.15)
    with pytest.raises(ValueError, match="524,288 rows"):
        learner.fit(question, [limits()])


@given(SEEDS)
def test_joined_trees_score_the_sum_of_their_parts(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(5, size=(3, 400), dtype=np.uint8)
    learner = learner_of(codes, [0, 2])
    first, second = (learner.fit(ask(rng.random(400) < 0.5), [limits()] * 3) for _ in range(2))
    joined = Ensemble.joined([first, Ensemble.joined([]), second.scaled(0.5)])
    expected = first.score(codes) + second.score(codes) / 2
    assert joined.score(codes) == pytest.approx(expected, abs=1e-5)
    assert len(joined.sets) <= 5


def leaf_by_walking(trees, tree, row):
    """Go down from the split that parts the most leaves, as a plain tree would."""
    splits = range(trees.first_split[tree], trees.first_split[tree + 1])
    low, high = 0, len(splits) + 1
    while high - low > 1:
        lefts = {split: int(trees.left_leaves[split]) for split in splits}
        from_low = [split for split, bits in lefts.items() if bits & -bits == 1 << low]
        split = max((s for s in from_low if lefts[s].bit_length() < high), key=lefts.get)
        code, test = row[trees.feature[split]], trees.test[split]
        right = code > test if test < FIRST_SET else trees.sets[test - FIRST_SET, code]
        middle = lefts[split].bit_length()
        low, high = (middle, high) if right else (low, middle)
    return float(trees.leaves[splits.start + tree + low])


@pytest.mark.parametrize("rows", [0, 1, 127, 129, 1024, 1100])
def test_a_score_is_the_sum_of_the_leaves_that_a_row_walks_to(rows):
    rng = np.random.default_rng(rows)
    codes = rng.integers([[256], [40], [1], [3]], size=(4, 4000)).astype(np.uint8)
    answers = rng.random(4000) < expit(np.sin(codes[0] / 9) + codes[1] % 3 - 1.0)
    trees = learner_of(codes, [1, 3]).fit(ask(answers), [limits(), limits(3), limits()])
    assert np.diff(trees.first_split).tolist() == [30, 2, 30]
    assert len(trees.sets)
    scored = codes[:, :rows].copy()
    walked = [sum(leaf_by_walking(trees, tree, row) for tree in range(3)) for row in scored.T]
    assert trees.score(scored).tolist() == walked


@given(SEEDS, st.sampled_from([1, 30, 150]), st.sampled_from([0, 0.5, 1]))
def test_the_loss_is_the_weighted_sum_of_each_rows(seed, spread, whole):
    rng = np.random.default_rng(seed)
    odds, answers = rng.uniform(-4, 4, 3000) * spread, rng.random(3000) < 0.5
    weights = np.where(rng.random(3000) < whole, 1, rng.lognormal(0, 1, 3000))
    expected = weights @ np.logaddexp(0, np.where(answers, -odds, odds))
    assert ask(answers, weights).loss(odds) == pytest.approx(expected, rel=1e-9)
