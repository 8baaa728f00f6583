"""Utility, fairness, fidelity and Divergence, on tables whose faults are known."""

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table

from duosynth.evaluation.divergence import measure_divergence
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.fidelity import measure_fidelity
from duosynth.evaluation.splits import thinned
from duosynth.evaluation.utility import PAIRINGS, measure_utility
from duosynth.recipe.audit import CLASSIFIERS
from duosynth.recipe.model import load_recipe

TRAIN, HOLDOUT, FRESH = mixed_table(1500, 0), mixed_table(1000, 1), mixed_table(1500, 2)


def tables(synthetic=FRESH, train=TRAIN, holdout=HOLDOUT, **options):
    few = {"audit": {"lightgbm": {"n_estimators": 30}}}
    recipe = load_recipe(few, target="is_fraud", **options)
    return encode_tables(synthetic, train, holdout, recipe)


def utility(encoded, **options):
    return measure_utility(encoded, 0, classifiers=["lightgbm"], **options)


def test_every_classifier_learns_in_every_pairing():
    found = measure_utility(tables(FRESH[:400], TRAIN[:400], audit={"classifiers": "all"}), 0)
    assert len(found.scores) == len(CLASSIFIERS) * len(PAIRINGS)
    assert min(score.f1.value for score in found.scores) > 0.6
    assert found.amount_column == "amount"
    assert not found.flatters


def test_shuffled_labels_are_useless_and_their_importances_disagree():
    good = utility(tables())
    bad = utility(tables(FRESH.assign(is_fraud=TRAIN["is_fraud"])))
    assert good.score("synthetic-real").pr_auc.low > 0.85
    assert bad.score("synthetic-real").pr_auc.high < 0.4
    assert bad.score("real-real") == good.score("real-real")
    assert good.importances[0].column == "amount"
    assert good.importance_agreement > 0.8 > bad.importance_agreement


def test_a_giveaway_column_flatters():
    found = utility(tables(FRESH.assign(age=20 + 40 * FRESH["is_fraud"])))
    assert found.flatters
    assert "flatters" in found.notes[0]


def test_a_missing_class_scores_as_chance_and_is_explained():
    found = utility(tables(FRESH[FRESH["is_fraud"] == 0]))
    score = found.score("synthetic-real")
    assert (score.f1.value, score.pr_auc.value) == (0, pytest.approx(0.15))
    assert found.score("synthetic-synthetic") is None
    assert any("lack a class" in note for note in found.notes)


def test_a_split_by_time_shows_drift_that_a_random_split_hides():
    def drifting(frame):
        month = np.arange(len(frame)) % 8
        return frame[["is_fraud"]].assign(month=month, sign=frame["is_fraud"] ^ (month >= 6))

    encoded = tables(*map(drifting, (FRESH, TRAIN, HOLDOUT)), time="Month")
    assert utility(encoded).score("synthetic-real").f1.value > 0.95
    by_time = utility(encoded, split="time")
    assert by_time.time_column == "month"
    assert [score.f1.value for score in by_time.scores] == [0] * 4


def test_the_gap_between_timestamps_is_a_feature():
    def timed(frame):
        rng = np.random.default_rng(len(frame))
        start = pd.Timestamp("2025-01-01") + pd.to_timedelta(
            rng.integers(10**7, size=len(frame)), "s"
        )
        wait = np.where(frame["is_fraud"], 1, rng.integers(60, 10**5, size=len(frame)))
        return frame[["is_fraud"]].assign(joined=start, bought=start + pd.to_timedelta(wait, "s"))

    encoded = tables(*map(timed, (FRESH, TRAIN, HOLDOUT)))
    assert encoded.time == "bought"
    assert utility(encoded).importances[0].column == "bought − joined (seconds)"


def test_dates_kept_as_whole_numbers_have_their_weekdays():
    def dated(frame):
        days = pd.Series(pd.date_range("2025-01-06", periods=70)).take(np.arange(len(frame)) % 70)
        return frame[["is_fraud"]].assign(date=days.dt.strftime("%Y%m%d").to_numpy(int))

    encoded = tables(*map(dated, (FRESH, TRAIN, HOLDOUT)))
    weekdays = encoded.train.column(encoded.position("date (weekday)"))
    assert (weekdays == np.arange(len(TRAIN)) % 7).all()


