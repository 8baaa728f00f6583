import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duosynth import DuosynthError, DuosynthWarning, Synthesizer
from duosynth.recipe.prepare import BinOptions, PrepareOptions
from duosynth.synthesizer.preparation.bins import Bins
from duosynth.synthesizer.preparation.noise import add_noise
from duosynth.tables.matrix import Field, Matrix


def fitted(frame, **steps):
    return Synthesizer(target="is_fraud", seed=0, recipe={"prepare": steps}).fit(frame)


def test_selection_keeps_the_signal_and_says_what_other_models_pick(table):
    model = fitted(table, select={"trials": 3, "best_models": 2, "top_features": 4, "keep": "age"})
    assert list(model.sample(5)) == [name for name in table if name != "tenure"]
    overlap = model.details()["preparation"]["selection"]["overlap"]
    assert [row["models"] for row in overlap] == [
        "LightGBM",
        "random forests",
        "decision trees",
        "logistic regressions",
    ]
    assert (overlap[0]["jaccard_with_lightgbm"], overlap[0]["jaccard_with_final"]) == (1, 4 / 5)
    assert all("amount" in row["features"] and row["best_tpr_at_5pct"] > 0.5 for row in overlap)


@pytest.mark.parametrize(
    ("rule", "spared"), [("TENURE <= AGE", {"tenure", "age"}), ("tenure <= average", {"tenure"})]
)
def test_selection_spares_just_the_columns_that_a_rule_names(table, rule, spared):
    select = {"trials": 1, "best_models": 1, "top_features": 1}
    recipe = {"prepare": {"select": select}, "rules": {"add": [rule]}}
    real = table.assign(average=100 + table["score"].fillna(0), age=table["age"] + 10)
    rows = Synthesizer(target="is_fraud", seed=0, recipe=recipe).fit(real).sample(5)
    assert set(rows) & {"tenure", "age"} == spared


def test_bins_and_codes_survive_the_model_file(table, tmp_path):
    bins = {"age": {"width": 10}, "tenure": {"edges": [0, 20, 30]}, "score": {"quantiles": 4}}
    fitted(table, bins=bins, label_encode="channel").save(tmp_path / "m")
    model = Synthesizer.load(tmp_path / "m")
    rows = model.sample(3000, seed=1)
    assert set(rows["age"]) == {10, 20, 30, 40, 50, 60, 70} and rows["age"].dtype == "int64"
    assert set(rows["tenure"]) == {0, 20, 30}
    assert set(rows["score"].dropna()) == {0, 0.25, 0.5, 0.75} and rows["score"].isna().any()
    key = model.details()["preparation"]["keys"]["channel"]
    assert sorted(key) == ["atm", "online", "store"]
    assert rows.query("is_fraud == 1")["channel"].mode()[0] == key.index("online")
    assert set(model.sample(9, where="channel=2")["channel"]) == {2}


def test_undersampling_changes_what_is_learned_and_not_what_comes_out(table):
    model = fitted(table, undersample=0.5)
    assert model.details()["preparation"]["undersampling"]["rows_after"] == 2 * 225
    assert model.sample()["is_fraud"].value_counts().tolist() == [1275, 225]


def test_noise_reaches_the_engine(table):
    def link(frame):
        return frame["age"].corr(frame["tenure"])

    rows = fitted(table, noise=0.7).sample()
    assert link(rows) < 0.7 < 0.9 < link(table)
    assert rows.dtypes.equals(table.dtypes) and rows["amount"].min() >= 0


def test_noise_has_the_scale_and_share_asked_for():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(0, 50, 20_000), rng.integers(0, 4, (20_000, 2))])
    fields = (Field(name="x"), Field(name="c", levels=4), Field(name="t", levels=4))
    options = PrepareOptions(noise=0.1, category_noise=0.4)
    change = add_noise(Matrix(fields, values), "xct", options, 1, spared=["t"]).values - values
    assert np.abs(change[:, 0]).mean() == pytest.approx(5, rel=0.05)
    assert (change[:, 1] != 0).mean() == pytest.approx(0.4 * 3 / 4, abs=0.02)
    assert not change[:, 2].any()


@given(st.lists(st.integers(-(10**6), 10**6), min_size=5), st.integers(2, 20))
def test_binning_keeps_the_order(numbers, size):
    cells = pd.Series(sorted(numbers), name="x")
    by_rank = Bins.learn(cells, BinOptions(quantiles=size)).apply(cells)
    assert by_rank.is_monotonic_increasing and by_rank.between(0, 1, inclusive="left").all()
    assert Bins.learn(cells, BinOptions(width=size)).apply(cells).equals(cells // size * size)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"bins": {"channel": {"width": 1}}}, "column of numbers"),
        ({"bins": {"age": {"width": 1, "quantiles": 3}}}, "one of width"),
        ({"bins": {"age": {"edges": [2, 1]}}}, "must rise"),
        ({"label_encode": ["chanel"]}, "Did you mean 'channel'"),
        ({"label_encode": ["amount"]}, "would share one code"),
        ({"undersample": 5}, "undersample"),
    ],
)
def test_a_bad_step_is_refused(table, steps, message):
    with pytest.raises(DuosynthError, match=message):
        fitted(table, **steps)


