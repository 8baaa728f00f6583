"""Customers whose key was removed, but whose details repeat in each of their rows."""

import numpy as np
import pandas as pd
import pytest
from people import DETAILS, QUICK, person_in, purchases

from duosynth import DuosynthWarning, Synthesizer, evaluate, release
from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.inspection import inspect_table


def test_their_details_stay_out_of_the_sample(tmp_path):
    real = purchases()
    with pytest.warns(DuosynthWarning, match="'gender' are taken to be one"):
        Synthesizer(target="is_fraud", seed=0).fit(real).save(tmp_path / "model.duosynth")
    rows = Synthesizer.load(tmp_path / "model.duosynth").sample(seed=0)
    assert rows.merge(real[["dob", "zip"]].drop_duplicates()).empty
    assert rows["income"].isin(real["income"]).mean() < 0.02


def test_release_holds_out_whole_people(tmp_path):
    done = release(purchases(), target="is_fraud", out=tmp_path / "out", seed=0, recipe=QUICK)
    assert done.report.to_dict()["customer"] == ", ".join(DETAILS)
    assert "each row for a different person" not in (done.private / "report.html").read_text(
        "utf-8"
    )


def test_a_report_on_single_rows_says_so(released):
    assert "each row for a different person" in (released.private / "report.html").read_text(
        "utf-8"
    )


def test_the_audit_distrusts_a_split_of_their_rows():
    real = purchases(rows=3600)
    report = evaluate(real[:1200], real[1200:2400], real[2400:], target="is_fraud", recipe=QUICK)
    assert report.verdict != "pass"
    assert "rows of the same people" in " ".join(report.to_dict()["privacy"]["reasons"])


def test_they_are_found_beside_repeated_rows_a_shop_key_and_a_few_moves():
    real, rng = purchases(), np.random.default_rng(1)
    real["terminal_id"] = [f"T{n:05}" for n in rng.integers(0, 200, len(real))]
    real.loc[:30, "zip"] = 12_345
    assert person_in(pd.concat([real, real[:1000]], ignore_index=True)) == tuple(DETAILS)


def test_a_key_that_stands_for_them_is_preferred():
    real = purchases(people=150)
    real["customer_id"] = [f"C{n:05}" for n in real.groupby(DETAILS).ngroup()]
    assert person_in(real) == ("customer_id",)


def test_towns_and_one_off_customers_are_no_repeating_people():
    towns = purchases().drop(columns=["dob", "gender"]).rename(columns={"income": "median_income"})
    assert person_in(towns.assign(lat=towns["zip"] / 1e3, age=np.arange(len(towns)) % 60)) == ()
    assert person_in(purchases(people=100_000)) == ()


def test_the_recipe_can_say_that_they_are_no_people():
    assert person_in(purchases(), audit={"key": False}) == ()


@pytest.mark.parametrize("key", ["cc_num", "holding_ref"])
def test_a_shops_account_is_not_taken_for_the_person(key):
    real, rng = purchases(people=150), np.random.default_rng(1)
    real["merchant_account"] = [f"M{n:05}" for n in rng.integers(0, 200, len(real))]
    real[key] = [f"C{n:05}" for n in real.groupby(DETAILS).ngroup()]
    assert person_in(real) == (key,)
    assert person_in(real.drop(columns=["dob", "gender", "income"])) == (key,)


def test_a_customer_key_outranks_the_details_of_loans_and_shops():
    real, rng = purchases(people=300), np.random.default_rng(1)
    loan = real.groupby(DETAILS).ngroup()
    real["loan_id"], real["customer_id"] = (
        loan.map("L{:05}".format),
        (loan // 2).map("C{:05}".format),
    )
    assert person_in(real) == ("customer_id",)
    assert person_in(real.rename(columns={"loan_id": "card_id"})) == ("customer_id",)
    shop = rng.integers(0, 30, len(real))
    shops = real[["amount", "is_fraud"]].assign(store_city=shop + 1000, store_age=shop % 17)
    assert person_in(shops) == ()


def test_blank_cells_do_not_make_more_people():
    real = purchases()
    who = real.groupby(DETAILS).ngroup().to_numpy()
    real[DETAILS] = real[DETAILS].mask(np.random.default_rng(1).random((len(real), 4)) < 0.08)
    owners = inspect_table(real, load_recipe(target="is_fraud")).schema.owners_in(real)
    assert pd.crosstab(who, owners).max(axis=1).sum() > 0.995 * len(real)


def test_selection_keeps_what_tells_them_apart():
    recipe = {"prepare": {"select": {"trials": 1, "best_models": 1, "top_features": 1}}}
    real = purchases().assign(noise=np.arange(2400) % 7)
    rows = Synthesizer(target="is_fraud", seed=0, recipe=recipe).fit(real).sample(seed=0)
    assert "noise" not in rows
    assert rows["income"].isin(real["income"]).mean() < 0.02


@pytest.mark.parametrize("people", [25, 60])
def test_birth_dates_in_a_categorical_are_written(people, tmp_path):
    """Many are taken for timestamps. A few are categories, all too rare to keep."""
    real = purchases(people).astype({"dob": "category"})
    Synthesizer(target="is_fraud", seed=0).fit(real).sample_to(tmp_path / "rows.csv")
    assert pd.read_csv(tmp_path / "rows.csv")["dob"].notna().mean() == (people > 32)


@pytest.mark.filterwarnings("ignore::duosynth.DuosynthWarning")
@pytest.mark.parametrize("select", [None, {"trials": 1, "top_features": 1, "overlap": False}])
def test_bins_do_not_hide_them_from_protection_or_the_audit(tmp_path, select):
    real = purchases(people=300, rows=3000).drop(columns=["dob", "zip"])
    real["age"] = (real["income"] % 60 + 18).astype(int)
    real["job"] = np.where(real["income"] % 25 == 0, "job " + real["age"].astype(str), "clerk")
    real.loc[real["income"] % 25 > 12, "job"] = "nurse"
    steps = {"bins": {"income": {"quantiles": 5}}, "select": select}
    done = release(real, target="is_fraud", out=tmp_path, seed=0, recipe=QUICK | {"prepare": steps})
    assert done.report.to_dict()["customer"].startswith("income, ")
    rows = Synthesizer.load(done.private / "model.duosynth").sample(seed=0)
    assert set(rows["job"]) == {"clerk", "nurse"}
