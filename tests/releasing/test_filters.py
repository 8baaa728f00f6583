from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from duosynth import DuosynthError, DuosynthWarning
from duosynth.recipe.model import load_recipe
from duosynth.releasing.filters import draw_release
from duosynth.synthesizer.fitting import fit_model
from duosynth.tables.io.api import load_table

BOTH = {"drop_duplicates": True, "drop_copies": True}


def coarse(levels, rows=1200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(0, levels, rows) for name in "abc"})
    return frame.assign(month=rng.integers(1, 4, rows), y=(rng.random(rows) < 0.2).astype(int))


def release_rows(real, train=None, totals=None, **options):
    recipe = load_recipe(target="y", **options)
    model = fit_model(real.head(800) if train is None else train, recipe, 0)
    drawn = draw_release(model, replace(load_table(real, recipe), label_totals=totals), recipe, 1)
    return pd.concat(drawn.batches, ignore_index=True), drawn


def test_repeats_are_redrawn_within_the_whole_tables_quotas():
    real = coarse(14)
    with pytest.warns(DuosynthWarning, match="holes"):
        rows, drawn = release_rows(real, time="month", filters=BOTH)
    assert not rows.duplicated().any() and rows.merge(real).empty
    assert drawn.dropped["duplicates"] > 0 and drawn.dropped["copies"] > 0
    assert pd.crosstab(rows["month"], rows["y"]).equals(pd.crosstab(real["month"], real["y"]))


@pytest.mark.parametrize("total", [0, 1e6])
def test_the_noise_that_arithmetic_leaves_lets_no_copy_through(total):
    real = coarse(3000)[["a", "y"]].assign(a=lambda frame: frame["a"] * 0.01 + total - total)
    with pytest.warns(DuosynthWarning, match="holes"):
        rows, _ = release_rows(real, filters={"drop_copies": True})
    assert not real["a"].equals(real["a"].round(2))
    assert rows.round(2).merge(real.round(2)).empty


def test_a_widened_column_that_comes_back_short_lets_no_copy_through():
    short = coarse(3000)[["a", "y"]].assign(a=lambda frame: frame["a"] / 100 + 100)
    real = short.astype({"a": "float32"}).astype({"a": "float64"})
    with pytest.warns(DuosynthWarning, match="holes"):
        rows, _ = release_rows(real, filters={"drop_copies": True}, columns={"a": {"min": 0.1}})
    assert rows.round(2).merge(short.round(2)).empty


def test_measurements_that_vary_very_little_are_neither_copies_nor_duplicates():
    real = coarse(2)[["y"]].assign(a=np.random.default_rng(0).normal(1, 1e-8, 1200))
    rows, drawn = release_rows(real, filters=BOTH)
    assert len(rows) == 1200 and sum(drawn.dropped.values()) < 120


def test_duplicates_are_found_across_batches():
    rows, drawn = release_rows(coarse(30), rows=20_000, filters={"drop_duplicates": True})
    assert len(rows) == 20_000 and not rows.duplicated().any()
    assert list(drawn.dropped) == ["duplicates"]


def test_rows_that_must_repeat_are_released_unless_a_filter_is_on():
    rows, drawn = release_rows(coarse(2))
    assert len(rows) == 1200 and drawn.dropped == {}
    with pytest.raises(DuosynthError, match="cannot avoid repeating"):
        release_rows(coarse(2), filters=BOTH)


def test_a_period_whose_only_fraud_was_held_out_is_still_matched():
    real = coarse(14).assign(month=lambda frame: "m" + frame["month"].astype(str))
    real.loc[real["month"] == "m3", "y"] = 0
    real.loc[1199, ["month", "y"]] = ["m3", 1]
    rows, _ = release_rows(real, time="month")
    assert pd.crosstab(rows["month"], rows["y"]).equals(pd.crosstab(real["month"], real["y"]))


def test_a_sampled_source_gives_its_full_counts():
    rows, _ = release_rows(coarse(14), totals=pd.Series({1: 300, 0: 5000}))
    assert rows["y"].value_counts().to_dict() == {0: 5000, 1: 300}


def test_invented_identifiers_avoid_held_out_ones():
    codes = np.random.default_rng(0).permutation(10_000)[:1200]
    real = coarse(14).assign(ref=[f"R-{code:04}" for code in codes])
    rows, _ = release_rows(real, columns={"ref": {"kind": "identifier"}})
    assert not rows["ref"].isin(real["ref"]).any()
