"""A small class learns from the others where they resemble it, and is not blurred by them."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer


def frauds_of(real, seed=0, **settings):
    model = Synthesizer(target="is_fraud", seed=seed, settings=settings)
    return model.fit(real).sample(2000, rate=1)


def busy_hours(rows, frauds, reversed_in_frauds):
    """A table whose `x` is high at some hours of some days, and those hours for its frauds."""
    rng = np.random.default_rng(0)
    day, hour = rng.integers(6, size=(2, rows))
    busy, fraud = rng.random((6, 6)) < 0.5, np.arange(rows) < frauds
    high = busy[day, hour] ^ (fraud & reversed_in_frauds)
    real = pd.DataFrame({"day": day, "hour": hour, "x": rng.normal(high * 4.0), "is_fraud": fraud})
    return real, busy ^ reversed_in_frauds


def blatant_frauds(count):
    rng, fraud = np.random.default_rng(0), np.arange(2000) < count
    columns = {"risk": rng.normal(fraud * 8.0), "income": rng.normal(50_000, 9_000, 2000).round()}
    return pd.DataFrame(columns | {"is_fraud": fraud})


def share_on_time(frauds, busy):
    return ((frauds["x"] > 2) == busy[frauds["day"], frauds["hour"]]).mean()


def test_a_small_class_borrows_the_structure_that_it_is_too_small_to_show():
    rng = np.random.default_rng(0)
    city = rng.integers(6, size=6000)
    shop = np.where(rng.random(6000) < 0.9, city, rng.integers(6, size=6000))
    fraud = np.arange(6000) < 80
    real = pd.DataFrame({"city": city, "shop": shop}).map(lambda n: "abcdef"[n])
    real = real.assign(risk=rng.normal(fraud * 1.0).round(2), is_fraud=fraud)
    frauds = frauds_of(real)
    assert (frauds["city"] == frauds["shop"]).mean() > 0.6  # 0.17 by chance
    assert frauds["risk"].mean() == pytest.approx(real["risk"][fraud].mean(), abs=0.3)


@pytest.mark.parametrize(("rows", "frauds"), [(3000, 100), (7000, 2200)])
def test_a_class_like_the_others_keeps_about_half_of_its_chance_differences(rows, frauds):
    shares = []
    for rng in map(np.random.default_rng, range(4)):
        noise = pd.DataFrame(rng.normal(size=(rows, 12))).add_prefix("x")
        made = frauds_of(noise.assign(is_fraud=noise.index < frauds))[noise.columns]
        by_chance, kept = (part.mean() - noise.mean() for part in (noise[:frauds], made))
        shares.append(kept @ by_chance / (by_chance @ by_chance))
    assert np.mean(shares) == pytest.approx(0.55, abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_a_class_that_stands_apart_keeps_its_members_that_do_not(seed):
    rng = np.random.default_rng(seed)
    fraud, blatant = np.arange(12_000) < 300, np.arange(12_000) < 240
    real = pd.DataFrame({"risk": rng.normal(blatant * 10.0), "x": rng.normal(size=12_000)})
    frauds = frauds_of(real.assign(is_fraud=fraud))
    assert (frauds["risk"] < 5).mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_lent_rows_neither_thin_out_a_rare_mark_nor_swell_a_common_one(seed):
    rng, fraud = np.random.default_rng(seed), np.arange(10_000) < 300
    real = pd.DataFrame(rng.normal(size=(10_000, 4))).add_prefix("x").assign(is_fraud=fraud)
    real["rare"] = real.index < 15
    real["common"] = rng.random(10_000) < np.where(fraud, 0.5, 0.03)
    frauds = frauds_of(real)
    assert frauds["rare"].mean() == pytest.approx(0.05, abs=0.012)
    assert frauds["common"].mean() == pytest.approx(real["common"][fraud].mean(), abs=0.035)


def test_members_whom_a_mark_gives_away_count_for_no_more_than_without_a_loan():
    real = pd.DataFrame(np.random.default_rng(0).normal(size=(3500, 6))).add_prefix("x")
    real = real.assign(mark=real.index < 12, is_fraud=real.index < 110)
    assert frauds_of(real)["mark"].mean() == pytest.approx(12 / 110, abs=0.015)


@pytest.mark.parametrize(("blatant", "parted"), [(240, True), (180, False)])
def test_look_alikes_are_a_small_part_of_their_class(blatant, parted):
    rng, rows = np.random.default_rng(0), np.arange(12_000)
    real = pd.DataFrame({"risk": rng.normal((rows < blatant) * 10.0), "is_fraud": rows < 300})
    model = Synthesizer(target="is_fraud", seed=0).fit(real)
    assert model.details()["generators"][1]["look_alikes"] == parted


@pytest.mark.parametrize("count", [5, 9, 19, 30])
def test_a_few_people_who_stand_apart_still_hide_among_lent_rows(count):
    real = blatant_frauds(count)
    assert frauds_of(real)["income"].std() > 0.6 * real["income"].std()
    real.loc[: min(count, 19) - 1, "income"] = 51_234
    assert (frauds_of(real)["income"] == 51_234).mean() < 0.5


def test_a_class_of_three_customers_keeps_its_level():
    real = blatant_frauds(40)
    customer = np.where(real["is_fraud"], real.index % 3, 3 + real.index % 400)
    real["customer_id"] = [f"C{number:05}" for number in customer]
    real.loc[:39, "income"] = 61_234 + 4_000 * customer[:40]
    level = np.mean([frauds_of(real, seed)["income"].mean() for seed in range(4)])
    assert 58_000 < level < 67_000  # theirs is 65,000, and that of lent rows 50,000


@pytest.mark.parametrize(("rows", "frauds"), [(3000, 650), (6000, 650), (9000, 2500)])
def test_a_difference_that_takes_three_columns_to_see_is_not_lent_away(rows, frauds):
    real, busy = busy_hours(rows, frauds, reversed_in_frauds=True)
    assert share_on_time(frauds_of(real), busy) > 0.8


@pytest.mark.parametrize("reversed_in_frauds", [False, True])
def test_a_small_class_follows_its_mentors_as_far_as_its_own_rows_agree(reversed_in_frauds):
    real, busy = busy_hours(3000, 650, reversed_in_frauds)
    real["abroad"] = real["is_fraud"] ^ (real.index % 50 == 0)  # so that no rows are lent
    assert share_on_time(frauds_of(real), busy) > 0.74  # about 0.65 without mentors


def test_a_small_class_borrows_among_hundreds_of_columns():
    values = np.random.default_rng(0).integers(2, size=(400, 260))
    real = pd.DataFrame(values).add_prefix("x").assign(is_fraud=np.arange(400) < 60)
    real["x259"] = np.where(np.arange(400) % 10, real["is_fraud"], real["x259"])
    assert frauds_of(real, rounds=0)["x259"].mean() > 0.8
