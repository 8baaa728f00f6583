"""Columns that only a few dozen rows give anything to say."""

import numpy as np
import pandas as pd
import pytest

from duosynth import DuosynthWarning, Synthesizer

END = pd.Timestamp("2024-12-31")


def days(counts):
    return pd.to_timedelta(np.rint(counts * 86_400), unit="s")


def test_a_few_dozen_amounts_among_zeros_come_back():
    amounts = np.append(np.random.default_rng(0).lognormal(6, 1, 25).round(2), np.zeros(975))
    made = Synthesizer(seed=0).fit(pd.DataFrame({"recovered": amounts})).sample(4000)["recovered"]
    assert (made > 0).mean() == pytest.approx(0.025, abs=0.005)
    assert made.mean() == pytest.approx(amounts.mean(), rel=0.3)


def test_a_rare_category_does_not_turn_into_a_blank():
    reasons = ["stolen"] * 9 + ["takeover"] * 7 + [*"abcd"] * 4
    made = Synthesizer(seed=0).fit(pd.DataFrame({"reason": reasons + [None] * 1968})).sample(10_000)
    assert made["reason"].notna().sum() == pytest.approx(160, rel=0.15)


def test_two_dates_that_the_same_few_rows_fill_are_filled_together():
    rng = np.random.default_rng(0)
    returned = pd.Series(END - days(rng.integers(0, 365, 2000))).where(np.arange(2000) < 20)
    real = pd.DataFrame(
        {"returned": returned, "refunded": returned + days(rng.poisson(3, 2000) + 1)}
    )
    made = Synthesizer(target="y", seed=0).fit(real.assign(y=rng.random(2000) < 0.1)).sample(10_000)
    assert made["returned"].notna().any()
    assert made["refunded"].notna().equals(made["returned"].notna())


def test_terms_that_would_end_after_the_extract_make_no_heap_on_its_last_second():
    rng = np.random.default_rng(0)
    reported = pd.Series(END - days(rng.random(800) * 365))
    settled = reported + days(rng.exponential(150, 800))
    closed = settled + days(rng.choice([14, 30, 60], 800))
    real = pd.DataFrame({"reported": reported, "settled": settled, "closed": closed})
    made = Synthesizer(seed=0).fit(real.mask(real > END)).sample(5000)
    assert made["closed"].value_counts(normalize=True).max() < 0.01
    assert made["closed"].max() <= END
    assert made["closed"].notna().mean() == pytest.approx((closed <= END).mean(), abs=0.1)


def test_a_last_day_that_is_alone_in_its_week_still_gets_its_rows():
    applied = pd.Timestamp("2024-09-01") + days(np.random.default_rng(3).integers(0, 30, 300))
    real = pd.DataFrame({"applied": applied, "y": np.arange(300) < 37})
    model = Synthesizer(target="y", time="applied", seed=0).fit(real)
    with pytest.warns(DuosynthWarning, match="too few to learn from"):
        made = model.sample()
    assert (made["applied"] == "2024-09-30").sum() == (real["applied"] == "2024-09-30").sum()


def test_many_rare_values_do_not_multiply_the_one_common_one():
    visits = ["clinic"] * 6 + [f"shop {letter}" for letter in "abcdefghijklmno"] * 4
    made = Synthesizer(seed=0).fit(pd.DataFrame({"visit": visits + [None] * 1434})).sample(15_000)
    assert (made["visit"] == "clinic").sum() < 120
    assert made["visit"].notna().sum() == pytest.approx(660, rel=0.1)


def test_forbidding_a_starts_blanks_leaves_its_end_its_own():
    rng = np.random.default_rng(0)
    shipped = pd.Series(END - days(rng.integers(0, 365, 1000))).where(np.arange(1000) < 600)
    real = pd.DataFrame({"shipped": shipped, "came": shipped + days(rng.poisson(3, 1000) + 1)})
    made = (
        Synthesizer(seed=0, recipe={"columns": {"shipped": {"missing": False}}}).fit(real).sample()
    )
    assert made["came"].isna().mean() == pytest.approx(0.4, abs=0.05)


def test_a_time_that_may_not_be_blank_has_no_undated_period():
    paid = pd.Series(END - days(np.arange(900) % 90)).mask(np.arange(900) % 7 == 0)
    recipe = {"time": "paid", "columns": {"paid": {"missing": False}}}
    made = Synthesizer(seed=0, recipe=recipe).fit(pd.DataFrame({"paid": paid})).sample()["paid"]
    assert made.count() == 900
    assert made.dt.month.value_counts().between(270, 330).all()
