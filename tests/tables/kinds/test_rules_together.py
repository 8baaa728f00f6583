"""A sum or a formula computes the column that costs other relations, and the rare class, least."""

import numpy as np
import pandas as pd
import pytest
from schemas import scrambled_trip

from duosynth import Synthesizer

ROWS = 6000
FRAUD = np.arange(ROWS) % 12 == 0
MARKED = FRAUD & (np.arange(ROWS) % 48 > 0)


def amounts(*sizes, spread=0.7):
    return np.random.default_rng(0).lognormal(sizes, spread, (ROWS, len(sizes))).T.round(2)


def between(low, high):
    return np.random.default_rng(1).uniform(low, high, ROWS)


def card():
    limit = np.random.default_rng(2).lognormal(8.3, 0.7, ROWS).round(-2) + 100
    balance = (limit * np.random.default_rng(3).beta(2, 3, ROWS)).round(2)
    return pd.DataFrame({"limit": limit, "balance": balance, "available": limit - balance}).round(2)


def drained():
    real = card()
    spent = np.where(MARKED, real["available"] * between(0.9, 1), amounts(5)[0])
    return real.assign(amount=spent.round(2)), "0.85 < amount / available < 1.05"


def split_purchases():
    units = np.random.default_rng(2).integers(1, 20, ROWS)
    price = np.where(MARKED, between(950, 999) / units, amounts(4)[0]).round(2)
    real = pd.DataFrame({"units": units, "price": price, "total": (units * price).round(2)})
    return real, "940 < total < 1000"


def padded_expenses():
    nights = np.random.default_rng(2).integers(1, 8, ROWS)
    hotel, meals = (
        (nights * amounts(4.8, spread=0.35)[0]).round(),
        nights * between(20, 60).round(2),
    )
    padded = MARKED & (hotel + meals < 900)
    room = between(950, 999)[::-1] - hotel - meals
    real = pd.DataFrame({"hotel": hotel, "meals": meals})
    real["travel"] = np.where(padded, room, amounts(5)[0][::-1]).round(2)
    return real.assign(total=real.sum(axis=1)).round(2), "940 < total < 1000"


@pytest.mark.parametrize("table", [drained, split_purchases, padded_expenses])
def test_a_mark_of_frauds_in_a_total_is_kept(table):
    real, mark = table()
    made = Synthesizer(target="y", seed=0).fit(real.assign(y=FRAUD)).sample(seed=0)
    assert made[made["y"]].eval(mark).mean() > 0.75 * real[FRAUD].eval(mark).mean() > 0.3


@pytest.mark.parametrize("size", [8, 11])
def test_pay_keeps_both_its_flat_tax_and_its_sum(size):
    gross, dues = amounts(size, 4.5, spread=0.4)
    real = pd.DataFrame({"gross": gross, "tax": (gross * 0.2).round(2), "dues": dues})
    made = scrambled_trip(real.eval("net = gross - tax - dues").round(2))[1]
    assert (made.eval("abs(tax - 0.2 * gross)") < 0.011).all()
    assert (made.eval("abs(gross - tax - dues - net)") < 0.001).all()


@pytest.mark.parametrize("decimals", [2, 9])
def test_a_sum_is_found_beside_a_percentage_of_it(decimals):
    real = pd.DataFrame(amounts(10, 7, 5, 6).T, columns=["goods", "freight", "cover", "duty"])
    real = real.eval("value = goods + freight + cover").round(2)
    made = scrambled_trip(real.assign(vat=real.eval("0.2 * (value + duty)").round(decimals)))[1]
    assert (made.eval("abs(goods + freight + cover - value)") < 0.001).all()


def test_a_card_keeps_both_its_utilisation_and_its_sum():
    real = card()
    real["balance"], real["available"] = real["available"], real["balance"]
    real["used"] = real.eval("balance / limit").round(3)
    made = Synthesizer(seed=0).fit(real).sample(seed=0)
    assert (made.eval("abs(used - balance / limit)") < 0.0006).mean() > 0.98
    assert (made.eval("abs(limit - balance - available)") < 0.001).all()
