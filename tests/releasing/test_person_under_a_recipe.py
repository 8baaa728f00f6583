"""No other option quietly changes who is one person."""

import warnings

import numpy as np
import pandas as pd
import pytest
from people import QUICK, person_in

from duosynth import DuosynthWarning, Synthesizer, release

pytestmark = pytest.mark.filterwarnings("ignore::duosynth.DuosynthWarning")


def payments(key="customer_id", people=400, rows=3000):
    """One customer, with 30 rows, is the only bishop."""
    rng = np.random.default_rng(0)
    who = np.r_[np.zeros(30, int), rng.integers(1, people, rows - 30)]
    terminal, fraud = rng.integers(0, 300, rows), (rng.random(rows) < 0.2) | (who == 0)
    return pd.DataFrame(
        {
            key: [f"C{n:06}" for n in rng.permutation(10**6)[:people][who]],
            "terminal_id": [f"T{n:05}" for n in terminal],
            "trade": np.array([*"abcdef"])[terminal % 6],
            "income": rng.lognormal(10, 0.5, people).round()[who],
            "job": np.where(who == 0, "bishop", np.array(["clerk", "nurse"])[who % 2]),
            "amount": rng.lognormal(3 + fraud, 1).round(2),
            "y": fraud,
        }
    )


def fitted(real, **recipe):
    return Synthesizer(target="y", seed=0, recipe=recipe).fit(real)


def test_a_key_that_is_declared_an_identifier_still_tells_people_apart(tmp_path):
    recipe = QUICK | {"columns": {"customer_id": {"kind": "identifier"}}}
    made = release(payments(), target="y", out=tmp_path, seed=0, recipe=recipe)
    assert made.report.to_dict()["customer"] == "customer_id"
    rows = Synthesizer.load(made.private / "model.duosynth").sample(seed=0)
    assert rows["customer_id"].is_unique
    assert set(rows["job"]) == {"clerk", "nurse"}


def test_selection_may_drop_the_details_that_show_a_key_to_be_the_person():
    real = payments("party_id")
    real["job"] = real["job"].where(real["job"] == "bishop", real["y"].map({0: "x", 1: "y"}))
    select = {"trials": 1, "best_models": 1, "top_features": 1, "keep": ["job", "trade"]}
    rows = fitted(real, prepare={"select": select | {"overlap": False}}).sample()
    assert "income" not in rows
    assert "bishop" not in set(rows["job"])


@pytest.mark.parametrize(
    ("key", "recipe"),
    [
        ("customer_code", {"prepare": {"label_encode": "customer_code"}}),
        ("customer_id", {"columns": {"customer_id": {"kind": "category"}}}),
        ("customer_id", {"audit": {"key": "terminal_id"}}),
    ],
)
def test_a_recipe_that_passes_over_the_person_gets_a_notice(key, recipe):
    with pytest.warns(DuosynthWarning, match=f"People are not counted by '{key}'"):
        fitted(payments(key), **recipe)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "People are not counted")
        fitted(payments(key))


def test_a_holdout_by_terminals_is_doubted_where_customers_have_details(tmp_path):
    recipe = {"audit": QUICK["audit"] | {"key": "terminal_id"}}
    made = release(payments(), target="y", engine="kde-shift", out=tmp_path, seed=0, recipe=recipe)
    found = made.report.to_dict()
    assert found["customer"] == "terminal_id"
    assert "same people, going by column 'customer_id'" in " ".join(found["privacy"]["reasons"])


def test_people_without_a_key_are_found_in_a_thin_sample_of_their_rows():
    real = payments(people=12_000).drop(columns=["customer_id", "terminal_id"])
    real["age"] = (real["income"] % 60 + 18).astype(int)
    real["income"] += real.groupby(["income", "job"]).ngroup() % 100 / 100
    assert real["income"].duplicated().mean() < 0.25
    assert "bishop" not in set(fitted(real).sample()["job"])


def test_no_quantile_is_cut_at_the_number_of_one_person():
    real = payments().assign(tithe=lambda rows: np.where(rows["job"] == "bishop", 4242.42, np.nan))
    model = fitted(real, prepare={"bins": {"tithe": {"quantiles": 4}}})
    assert "4242" not in str(model.details()["preparation"])


@pytest.mark.parametrize("kind", ["identifier", None])
@pytest.mark.parametrize("key", ["party_id", "customer_id"])
def test_a_reference_with_a_few_duplicates_is_nobody(key, kind):
    real = payments(key)
    real.insert(0, "client_ref", [f"R{n % 2997:06}" for n in range(len(real))])
    rows = fitted(real, columns={"client_ref": {"kind": kind} if kind else {}}).sample()
    assert "bishop" not in set(rows["job"])


def test_a_customer_key_that_hardly_repeats_still_outranks_a_terminal():
    real = payments(people=900_000).rename(columns={"y": "is_fraud"})[28:]
    assert person_in(real) == ("customer_id",)


def test_a_named_key_is_not_doubted_for_another_that_fixes_no_personal_detail(tmp_path):
    real = payments("driver_id").rename(columns={"terminal_id": "store_account_id"})
    real["floor"] = real["store_account_id"].str[1:].astype(int) * 0.37
    recipe = {"audit": QUICK["audit"] | {"key": "driver_id"}}
    made = release(real, target="y", engine="kde-shift", out=tmp_path, seed=0, recipe=recipe)
    assert "same people" not in " ".join(made.report.to_dict()["privacy"]["reasons"])


def test_counting_by_households_covers_their_customers():
    real = payments()
    real["household_id"] = "H" + (pd.factorize(real["customer_id"])[0] // 2 + 1000).astype(str)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "People are not counted")
        fitted(real, audit={"key": "household_id"})
