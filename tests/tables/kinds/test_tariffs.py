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


def test_a_round_price_is_not_computed_from_its_conversion():
    price = payments()["amount"].mask(np.arange(ROWS) % 2 == 0, lambda line: line.round() + 0.99)
    real = pd.DataFrame({"local": (price * 8).round(2), "price": price * (np.arange(ROWS) % 9 > 0)})
    assert "price" not in learned(real).makers()


def test_a_recipe_adds_or_drops_a_tariff():
    real, both = payments(), ["fee <= amount", "fee ~ amount"]
    assert set(rules_of(real, rules={"add": both, "discover": False})) == {*both}
    assert not rules_of(real, rules={"drop": ["fee ~ amount"]})
