"""A customer's details are learned from people, however many rows each has."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from duosynth import Synthesizer

DETAILS = ["age", "income", "savings", "tenure"]
SHOPS = dict(zip(["customer_id", *DETAILS], ["merchant_id", *"abcd"], strict=True))


def purchases(people, usual_rows, seed, firm_factor=1):
    rng = np.random.default_rng(seed)
    age, firm = rng.integers(18, 80, people), np.arange(people) % 10 == 0
    income = np.exp(9 + age / 40 + rng.normal(0, 0.3, people)).round()
    savings = (income * rng.lognormal(0, 0.4, people)).round()
    tenure = ((age - 17) * rng.random(people)).round(1)
    rows = pd.DataFrame(dict(zip(DETAILS, (age, income, savings, tenure), strict=True)))
    rows = rows.assign(firm=firm, customer_id=[f"K{100_000 + 37 * n}" for n in range(people)])
    counts = rng.geometric(1 / usual_rows, people) * np.where(firm, firm_factor, 1)
    rows = rows.loc[rows.index.repeat(counts)].reset_index(drop=True)
    amount = rows["income"] / 500 * np.where(rows["firm"], 10, 1) * rng.lognormal(0, 0.2, len(rows))
    return rows.assign(amount=amount.round(2))


def sample(real):
    return Synthesizer(seed=0).fit(real).sample(seed=0)


def membership_auc(members, made):
    """Trees that tell the sample from other people's rows then score members and outsiders."""
    others, outsiders = (purchases(2_000, 3, seed) for seed in (100, 101))
    rows = pd.concat([made, others])[DETAILS]
    attack = HistGradientBoostingClassifier(max_iter=40, early_stopping=False, random_state=0)
    attack.fit(rows, np.arange(len(rows)) < len(made))
    scores = attack.decision_function(pd.concat([members, outsiders])[DETAILS])
    return roc_auc_score(np.arange(len(scores)) < len(members), scores)


def test_many_rows_give_a_customer_away_far_less_than_a_shop():
    customers = purchases(500, 20, 0)
    made = sample(customers.rename(columns=SHOPS)).set_axis(customers.columns, axis=1)
    assert membership_auc(customers, sample(customers)) < 0.62
    assert membership_auc(customers, made) > 0.66


@pytest.mark.parametrize("factor", [2, 8])
def test_a_busy_kind_of_customer_keeps_its_share_and_its_amounts(factor):
    real = purchases(1_500, 3, 0, firm_factor=factor)
    made = sample(real)
    assert made["firm"].mean() == pytest.approx(real["firm"].mean(), rel=0.03)
    spent = np.log(made["amount"] / made["income"] * 500 / np.where(made["firm"], 10, 1))
    assert spent.abs().median() < 0.17  # 0.135 in real rows


def test_a_guest_account_keeps_its_share_and_its_habits():
    real = purchases(500, 20, 0)
    guests = real.sample(2_000, random_state=0).assign(
        customer_id="K1", amount=lambda d: d.amount * 9
    )
    made = sample(pd.concat([real, guests.drop(columns=DETAILS)], ignore_index=True))
    blank = made[made["age"].isna()]
    assert len(blank) == pytest.approx(len(guests), rel=0.05)
    assert blank[DETAILS].isna().all(axis=None)
    assert blank["amount"].median() == pytest.approx(guests["amount"].median(), rel=0.15)


@pytest.mark.parametrize("accounts", [1, 3])
def test_guest_accounts_no_busier_than_some_customers_keep_their_frauds_and_their_blanks(accounts):
    def guests_by_class(rows):
        return rows[DETAILS].isna().all(axis=1).groupby(rows["fraud"]).sum().tolist()

    real = purchases(500, 60, 0)
    guests = real.sample(200 * accounts, random_state=0).drop(columns=DETAILS)
    guests["customer_id"] = [f"K{n % accounts}" for n in range(len(guests))]
    real = pd.concat([real, guests], ignore_index=True)
    chance = np.where(real["age"].isna(), 0.14, 0.004)
    real["fraud"] = np.random.default_rng(0).random(len(real)) < chance
    made = Synthesizer(target="fraud", seed=0).fit(real).sample(seed=0)
    assert guests_by_class(made) == pytest.approx(guests_by_class(real), rel=0.3)
    assert made[DETAILS].isna().sum(axis=1).isin([0, len(DETAILS)]).all()


@pytest.mark.parametrize("names", [{}, SHOPS])
def test_guests_or_a_large_shop_with_many_frauds_are_still_mostly_honest(names):
    real = purchases(500, 30, 0)
    guests = real.sample(1_000, random_state=0).drop(columns=DETAILS).assign(customer_id="K1")
    real = pd.concat([real, guests], ignore_index=True)
    chance = np.where(real["age"].isna(), 0.15, 0.01)
    real["fraud"] = np.random.default_rng(0).random(len(real)) < chance
    made = Synthesizer(target="fraud", seed=0).fit(real.rename(columns=names)).sample(seed=0)
    assert made["fraud"][made[names.get("age", "age")].isna()].mean() == pytest.approx(
        0.15, abs=0.04
    )


def test_a_few_bad_customers_keep_what_sets_them_apart():
    def gap(rows):
        return np.log(rows["savings"]).groupby(rows["bad"]).mean().diff().iloc[-1]

    kept = []
    for seed in range(4):
        real = purchases(400, 15, seed)
        risk = np.log(real["savings"]) + real["income"] % 10 / 4
        real["bad"] = risk > risk.quantile(0.9)
        kept.append(gap(Synthesizer(target="bad", seed=0).fit(real).sample(seed=0)) / gap(real))
    assert np.mean(kept) == pytest.approx(1, abs=0.1)


def test_details_keep_their_relations_when_each_person_has_hundreds_of_rows():
    real = purchases(200, 200, 0)
    made = sample(real)
    assert made["age"].corr(made["tenure"]) > real["age"].corr(real["tenure"]) - 0.15


def test_a_detail_that_sometimes_changes_keeps_its_passing_values():
    real = purchases(400, 20, 0)
    home = np.where(real["age"] % 2, "GB", "FR")
    real["country"] = np.where(np.random.default_rng(0).random(len(real)) < 0.03, "US", home)
    assert (sample(real)["country"] == "US").mean() == pytest.approx(0.03, abs=0.012)


@settings(max_examples=8)
@given(st.integers(5, 150), st.integers(2, 30), st.floats(0, 0.5), st.floats(0.02, 0.5))
def test_any_number_of_people_and_guests_gives_rows_within_bounds(people, each, guests, rate):
    real, rng = purchases(people, each, people), np.random.default_rng(each)
    real.loc[rng.random(len(real)) < guests, [*DETAILS, "customer_id"]] = [np.nan] * 4 + ["K1"]
    real = pd.concat([real] * 2, ignore_index=True)
    real["fraud"] = np.arange(len(real)) < np.clip(rate * len(real), 5, len(real) - 5)
    recipe = {"audit": {"key": "customer_id"}}
    made = Synthesizer(target="fraud", seed=0, recipe=recipe).fit(real).sample(seed=0)
    assert made["fraud"].sum() == real["fraud"].sum()
    assert made["income"].dropna().between(real["income"].min(), real["income"].max()).all()
