"""A few hundred rows over many numbers: their shares, and those that look like another class."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from duosynth import DuosynthError, Synthesizer
from duosynth.core.archive import read_archive, write_archive

COLUMNS = [f"v{at}" for at in range(14)]


def frauds(seed, disguised=50, blatant=250, honest=6000):
    """Blatant frauds lie far off and wide. Disguised ones are a little off in `v0` alone."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(disguised + blatant + honest, len(COLUMNS)))
    values[:disguised, 0] += 1
    severity = 3 + rng.exponential(3, (blatant, 1))
    values[disguised : disguised + blatant] *= 3
    values[disguised : disguised + blatant] += severity * rng.uniform(0.5, 1.5, len(COLUMNS))
    is_fraud = np.arange(len(values)) < disguised + blatant
    return pd.DataFrame(values.round(4), columns=COLUMNS).assign(is_fraud=is_fraud)


def fit(real):
    return Synthesizer(target="is_fraud", seed=0).fit(real)


def parted(model):
    return [generator["look_alikes"] for generator in model.details()["generators"]]


def among_the_honest(rows):
    return rows[(rows[COLUMNS] ** 2).mean(axis=1) < 2]


@pytest.fixture(scope="module")
def model():
    return fit(frauds(0))


@pytest.mark.parametrize("seed", range(2))
def test_disguised_members_keep_their_share_and_their_tell(seed):
    real = frauds(seed)
    ours = among_the_honest(fit(real).sample(6000, rate=1, seed=0))
    theirs = among_the_honest(real[real["is_fraud"]])
    assert len(ours) / 6000 == pytest.approx(len(theirs) / 300, abs=0.02)
    assert ours["v0"].mean() > 0.4 * theirs["v0"].mean()  # lent rows have half the weight


def test_only_a_class_with_enough_disguised_members_is_parted(model):
    assert parted(model) == [False, True]
    assert parted(fit(frauds(0, disguised=20))) == [False, False]
    assert parted(fit(frauds(0, blatant=80, disguised=35))) == [False, False]


@pytest.mark.parametrize("seed", range(2))
def test_late_columns_keep_their_shares(seed):
    """Rows fall in tight clusters, between which a chain's errors leave some."""
    rng = np.random.default_rng(seed)
    real = pd.DataFrame({"v0": rng.normal(size=400)})
    kind = rng.integers(6, size=400)
    for name in COLUMNS[1:]:
        real[name] = rng.normal(rng.normal(size=6)[kind], 0.15)
    ours = Synthesizer(seed=0).fit(real.round(4)).sample(8000, seed=0)
    assert max(ks_2samp(ours[name], real[name]).statistic for name in COLUMNS) < 0.045


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_a_parted_class_gives_even_a_few_rows(model, rows):
    assert len(model.sample(rows, rate=1, seed=rows).dropna()) == rows


def test_look_alikes_are_saved_with_their_model(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = Synthesizer.load(tmp_path / "m")
    assert parted(loaded) == [False, True]
    assert loaded.sample(500, rate=1, seed=1).equals(model.sample(500, rate=1, seed=1))


@pytest.mark.parametrize("share", [-0.1, 1.5, "nan"])
def test_a_damaged_share_of_look_alikes_is_refused(model, tmp_path, share):
    model.save(tmp_path / "m")
    state = read_archive(tmp_path / "m")
    state.parts["engine"].parts["1"].parts["look_alikes"].data["share"] = share
    write_archive(state, tmp_path / "m")
    with pytest.raises(DuosynthError, match="Refused"):
        Synthesizer.load(tmp_path / "m")


def test_a_fee_keeps_its_shares_within_each_channel():
    """A guess that leaves a row out must not show the trees that row's own fee."""
    errors = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        channel, shares = rng.integers(0, 3, 1000), rng.dirichlet([2] * 4, 3).cumsum(axis=1)
        fee = np.take([0, 10, 25, 99], (rng.random((1000, 1)) > shares[channel]).sum(axis=1))
        real = pd.DataFrame({"channel": np.take(list("abc"), channel), "fee": fee * (channel > 0)})
        made = Synthesizer(seed=seed).fit(real).sample(5000, seed=0)
        wanted, drawn = (rows.value_counts(normalize=True) for rows in (real, made))
        errors.append(wanted.sub(drawn, fill_value=0).abs().sum() / 2)
    assert max(errors) < 0.08


@pytest.mark.parametrize(("prices", "kept"), [(60, True), (100, False)])
def test_a_price_on_a_long_list_needs_more_holders_in_the_class(prices, kept):
    rng = np.random.default_rng(0)
    listed = np.repeat(rng.uniform(1, 100, prices).round(4), 25)
    honest = np.r_[listed, np.full(25, 550.0123), rng.uniform(1, 100, 500).round(4)]
    fraud = np.r_[np.full(7, 550.0123), rng.uniform(500, 600, 1500).round(4)]
    is_fraud = np.repeat([False, True], [len(honest), len(fraud)])
    made = fit(pd.DataFrame({"price": np.r_[honest, fraud], "is_fraud": is_fraud})).sample(seed=0)
    assert (made["price"][made["is_fraud"]] == 550.0123).any() == kept
