"""A rule computes the column that costs other relations, and the rare class, least."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, scrambled_trip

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


def round_payments():
    paid = amounts(8)[0]
    paid = np.where(MARKED, paid.round(-2), paid)
    real = pd.DataFrame({"billed": (paid * between(0.85, 1)).round(2), "paid": paid})
    return real, "paid % 100 == 0"


def round_payments_less_a_fee():
    real, mark = round_payments()
    return real.assign(billed=(real["paid"] - between(1, 10)).round(2)), mark


def days_before(later, *spans):
    """Timestamps that precede these, each by up to its span of days."""
    shares = np.random.default_rng(4).random((len(spans), ROWS))
    return [
        (later - pd.to_timedelta(s * share, "D")).dt.floor("s")
        for s, share in zip(spans, shares, strict=True)
    ]


def last_times(days):
    return pd.Series(pd.Timestamp("2021") + pd.to_timedelta(between(0, days), "D")).dt.floor("s")


def december_claims():
    claim = last_times(1826)
    claim = claim.mask(
        MARKED,
        claim
        + pd.to_timedelta(350 - claim.dt.day_of_year, "D")
        + pd.to_timedelta(np.arange(ROWS) % 25 - 12, "D"),
    )
    return pd.DataFrame(
        {"start": days_before(claim, 365)[0], "claim": claim}
    ), "claim.dt.month == 12"


def night_payments():
    paid = last_times(365)
    paid = paid.mask(MARKED, paid - pd.to_timedelta(paid.dt.hour, "h"))
    return pd.DataFrame({"login": days_before(paid, 1)[0], "paid": paid}), "paid.dt.hour < 1"


def recent_movers():
    applied = last_times(1095)
    hired, moved = days_before(applied, 400, np.where(MARKED, 7, 700))
    real = pd.DataFrame({"hired": hired, "moved": moved, "applied": applied})
    return real, "(applied - moved).dt.days < 7"


def takeovers():
    paid, age = last_times(365), np.random.default_rng(5).exponential(700, ROWS) + 3
    reset, payee = days_before(paid, np.where(MARKED, 2, age), age / 2)
    opened = paid - pd.to_timedelta(np.ceil(age), "D")
    real = pd.DataFrame({"opened": opened, "reset": reset, "payee": payee, "paid": paid})
    return real, "(paid - reset).dt.days < 2"


def synthesized(real, **recipe):
    return Synthesizer(target="y", seed=0, recipe=recipe).fit(real.assign(y=FRAUD)).sample(seed=0)


@pytest.mark.parametrize(
    ("table", "relation"),
    [
        (drained, "abs(limit - balance - available) < 0.001"),
        (split_purchases, "abs(units * price - total) < 0.001"),
        (padded_expenses, "abs(hotel + meals + travel - total) < 0.001"),
        (round_payments, "billed <= paid"),
        (round_payments_less_a_fee, "0.99 < paid - billed < 10.01"),
        (december_claims, "start <= claim"),
        (night_payments, "login <= paid"),
        (recent_movers, "hired <= applied >= moved"),
        (takeovers, "opened <= reset <= paid and opened <= payee <= paid"),
    ],
)
def test_a_mark_of_frauds_survives_the_rule_that_its_column_is_in(table, relation):
    real, mark = table()
    made = synthesized(real)
    assert made.eval(relation).mean() > 0.998
    assert made[made["y"]].eval(mark).mean() > 0.75 * real[FRAUD].eval(mark).mean() > 0.3


@pytest.mark.parametrize("rules", [{}, {"add": ["total ~ units, price"]}])
def test_a_scaled_price_keeps_its_ending(rules):
    real = split_purchases()[0].eval("price = price // 1 + 0.99").eval("total = units * price")
    frauds = synthesized(real.round(2), rules=rules).query("y")
    assert frauds["total"].between(930, 1020).mean() > 0.6
    assert (frauds["price"] % 1 > 0.98).mean() > 0.95


def test_a_small_fee_outranks_a_mark_if_both_cannot_stay():
    real = round_payments_less_a_fee()[0]
    real["goods"] = (real["billed"] - between(1, 10)[::-1]).round(2)
    made = synthesized(real)
    assert made.eval("0.99 < paid - billed < 10.01 and 0.99 < billed - goods < 10.01").mean() > 0.99


def test_a_flag_on_a_price_outranks_its_scaling():
    real = split_purchases()[0].assign(tier=np.random.default_rng(3).choice([*"abcd"], ROWS))
    real["cap"] = real["tier"].map({"a": 50, "b": 100, "c": 200, "d": 500})
    made = synthesized(real.eval("over = price > cap"))
    assert made.eval("over == (price > cap)").all()


def test_a_subtotal_stays_a_product_when_frauds_buy_in_bulk():
    price, shipping = amounts(4, 3.3)
    units = np.where(MARKED, 20, np.random.default_rng(2).integers(1, 15, ROWS))
    real = pd.DataFrame({"units": units, "price": price, "shipping": shipping})
    made = synthesized(real.eval("net = units * price").eval("total = net + shipping").round(2))
    assert made.eval("abs(units * price - net) < 0.001").mean() > 0.99


def test_one_busy_customers_totals_are_no_heap():
    real, _ = split_purchases()
    many, one = (
        learned(real.assign(customer_id=np.where(MARKED & busy, 0, real.index // 2)), FRAUD)
        for busy in (False, True)
    )
    assert many.makers()["total"].scaling and not one.makers()["total"].scaling


@pytest.mark.parametrize("size", [8, 11])
@pytest.mark.parametrize("members", [1, 0.3])
def test_pay_keeps_both_its_flat_tax_and_its_sum(size, members):
    gross, dues = amounts(size, 4.5, spread=0.4)
    dues *= between(0, 1) < members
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


def test_a_chain_of_orders_gives_way_to_the_sum_above_it():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"assets": rng.lognormal(13, 1.8, ROWS).round()})
    real["liabilities"] = (real["assets"] * rng.beta(4, 3, ROWS) * 1.2).round()
    real["equity"] = real["assets"] - real["liabilities"]
    for whole, part in (("assets", "current"), ("current", "liquid"), ("liquid", "cash")):
        real[part] = (real[whole] * rng.beta(3, 3, ROWS)).round()
    made = scrambled_trip(real)[1]
    assert made.eval("assets == equity + liabilities").all()
    assert made.eval("cash <= liquid <= current <= assets").all()