@pytest.fixture(scope="module")
def ledger():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.integers(1, 20, (1200, 4)) * 50, columns=[*"abcd"])
    real["d"] += (rng.random(1200) < 0.07) * rng.integers(1, 50, 1200)
    real["total"], real["round"] = real.sum(axis=1), real["a"] + real["b"]
    real["limit"] = real["d"] + rng.integers(0, 500, 1200)
    real["size"] = np.where(real["d"] < 400, "small", "large")
    return real


def sampled(real, bins, *rules):
    recipe = {"prepare": {"bins": bins}, "rules": {"add": rules}}
    return Synthesizer(seed=0, recipe=recipe).fit(real).sample()


@pytest.mark.parametrize(
    ("rule", "bins"),
    [
        ("d <= limit", {"limit": {"quantiles": 4}}),
        ("limit >= d", {"limit": {"width": 500}}),
        ("round = a + b", {"round": {"width": 200}}),
        ("a = round - b", {"b": {"width": 200}}),
        ("total ~ a + b + c + d", {"total": {"width": 50}}),
    ],
)
def test_a_rule_that_bins_undo_is_refused(ledger, rule, bins):
    with pytest.raises(DuosynthError, match=r"\[rules\] add.*\[prepare.bins\]"):
        sampled(ledger, bins, rule)


def test_rules_that_the_bins_follow_are_kept(ledger):
    bins = {"d": {"width": 100}, "round": {"width": 50}}
    rows = sampled(ledger, bins, "d <= limit", "round = a + b", "d -> size")
    assert rows.eval("d <= limit and round == a + b and d % 100 == 0 and round % 50 == 0").all()
    assert (rows["size"] == "small").equals(rows["d"] < 400)


def test_a_sum_that_is_found_does_not_undo_bins(ledger):
    rows = sampled(ledger[[*"abcd", "total"]], {"total": {"width": 50}})
    assert (rows["total"] % 50 == 0).all()


@pytest.mark.parametrize(("heap", "sign"), [(0, 1), (-1, 1), (0, -1)])
@pytest.mark.parametrize("quantiles", [2, 10])
@pytest.mark.parametrize("strays", [0, 3])
def test_a_heap_that_fills_quantiles_stays_apart_from_the_other_numbers(
    heap, sign, quantiles, strays
):
    others = sign * np.arange(1, 81)
    cells = pd.Series(np.r_[others, np.full(920, heap), np.full(strays, -9 * sign)], name="x")
    binned = Bins.learn(cells, BinOptions(quantiles=quantiles)).apply(cells)
    assert binned.min() == 0
    assert binned[80] not in set(binned[:80])


def test_a_rare_mark_below_a_heap_keeps_a_quantile_of_its_own():
    cells = pd.Series(np.r_[np.full(15, -1), np.zeros(700), np.arange(1, 286)], name="x")
    binned = Bins.learn(cells, BinOptions(quantiles=4)).apply(cells)
    assert binned[[0, 15, 715]].tolist() == [0, 0.25, 0.5]


def test_bounds_that_were_written_for_the_quantiles_are_ignored(table):
    table = table.assign(age=table["age"].where(table.index % 9 > 1, 0))
    recipe = {"prepare": {"bins": {"age": {"quantiles": 4}}}, "columns": {"age": {"max": 1}}}
    with pytest.warns(DuosynthWarning, match="Ignored the min and max of 'age'"):
        rows = Synthesizer(target="is_fraud", seed=0, recipe=recipe).fit(table).sample()
    assert rows["age"].nunique() == 4


def test_a_binned_column_keeps_its_declared_bounds_and_its_say_on_blanks(table):
    recipe = {
        "prepare": {"bins": {"age": {"width": 10}, "score": {"quantiles": 4}}},
        "columns": {"AGE": {"min": 35, "max": 59}, "score": {"missing": False}},
    }
    rows = Synthesizer(target="is_fraud", seed=0, recipe=recipe).fit(table).sample()
    assert set(rows["age"]) == {30, 40, 50}
    assert rows["score"].notna().all()


def test_noise_that_heaps_a_skewed_column_on_its_bound_is_pointed_out():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"amount": rng.lognormal(3, 1.5, 2000), "age": rng.normal(45, 9, 2000)})
    with pytest.warns(DuosynthWarning, match="highest value of column 'amount'\\. "):
        Synthesizer(seed=0, recipe={"prepare": {"noise": 0.2}}).fit(real.round(2))


def selected(real, top_features):
    select = {"trials": 2, "best_models": 1, "top_features": top_features, "overlap": False}
    return set(fitted(real, select=select).sample(5)) - {"is_fraud"}


def test_selection_sees_a_column_that_a_rule_computes():
    real = pd.DataFrame(np.random.default_rng(0).integers(1, 999, (2000, 3)), columns=[*"abc"])
    real["total"] = real.sum(axis=1)
    assert selected(real.assign(is_fraud=(real["total"] > 2100).astype(int)), 1) == {"total"}


def test_selection_keeps_both_ends_of_a_telling_gap():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.normal(size=(2000, 6)).round(2), columns=[*"abcdef"])
    real["is_fraud"] = (rng.random(2000) < 0.1 + 0.1 * (real["a"] > 0)).astype(int)
    real["opened"] = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 3e7, 2000), "s")
    waits = rng.integers(1, np.where(real["is_fraud"], 3000, 300_000))
    real["paid"] = real["opened"] + pd.to_timedelta(waits, "s")
    assert selected(real, 2) == {"opened", "paid"}
