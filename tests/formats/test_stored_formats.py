"""Files that an earlier release wrote. They are never rewritten: see docs/architecture.md."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer
from duosynth.engines.registry import ENGINES
from duosynth.recipe.model import load_recipe

HERE = Path(__file__).parent
MODELS = sorted(HERE.glob("v*/*.duosynth"))


def name(path):
    return path.relative_to(HERE).as_posix()


def test_every_engine_has_a_stored_model():
    assert {path.stem for path in MODELS} >= set(ENGINES)


@pytest.mark.parametrize("path", MODELS, ids=name)
def test_a_stored_model_still_samples_its_table(path):
    """Each was fitted to `simulate_transactions`, with a quarter of its rows frauds."""
    model = Synthesizer.load(path)
    rows = model.sample(400, rate=0.25, seed=0)
    assert model.details()["engine"] == path.stem
    assert rows["is_fraud"].sum() == 100
    assert set(rows["channel"].dropna()) == {"atm", "online", "store"}
    assert 5 < rows["amount"].median() < 200


@pytest.mark.parametrize("path", sorted(HERE.glob("v*/*.toml")), ids=name)
def test_a_stored_recipe_keeps_every_value(path):
    loaded = load_recipe(path).model_dump(mode="json", exclude_unset=True)
    assert loaded == tomllib.loads(path.read_text(encoding="utf-8"))


def test_a_stored_formula_keeps_its_near_misses():
    """Three in ten of its rows paid a fee of up to 5."""
    rows = Synthesizer.load(HERE / "v6" / "kde-shift.duosynth").sample(1000, seed=0)
    fees = rows.eval("before - amount - after").round(2)
    assert fees.between(0, 5).mean() > 0.9
    assert (fees > 0).mean() == pytest.approx(0.3, abs=0.06)


def test_a_stored_loan_book_keeps_its_instalments_blocks_and_cents():
    """Its customers had no key, and a twentieth of its fees had six decimals."""
    rows = Synthesizer.load(HERE / "v8" / "trees.duosynth").sample(1000, seed=0)
    rate, months = rows["rate"] / 1200, rows["term"].str[:2].astype(int)
    due = rows["lent"] * rate / (1 - (1 + rate) ** -months)
    assert ((due - rows["due"]).abs() < 0.01).mean() > 0.97
    assert rows["first"].isna().equals(rows["second"].isna())
    assert (rows["fee"] == rows["fee"].round(2)).mean() == pytest.approx(0.95, abs=0.03)


def test_stored_derived_columns_agree_with_their_sources():
    rows = Synthesizer.load(HERE / "v7" / "kde-shift.duosynth").sample(500, seed=0)
    years = (rows["timestamp"] - rows["born"]).dt.days / 365.25
    assert (years - rows["age"]).between(-0.01, 1.01).all()
    assert (rows["expires"] == rows["timestamp"] + pd.DateOffset(months=6)).mean() > 0.95
    assert (rows["billed"] == rows["shipped"]).mean() == pytest.approx(0.9, abs=0.05)
    assert rows["large"].equals(rows["amount"] >= 50)
    assert np.allclose(rows["log"], np.log1p(rows["amount"]))
    assert (rows.filter(like="shop").sum(axis=1) == 1).all()


def test_stored_shares_add_up_and_a_stored_gap_keeps_its_decimals():
    rows = Synthesizer.load(HERE / "v10" / "kde-shift.duosynth").sample(500, seed=0)
    assert set(rows.filter(like="percent").sum(axis=1)) == {99, 100, 101}
    assert (rows["end"] % 1 == 0).mean() == pytest.approx(0.5, abs=0.1)


def test_a_stored_key_is_blank_where_the_real_one_was():
    rows = Synthesizer.load(HERE / "v9" / "trees.duosynth").sample(500, seed=0)
    assert (rows["terminal_id"].isna() == (rows["channel"] == "online")).mean() > 0.98


def test_stored_months_and_rates_come_back():
    rows = Synthesizer.load(HERE / "v11" / "trees.duosynth").sample(500, seed=0)
    months = pd.to_datetime(rows["opened"], format="%b-%y")
    assert months.dt.strftime("%Y%m").equals(rows["vintage"].astype("str"))
    ratios = (rows["yen"] / rows["amount"]).to_numpy()[:, None]
    assert np.isclose(ratios, [3.7, 150], rtol=0.01).mean(axis=0).min() > 0.35


def test_stored_times_and_days_in_digits_are_possible_ones():
    rows = Synthesizer.load(HERE / "v12" / "trees.duosynth").sample(500, seed=0)
    text = rows["post_dt"].astype("str") + rows["auth_tm"]
    assert pd.to_datetime(text, format="%Y%j%H%M%S").dt.strftime("%Y%j%H%M%S").equals(text)


def test_a_stored_sum_and_age_are_off_only_in_frauds():
    """A tenth of its rows were frauds, of which seven in ten were off each rule."""
    rows = Synthesizer.load(HERE / "v12" / "kde-shift.duosynth").sample(2000, rate=0.5, seed=0)
    unbalanced = rows.eval("closing - opening - credits + debits").round(2) != 0
    misstated = rows["age"] != rows["timestamp"].dt.year - rows["born"].dt.year
    for off in (unbalanced, misstated):
        assert off.groupby(rows["is_fraud"]).mean().tolist() == [0, pytest.approx(0.7, abs=0.1)]


def test_stored_marks_gaps_pools_and_groups_are_all_read():
    model = Synthesizer.load(HERE / "v12" / "trees.duosynth")
    rows = model.sample(2000, rate=0.5, seed=0)
    on_the_quarter = rows["paid"] == rows["paid"].dt.floor("15min")
    assert (on_the_quarter == rows["is_fraud"]).mean() > 0.95
    assert (rows["opened"] < rows["paid"]).all()
    assert rows.groupby("zip")["state"].nunique().max() == 1
    assert len(model._model.description.codec.column("sku").grouped) == 175


def test_a_stored_date_counts_from_the_day_of_a_time():
    rows = Synthesizer.load(HERE / "v13" / "trees.duosynth").sample(2000, seed=0)
    days = (rows["settled"] - rows["timestamp"].dt.normalize()).dt.days
    assert days.min() == 0
    assert days.mean() == pytest.approx(1.7, abs=0.15)


def test_stored_rules_hold_through_blanks_and_a_stored_copy_keeps_its_sign():
    rows = Synthesizer.load(HERE / "v13" / "trees.duosynth").sample(2000, seed=0)
    assert (rows["closed"] - rows["timestamp"]).quantile(0.98) < pd.Timedelta(hours=1)
    assert (rows["hour"] - rows["timestamp"].dt.hour).abs().max() == 0
    assert (rows["signed"] == -rows["amount"]).mean() == pytest.approx(0.5, abs=0.15)


def test_stored_families_keep_frauds_in_their_two_states():
    model = Synthesizer.load(HERE / "v13" / "kde-shift.duosynth")
    assert len(model._model.description.codec.column("zip").families) == 300
    assert (model.sample(1000, seed=0).query("is_fraud == 1")["state"] < "s2").mean() > 0.8


def test_a_stored_product_heaps_under_its_limit_and_a_stored_sign_follows_its_symbol(tmp_path):
    model = Synthesizer.load(HERE / "v16" / "trees.duosynth")
    rows = model.sample(1000, seed=0)
    assert rows.query("is_fraud == 1")["total"].between(940, 1000).mean() > 0.6
    assert (rows.eval("abs(units * price - total)") < 0.001).mean() > 0.99
    model.sample_to(tmp_path / "rows.csv", seed=0)
    assert ",$-" in (tmp_path / "rows.csv").read_text(encoding="utf-8")


def test_stored_periods_durations_and_dotted_times_keep_their_form(tmp_path):
    Synthesizer.load(HERE / "v17" / "trees.duosynth").sample_to(tmp_path / "rows.parquet", seed=0)
    rows = pd.read_parquet(tmp_path / "rows.parquet")
    assert rows["month"].dtype == "period[M]"
    assert rows["wait"].str.fullmatch(r"P0DT0H\d+M\d+S").all()
    assert pd.to_datetime(rows["posted"], format="%d-%b-%y %I.%M.%S %p").notna().all()


def test_a_stored_widened_amount_is_in_cents_in_the_long_form():
    made = Synthesizer.load(HERE / "v15" / "trees.duosynth").sample(500, seed=0)["amount"]
    assert made.equals(made.round(2).astype("float32").astype("float64"))


def test_a_stored_flag_agrees_with_its_limit_and_a_stored_copy_is_all_or_nothing():
    rows = Synthesizer.load(HERE / "v14" / "kde-shift.duosynth").sample(1000, seed=0)
    assert rows["over"].equals(rows["amount"] > rows["limit"])
    assert (rows["settled"] == rows["amount"]).mean() == pytest.approx(0.95, abs=0.03)


def test_stored_quantiles_keep_a_heap_of_zeros_apart():
    """Nine in ten of its `past_due` were zeros, and it was binned into ten quantiles."""
    model = Synthesizer.load(HERE / "v18" / "trees.duosynth")
    assert min(model.details()["preparation"]["bins"]["past_due"]["cuts"]) > 0
    assert set(model.sample(500, seed=0)["past_due"]) == {0, 0.9}


def test_a_stored_date_is_filled_wherever_its_start_is():
    rows = Synthesizer.load(HERE / "v19" / "trees.duosynth").sample(2000, seed=0)
    assert rows["returned"].notna().any()
    assert rows["refunded"].notna().equals(rows["returned"].notna())


def test_stored_lakhs_debits_and_brackets_are_written_so(tmp_path):
    Synthesizer.load(HERE / "v19" / "trees.duosynth").sample_to(tmp_path / "rows.csv", seed=0)
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["balance"].str.fullmatch(r"\d\d?,\d\d,\d{3}\.\d\d (CR|DR)").mean() > 0.9
    assert set(rows["balance"].str[-2:]) == {"CR", "DR"}
    assert rows["change"].str.fullmatch(r"\$\(\d+\.\d\d\)").any()


def test_a_stored_fee_keeps_its_tariff_and_a_stored_total_is_never_blank():
    rows = Synthesizer.load(HERE / "v20" / "trees.duosynth").sample(1000, seed=0)
    charged = rows[rows["fee"] > 0]
    assert 0.7 < len(charged) / len(rows) < 0.95
    assert ((0.029 * charged["amount"] + 0.3 - charged["fee"]).abs() < 0.011).mean() > 0.95
    assert rows["tip"].isna().any()
    assert rows["total"].to_numpy() == pytest.approx(rows["bill"] + rows["tip"].fillna(0))
