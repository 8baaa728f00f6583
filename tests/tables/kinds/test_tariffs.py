"""Fees that follow a tariff, or one of a few, in the rows that have a fee."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, round_trip

from duosynth import Synthesizer

ROWS = 600
TARIFFS = np.array([(0.029, 0.3), (0.015, 0.2), (0.0349, 0.49)])


def charged(amount, card):
    return (amount * TARIFFS[card, 0] + TARIFFS[card, 1]).round(2)


def payments(cards=1, waived=0.0):
    rng = np.random.default_rng(0)
    amount, card = rng.lognormal(4, 1, ROWS).round(2), rng.integers(0, cards, ROWS)
    fee = np.where(rng.random(ROWS) < 0.15, waived, charged(amount, card))
    return pd.DataFrame({"card": card, "amount": amount, "fee": fee})


def rules_of(frame, **recipe):
    return {str(rule): rule.meaning() for rule in learned(frame, **recipe).rules}


def test_each_card_pays_its_own_tariff_and_frauds_more_often_none():
    real = payments(cards=3)
    real["fraud"] = (real["fee"] == 0) ^ (np.arange(ROWS) % 10 == 0)
    model = Synthesizer(target="fraud", seed=0).fit(real)
    rows = model.sample(3_000, seed=0)
    paid = rows[rows["fee"] > 0]
    assert np.isclose(paid["fee"], charged(paid["amount"], paid["card"])).mean() > 0.9
    waived, wanted = ((each["fee"] == 0).groupby(each["fraud"]).mean() for each in (rows, real))
    assert waived.tolist() == pytest.approx(wanted.tolist(), abs=0.05)
    assert (model.sample(5, where="fee=2.17", seed=0)["fee"] == 2.17).all()


@pytest.mark.parametrize("waived", [0.0, np.nan])
def test_the_net_is_computed_so_that_the_fee_can_follow_the_amount(waived):
    real = payments(cards=2, waived=waived)
    real["net"] = (real["amount"] - real["fee"].fillna(0)).round(2)
    schema, rows = round_trip(real)
    assert set(schema.makers()) == {"fee", "net"}
    assert "2.9% of amount + 0.3" in schema.makers()["fee"].meaning()
    assert np.isclose(rows["fee"], real["fee"], equal_nan=True).mean() > 0.95


def test_a_round_total_is_not_computed_for_the_sake_of_a_tariff():
    total = np.ceil(payments()["amount"]) - 0.01
    base = np.where(total.index % 2, (total - 0.3) / 1.029, (total - 0.2) / 1.015).round(2)
    real = pd.DataFrame({"base": base, "fee": (total - base).round(2), "total": total})
    assert "total" not in learned(real).makers()


def test_one_customers_own_tariff_is_not_stored():
    real = payments(cards=2)
    real["customer_id"] = np.where(real["card"] == 1, 5_000, 5_001 + np.arange(ROWS) // 4)
    meaning = rules_of(real)["fee ~ amount"]
    assert "2.9%" in meaning
    assert "1.5%" not in meaning


def test_a_share_of_the_largest_amount_stores_no_such_amount():
    real = payments()
    real["fee"] = (real["amount"] / real["amount"].max()).round(6) * (real["fee"] > 0)
    assert "fee ~ amount" not in rules_of(real)


def test_a_percentage_of_the_largest_amount_stores_none_though_that_row_is_blank():
    amount = payments()["amount"]
    share = (100 * amount / amount.max()).round(2).where(amount < amount.max(), 0)
    assert not learned(
        pd.DataFrame({"amount": amount, "fee": share * (amount.index % 4 > 0)})
    ).makers()


def test_shares_of_each_groups_largest_amount_store_two_digits_at_most():
    real, regions = payments(), np.minimum(np.arange(ROWS) % 20, 5)
    real["fee"] = (5 * real["amount"] / real["amount"].groupby(regions).transform("max")).round(3)
    for tariff in getattr(learned(real).makers().get("fee"), "workings", ()):
        assert any(np.isclose(n, float(f"{n:.2g}")) for n in (tariff.factor, 1 / tariff.factor))


def test_a_fee_is_drawn_if_frauds_heap_on_it_across_tariffs():
    rng, fraud = np.random.default_rng(0), np.arange(ROWS) % 8 == 0
    usd = np.where(fraud, rng.uniform(490, 500, ROWS), payments()["amount"]).round(2)
    real = pd.DataFrame({"local": (usd * rng.choice([5, 20, 80], ROWS)).round(2), "usd": usd})
    assert "usd" in learned(real).makers()
    assert "usd" not in learned(real, fraud).makers()


def test_frauds_that_test_cards_for_small_amounts_leave_the_tariff_in_place():
    real, fraud = payments(), np.arange(ROWS) % 8 == 0
    real.loc[fraud, "amount"] = np.linspace(1, 1.5, fraud.sum()).round(2)
    real["fee"] = charged(real["amount"], 0) * (real["fee"] > 0)
    assert "fee" in learned(real, fraud).makers()


@pytest.mark.parametrize("surcharge", [0, 5])
def test_a_round_price_is_not_computed_from_its_conversion(surcharge):
    price = payments()["amount"].mask(np.arange(ROWS) % 2 == 0, lambda line: line.round() + 0.99)
    local = (price * 8 + surcharge).round(2)
    real = pd.DataFrame({"local": local, "price": price * (np.arange(ROWS) % 9 > 0)})
    assert "price" not in learned(real).makers()


@pytest.mark.parametrize("seed", range(4))
def test_a_discount_is_no_price_for_the_few_endings_that_prices_give_it(seed):
    rng = np.random.default_rng(seed)
    bill = (rng.integers(5, 400, 2000) + 0.99) * rng.choice([1, 2, 3, 4, 5], 2000)
    off = bill * rng.choice([0, 0.1, 0.2], 2000, p=[0.5, 0.2, 0.3])
    real = pd.DataFrame({"bill": bill, "discount": off}).round(2)
    assert "discount" in learned(real, np.arange(2000) % 40 == 0).makers()


def test_a_recipe_adds_or_drops_a_tariff():
    real, both = payments(), ["fee <= amount", "fee ~ amount"]
    assert set(rules_of(real, rules={"add": both, "discover": False})) == {*both}
    assert not rules_of(real, rules={"drop": ["fee ~ amount"]})
