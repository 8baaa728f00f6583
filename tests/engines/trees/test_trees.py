"""What `trees` does beyond the contract, on tables where the right answer is known."""

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from duosynth import Synthesizer
from duosynth.engines.trees.cells import Cells, Shared
from duosynth.engines.trees.segments import find_segments
from duosynth.tables.matrix import Field


def sample_of(frame, rows=None, target=None, **settings):
    return Synthesizer(target=target, seed=0, settings=settings).fit(frame).sample(rows)


def test_a_relation_that_no_line_shows_is_kept():
    rng = np.random.default_rng(0)
    a, b = rng.integers(4, size=(2, 3000))
    real = pd.DataFrame({"a": a, "b": b, "x": (a == b) * 4 + rng.normal(size=3000)})
    rows = sample_of(real)
    assert ((rows["x"] > 2) == (rows["a"] == rows["b"])).mean() > 0.85  # 0.62 by chance


def test_a_skewed_column_keeps_its_distribution():
    real = mixed_table(3000)
    assert ks_2samp(sample_of(real)["amount"], real["amount"]).statistic < 0.025


def test_a_tight_slope_stays_tight():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    rows = sample_of(pd.DataFrame({"x": x, "y": x + 0.1 * noise}))
    assert (rows["y"] - rows["x"]).abs().median() == pytest.approx(0.067, abs=0.02)


def test_a_payment_equals_its_bill_as_often_as_in_the_real_rows():
    rng = np.random.default_rng(0)
    bill, other = rng.lognormal(6, 1, (2, 3000)).round(2)
    real = pd.DataFrame({"bill": bill, "paid": np.where(rng.random(3000) < 0.3, bill, other)})
    rows = sample_of(real)
    assert (rows["paid"] == rows["bill"]).mean() == pytest.approx(0.3, abs=0.04)


def test_a_balance_stays_as_near_the_last_as_in_the_real_rows():
    rng = np.random.default_rng(0)
    last, other = rng.lognormal(8, 1.5, (2, 3000))
    now = np.where(rng.random(3000) < 0.7, last * rng.normal(1.02, 0.005, 3000), other)
    rows = sample_of(pd.DataFrame({"last": last, "now": now}))
    assert (rows["now"] / rows["last"]).between(1, 1.04).mean() == pytest.approx(0.7, abs=0.04)


@pytest.mark.parametrize(("holders", "others", "kept"), [(12, 0, 1), (8, 0, 0), (12, 500, 0)])
def test_an_uncommon_number_is_kept_only_in_a_closed_list(holders, others, kept):
    fees, lone = np.split(np.random.default_rng(0).lognormal(5, 1, 540), [40])
    rows = sample_of(pd.DataFrame({"fee": np.r_[fees.repeat(holders), lone[:others]]}))
    assert rows["fee"].round(9).isin(fees.round(9)).mean() == pytest.approx(kept, abs=0.15)


@pytest.mark.parametrize("strays", [(), (3, 5, 7)])
def test_a_gap_stays_empty(strays):
    x = np.random.default_rng(0).random(2130) + 9 * (np.arange(2130) >= 1130)
    x[: len(strays)] = strays
    assert sample_of(pd.DataFrame({"x": x}), 10_000)["x"].between(1.1, 8.9).mean() < 0.005


def test_rare_categories_keep_their_ties_through_their_likes():
    country = np.r_[np.zeros(2000, int), np.repeat(np.arange(1, 21), 15)]
    real = pd.DataFrame({"country": [f"land {n}" for n in country], "east": country % 2 == 1})
    rows = sample_of(real, 10_000).query("country != 'land 0'")
    assert (rows["country"].str[5:].astype(int) % 2 == rows["east"]).mean() > 0.9


def test_leaves_larger_than_the_table_make_categories_independent():
    kind = np.random.default_rng(0).integers(2, size=1000)
    real = pd.DataFrame({"a": kind, "b": np.where(np.arange(1000) % 10, kind, 1 - kind)})
    agree = [sample_of(real, leaf_rows=n).eval("a == b").mean() for n in (20, 1000)]
    assert agree == pytest.approx([0.9, 0.5], abs=0.05)


def test_a_class_sampled_down_keeps_its_count():
    real = mixed_table(2000)
    rows = sample_of(real, target="is_fraud", max_rows=400)
    assert rows["is_fraud"].value_counts().equals(real["is_fraud"].value_counts())


def test_a_wide_table_finds_a_distant_relative():
    values = np.random.default_rng(0).normal(size=(400, 70))
    values[:, 69] = values[:, 0] + 0.3 * values[:, 69]
    rows = sample_of(pd.DataFrame(values).add_prefix("x"), rounds=1)
    assert rows["x0"].corr(rows["x69"]) > 0.85


@given(seed=st.integers(0, 10**6), rows=st.integers(5, 500), tail=st.floats(0.1, 3))
def test_no_cell_edge_or_extreme_is_one_rows_value(seed, rows, tail):
    values, owners = np.random.default_rng(seed).lognormal(0, tail, rows), np.arange(rows)
    shared = Shared.learn(values, owners)
    cells = Cells.learn(values, np.ones(rows), owners, Field(name="x"), shared)
    stored = np.concatenate([cells.low, cells.high, cells.spikes, cells.shapes.ravel()])
    assert not np.isin(stored, values).any()
    assert values.min() < stored.min() <= stored.max() < values.max()


def test_few_valued_columns_go_last_unless_the_class_is_small():
    rng = np.random.default_rng(0)
    columns = {"flag": rng.random(3000) < 0.5, "x": rng.normal(size=3000)}
    real = pd.DataFrame(columns | {"is_fraud": np.arange(3000) < 300})
    generators = Synthesizer(target="is_fraud", seed=0).fit(real).details()["generators"]
    assert [found["column_order"] for found in generators] == [["x", "flag"], ["flag", "x"]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("known", "expected"), [(600, None), (1250, 10)])
def test_segments_are_counted_on_the_rows_that_differ(known, expected, seed):
    values, owners = np.random.default_rng(seed).normal(size=(6, 5000)), np.arange(5000)
    values[:, known:] = np.nan
    field, shared = Field(name="x", nullable=True), Shared(np.empty(0), 0)
    cells = [Cells.learn(line, np.ones(5000), owners, field, shared) for line in values]
    codes = np.array(list(map(Cells.encode, cells, values)))
    segments = find_segments(codes, cells, 5000, 5000, seed)
    assert (None if segments is None else len(set(segments))) == expected
