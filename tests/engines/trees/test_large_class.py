"""What a class of 2,000 people or more gets: a guide that discounts strays, carry, a critic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from duosynth import DuosynthError, Synthesizer
from duosynth.core.archive import read_archive, write_archive


def fit(real, **settings):
    return Synthesizer(seed=0, settings=settings).fit(real)


def forbidden(rows):
    return (rows["a"] < 2) & (rows["b"] > 5) & (rows["c"] < 5)


def codes_with_a_hole(seed):
    codes = np.random.default_rng(seed).integers(8, size=(5000, 3))
    return pd.DataFrame(codes, columns=list("abc")).loc[lambda rows: ~forbidden(rows)]


def bowl(seed):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, 3000))
    return pd.DataFrame({"a": a, "b": b, "y": a**2 + b**2 + 0.05 * noise})


@pytest.mark.parametrize("seed", range(2))
def test_a_tight_curve_is_followed_into_the_narrow_forks(seed):
    rows = fit(bowl(seed), critic=False).sample()
    assert (rows["y"] - rows["a"] ** 2 - rows["b"] ** 2).abs().median() < 0.14  # 0.19 with no carry


@pytest.mark.parametrize("seed", range(2))
def test_strays_do_not_loosen_a_slope_that_most_rows_follow(seed):
    rng = np.random.default_rng(seed)
    a, b, c, noise = rng.normal(size=(4, 3000))
    y = np.where(rng.random(3000) < 0.25, a - b - c, a + b + c) + 0.05 * noise
    rows = fit(pd.DataFrame({"a": a, "b": b, "c": c, "y": y}), critic=False).sample()
    on_the_slope = (rows["y"] - rows[["a", "b", "c"]].sum(axis=1)).abs() < 0.3
    assert on_the_slope.mean() > 0.6  # 0.35 by least squares


@pytest.mark.parametrize("excess", [2.2, 3.3])
def test_the_few_claims_in_a_column_of_zeros_are_not_taken_for_strays(excess):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.normal(size=(3000, 6)), columns=list("abcdef"))
    real["claim"] = (0.8 * real.sum(axis=1) + rng.normal(0, 0.7, 3000) - excess).clip(0).round(1)
    rows = fit(real, critic=False).sample()
    assert roc_auc_score(rows.pop("claim") > 0, rows.sum(axis=1)) > 0.93


@pytest.mark.parametrize("seed", range(2))
def test_the_critic_clears_a_small_place_where_no_real_row_lies(seed):
    unchecked, checked = (
        forbidden(fit(codes_with_a_hole(seed), rounds=0, critic=critic).sample()).mean()
        for critic in (False, True)
    )
    assert checked < unchecked / 2


def test_the_critic_mends_a_relation_among_three_categories():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({name: rng.integers(12, size=30_000) for name in "abcdefg"})
    real["g"] = (real["b"] + real["c"]) % 12
    rows = fit(real.map("k{}".format)).sample(5000).map(lambda cell: int(cell[1:]))
    assert (rows["g"] != (rows["b"] + rows["c"]) % 12).mean() < 0.22  # 0.30 with no critic


def test_the_stored_critic_knows_its_own_rows_only_a_little():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40_000, 10)) * rng.lognormal(0, 0.5, (40_000, 1))
    member = np.arange(40_000) < 20_000
    engine = fit(pd.DataFrame(values[member]).add_prefix("v"), rounds=0)._model.engine.members[0]
    chances = engine._filters["critic"].keep_chance(engine._chain.encode(values))
    assert roc_auc_score(member, chances) < 0.54  # 0.556 with leaves of 40 rows


def test_carry_and_critic_are_the_same_on_any_number_of_threads_and_once_saved(
    tmp_path, monkeypatch
):
    real = codes_with_a_hole(0).head(3000).reset_index(drop=True).join(bowl(0).add_suffix("2"))
    for threads in ("1", "3"):
        monkeypatch.setenv("DUOSYNTH_THREADS", threads)
        (model := fit(real, rounds=2)).save(tmp_path / threads)
    assert model.details()["generators"][0]["critic"]
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    assert Synthesizer.load(tmp_path / "1").sample(500, seed=1).equals(model.sample(500, seed=1))


@pytest.mark.parametrize("terms", [0, 2, 5])
def test_a_fork_with_the_wrong_number_of_terms_is_refused(tmp_path, terms):
    fit(bowl(0).head(100)).save(tmp_path / "m")
    state = read_archive(tmp_path / "m")
    arrays = state.parts["engine"].parts["0"].parts["chain"].parts["2"].arrays
    arrays["lines"] = np.zeros((len(arrays["lines"]), terms), np.float32)
    write_archive(state, tmp_path / "m")
    with pytest.raises(DuosynthError, match="line is broken"):
        Synthesizer.load(tmp_path / "m")