def test_bias_in_the_synthetic_table_shows_in_the_group_ratio():
    biased = FRESH.assign(age=np.where(FRESH["is_fraud"], 70, FRESH["age"]))
    found = utility(tables(biased, audit={"groups": "age>50"}))
    ratios = {rates.pairing: rates.ratio for rates in found.fairness}
    assert ratios["synthetic-real"].value < 0.4 < ratios["real-real"].value


def test_repeating_each_customers_row_narrows_no_interval():
    def widths(repeats):
        train, holdout = (
            rows.assign(who=[f"{len(rows)}-{n}" for n in rows.index]) for rows in (TRAIN, HOLDOUT)
        )
        holdout = holdout.loc[holdout.index.repeat(repeats)]
        options = {"columns": {"who": {"kind": "key"}}, "audit": {"groups": "age>50"}}
        found = utility(tables(FRESH, train, holdout, **options), pairings=["synthetic-real"])
        (score,), (rates,) = found.scores, found.fairness
        figures = score.pr_auc, score.f1, score.accuracy, score.tpr_at_5pct, rates.inside
        return np.array([figure.high - figure.low for figure in figures])

    assert (widths(9) > 0.7 * widths(1)).all()  # independent rows would give a third


def test_a_perfect_score_on_a_few_rare_rows_is_not_certain():
    easy = (t.assign(age=t["age"] + 100 * t["is_fraud"]) for t in (FRESH, TRAIN, HOLDOUT[:100]))
    score = utility(tables(*easy), pairings=["synthetic-real"]).scores[0]
    for figure in (score.pr_auc, score.f1, score.tpr_at_5pct, score.classes[1].precision):
        assert 0.6 < figure.low < 0.9 < figure.value == 1


def test_thinning_keeps_the_rare_class_and_the_class_totals():
    rows = tables(train=mixed_table(6000, rate=0.02)).train
    kept, stands_for = thinned(rows, 2, 2000, np.random.default_rng(0))
    assert np.bincount(kept.labels).tolist() == [1000, 120]
    assert np.bincount(kept.labels) * stands_for == pytest.approx([5880, 120])


def test_fresh_rows_look_like_held_out_ones():
    found = measure_fidelity(tables(), 0)
    overall = found.resemblance[0]
    assert overall.detector.auc.value == pytest.approx(0.5, abs=0.04)
    assert overall.mean_ks.synthetic < 0.05
    assert found.sign_agreement.synthetic == 1
    spearman = TRAIN[["score", "is_fraud"]].corr("spearman").iloc[0, 1]
    with_label = {one.column: one for one in found.label_correlations}
    assert with_label["score"].real == pytest.approx(spearman, abs=1e-5)
    assert with_label["age"].sign_held is None


def test_each_fault_shows_where_it_lies():
    faulty = FRESH.assign(score=-FRESH["score"], tenure=TRAIN["tenure"], channel="store")
    found = measure_fidelity(tables(faulty, audit={"prevalence_by": "channel"}), 0)
    columns = {one.column: one for one in found.resemblance[0].columns}
    assert columns["channel"].tv.synthetic == pytest.approx(
        (TRAIN["channel"] != "store").mean(), abs=1e-6
    )
    assert columns["tenure"].ks.synthetic == 0 < columns["tenure"].ks.holdout
    assert found.resemblance[0].detector.giveaways[0].column == "channel"
    assert (
        found.resemblance[0].mean_pair_tv.synthetic > 2 * found.resemblance[0].mean_pair_tv.holdout
    )
    assert not next(c.sign_held for c in found.label_correlations if c.column == "score")
    spearman, pearson = found.correlations
    assert pearson.real[0][1] == pytest.approx(TRAIN["age"].corr(TRAIN["tenure"]), abs=1e-4)
    assert abs(spearman.synthetic[0][1]) < 0.1
    (by_channel,) = found.prevalence
    expected = TRAIN.groupby("channel")["is_fraud"].mean()[list(by_channel.bins)]
    assert by_channel.real == pytest.approx(tuple(expected), abs=1e-6)


def test_only_the_repaired_divergence_sees_through_noise():
    assert measure_divergence(tables(TRAIN), 0)[0].exact.value == 0
    noisy = TRAIN.assign(amount=TRAIN["amount"] + 1e-7, tenure=TRAIN["tenure"] + 0.01)
    found = measure_divergence(tables(noisy), 0)[0]
    assert (found.exact.value, found.tolerant.value) == (2, 0)
    assert found.tolerant_holdout.low > 0.5
