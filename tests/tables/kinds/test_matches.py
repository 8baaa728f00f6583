"""A category that mostly repeats another does so as often in a sample."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, round_trip, scrambled_trip

from duosynth import Synthesizer


def deliveries(places, rows=4000, kept=0.96):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, places + 1) ** 0.5
    billed, other = rng.choice(places, (2, rows), p=shares / shares.sum())
    fraud = rng.random(rows) < 0.1
    shipped = np.where(rng.random(rows) < np.where(fraud, 0.3, kept), billed, other)
    towns = pd.DataFrame({"billed": billed, "shipped": shipped}).map("town {}".format)
    return towns.assign(fraud=fraud)


def moved(rows):
    return (rows["billed"] != rows["shipped"]).groupby(rows["fraud"]).mean()


@pytest.mark.parametrize("places", [12, 60, 300])
def test_each_class_keeps_its_share_of_mismatches(places):
    real = deliveries(places, 8000)
    rows = Synthesizer(target="fraud", seed=0).fit(real).sample()
    assert moved(rows)[False] == pytest.approx(moved(real)[False], abs=0.015)
    assert moved(rows)[True] == pytest.approx(moved(real)[True], abs=0.08)


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_a_match_keeps_missing_cells_and_types(dtype):
    real = deliveries(20).drop(columns="fraud")
    real = real.mask(np.random.default_rng(1).random(real.shape) < 0.1).astype(dtype)
    schema, made = round_trip(real)
    assert [str(rule) for rule in schema.rules] == ["billed ~ shipped"]
    assert made.isna().equals(real.isna()) and made.dropna().equals(real.dropna())


def test_a_weaker_match_is_kept_only_once_declared():
    real = deliveries(60, kept=0.3)
    assert not learned(real).rules
    made = scrambled_trip(real, rules={"add": ["billed ~ shipped"]})[1]
    assert moved(made).mean() == pytest.approx(moved(real).mean(), abs=0.04)


def test_the_month_that_tells_of_the_class_is_drawn_in_full():
    rng = np.random.default_rng(0)
    months = [rng.integers(0, 20, 4000)]
    for _ in range(7):
        months.append(np.where(rng.random(4000) < 0.8, months[-1], rng.integers(0, 20, 4000)))
    real = pd.DataFrame(np.transpose(months)).map("state {}".format).add_prefix("month ")
    rules = learned(real, rng.random(4000) < np.where(months[-1] < 3, 0.4, 0.02)).rules
    sources = {rule.source for rule in rules}
    assert "month 7" in sources and sources.isdisjoint(rule.target for rule in rules)
