"""Where a class follows from a rule, a sample should add few exceptions to it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from duosynth import DuosynthError, Synthesizer
from duosynth.core.archive import read_archive, write_archive


def payments(seed=0, rows=8000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": rng.lognormal(4, 1, rows).round(2),
            "km": rng.exponential(20, rows).round(1),
            "years": rng.uniform(0, 10, rows).round(2),
            "channel": rng.choice(["store", "online", "phone"], rows),
        }
    )


def suspect(rows):
    far_and_large = (rows["amount"] > 120) & (rows["km"] > 25)
    return far_and_large & (rows["years"] < 7) & (rows["channel"] != "store")


def extreme(rows):
    return (rows["amount"] > 600) | (rows["km"] > 90) | (rows["years"] > 9.9)


def large_and_new(rows):
    return (rows["amount"] > 300) & (rows["years"] < 2) & (rows["channel"] == "online")


def fit(real, label, **settings):
    return Synthesizer(target="label", seed=0, settings=settings).fit(real.assign(label=label))


def judges(model):
    return [generator["judge"] for generator in model.details()["generators"]]


def share_let_through(model, flag=True):
    rows = model.sample(40_000, seed=0)
    return (rows["label"][suspect(rows)] != flag).mean()


@pytest.fixture(scope="module")
def ruled():
    return fit(payments(), suspect(payments()))


@pytest.mark.parametrize("seed", range(2))
def test_a_rule_gains_few_exceptions_unless_redrawing_is_off(seed):
    real = payments(seed)
    assert share_let_through(fit(real, suspect(real))) < 0.07
    assert share_let_through(fit(real, suspect(real), critic=False)) > 0.12


def test_real_exceptions_to_a_rule_are_kept():
    """Over several tables, since one model's share varies by about 0.06."""
    shares = []
    for real in map(payments, range(4)):
        label = suspect(real) & (real.index % 5 > 0)
        made = (share_let_through(fit(real, label, critic=on)) for on in (True, False))
        shares.append([1 - label[suspect(real)].mean(), *made])
    true, judged, unjudged = np.mean(shares, axis=0)
    assert true < judged < unjudged - 0.04


def test_a_line_across_many_columns_gains_few_exceptions():
    real = pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 10))).add_prefix("x")
    rows = fit(real, real.sum(axis=1) > 5).sample(40_000, seed=0)
    strays = (rows[real.columns].sum(axis=1) > 5) != rows["label"]
    assert strays.sum() < 0.37 * rows["label"].sum()  # 0.45 if only trees advise the judge


def test_each_large_class_is_kept_off_the_small_ones_ground():
    real = payments(rows=12_000)
    model = fit(real, np.where(suspect(real), "held", np.where(real.index % 2, "paid", "due")))
    assert share_let_through(model, "held") < 0.08


def test_another_small_class_does_not_distract_the_judge():
    real = payments()
    model = fit(real, np.where(suspect(real), "held", np.where(real.index < 130, "misc", "paid")))
    assert share_let_through(model, "held") < 0.08


def test_a_small_class_is_kept_on_its_own_ground():
    """Over several tables, since strays depend on where a cell's edge falls beside the limit."""
    shares = []
    for real in map(payments, range(4)):
        models = (fit(real, extreme(real), critic=on) for on in (True, False))
        shares.append([1 - extreme(each.sample(3000, rate=1, seed=0)).mean() for each in models])
    judged, unjudged = np.mean(shares, axis=0)
    assert judged < 0.5 * unjudged


def test_redrawing_keeps_a_classes_smaller_pattern():
    """Over several tables. The smaller pattern is some 30 frauds, which a chain blurs."""
    kept = []
    for real in (payments(seed, 10_000) for seed in range(3)):
        label = (real["km"] > 75) | large_and_new(real)
        rows = fit(real, label).sample(6000, rate=1, seed=0)
        kept.append([(each["km"] <= 70).mean() for each in (rows, real[label])])
    made, true = np.mean(kept, axis=0)
    assert made == pytest.approx(true, rel=0.25)


@pytest.mark.parametrize("seed", range(2))
def test_a_class_with_look_alikes_loses_only_its_strays(seed):
    real = payments(seed)
    label = extreme(real) | (real.index % 130 == 0)
    model, unjudged = (fit(real, label, critic=on) for on in (True, False))
    assert model.details()["generators"][1]["look_alikes"]
    true_share = 1 - extreme(real[label]).mean()
    shares = [1 - extreme(each.sample(6000, rate=1, seed=0)).mean() for each in (model, unjudged)]
    assert true_share - 0.02 < shares[0] < true_share + 0.08 < shares[1]


def test_look_alikes_are_never_redrawn_from_among_their_lent_rows():
    real = payments()
    models = [fit(real, extreme(real) | (real.index % 130 == 0), critic=on) for on in (True, False)]
    assert judges(models[0])[1]
    judged, unjudged = (each.sample(2000, rate=1, seed=0)[["km", "years"]] for each in models)
    share = models[0]._model.engine.members[1]._look_alikes.share
    assert len(judged.merge(unjudged.drop_duplicates())) >= int(2000 * share)


def test_the_stored_judge_does_not_single_out_a_small_classes_odd_members():
    """The classifier that it learns from does, with an AUC over 0.8."""
    table = payments(rows=16_000).drop(columns="channel")
    on_rule = suspect(table.assign(channel="online")) & (table["km"] < 50)
    table[list("abcdefgh")] = np.random.default_rng(1).normal(size=(16_000, 8))
    member, odd = table.index < 8000, ~on_rule & (table.index % 160 == 0)
    large = fit(table[member], (on_rule | odd)[member])._model.engine.members[0]
    scores = large._filters["judge"].trees.score(large._chain.encode(table[odd].to_numpy()))
    assert roc_auc_score(member[odd], -scores) < 0.65


@pytest.mark.parametrize("seed", range(3))
def test_classes_that_overlap_are_left_as_they_are(seed):
    real = payments(seed, 3000)
    chance = 0.05 + 0.2 * (real["km"] > 25)
    assert judges(fit(real, np.random.default_rng(9).random(3000) < chance)) == [False, False]


def test_a_class_of_few_people_brings_no_judge():
    real = payments(rows=3000)
    assert 60 < suspect(real).sum() < 100
    assert judges(fit(real, suspect(real))) == [False, False]


def test_a_judge_is_saved_with_its_model(ruled, tmp_path):
    ruled.save(tmp_path / "m")
    loaded = Synthesizer.load(tmp_path / "m")
    assert any(judges(loaded))
    assert loaded.sample(5000, seed=1).equals(ruled.sample(5000, seed=1))


@pytest.mark.parametrize(
    "alter",
    [
        lambda judge: judge.data.update(start="nan"),
        lambda judge: judge.arrays["feature"].fill(99),
    ],
)
def test_a_damaged_judge_is_refused(ruled, tmp_path, alter):
    ruled.save(tmp_path / "m")
    state = read_archive(tmp_path / "m")
    alter(state.parts["engine"].parts["0"].parts["judge"])
    write_archive(state, tmp_path / "m")
    with pytest.raises(DuosynthError, match="Refused"):
        Synthesizer.load(tmp_path / "m")
