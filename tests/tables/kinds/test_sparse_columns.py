"""Rules on columns that only some rows fill, which are often the frauds."""

import numpy as np
import pandas as pd
import pytest
from schemas import learned, round_trip, scrambled_trip

from duosynth import Synthesizer


def payments(seed, rows=20_000, share=0.005):
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < share
    paid = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 3e7, rows), unit="s")
    amount = rng.lognormal(3 + 2 * fraud).round(2)
    return pd.DataFrame({"paid": paid, "amount": amount}), fraud, rng


def soon_after(times, rng):
    return times + pd.to_timedelta(rng.integers(1, 20_000, len(times)), unit="s")


@pytest.mark.parametrize("share", [0.005, 0.6])
@pytest.mark.parametrize("seed", range(4))
def test_a_review_follows_its_payment_closely_however_few_have_one(seed, share):
    real, filled, rng = payments(seed, share=share)
    real["reviewed"] = soon_after(real["paid"], rng).where(filled)
    rows = scrambled_trip(real)[1]
    waits = (rows["reviewed"] - rows["paid"]).dt.total_seconds().dropna()
    assert len(waits) == filled.sum()
    assert waits.between(1, 20_000).all()


@pytest.mark.parametrize(("share", "otherwise"), [(0.005, np.nan), (0.005, 0), (0.3, np.nan)])
def test_a_refund_is_within_its_amount_though_refunded_amounts_are_large(share, otherwise):
    real, filled, rng = payments(0, share=share)
    refunds = (real["amount"] * rng.uniform(0.3, 1, len(real))).round(2)
    rows = scrambled_trip(real.assign(refund=refunds.where(filled, otherwise)))[1]
    assert not (rows["refund"] > rows["amount"]).any()


@pytest.mark.parametrize("otherwise", [np.nan, 0])
def test_what_only_frauds_lose_and_recover_adds_up(otherwise):
    real, fraud, rng = payments(0, rows=5_000, share=0.03)
    recovered = (real["amount"] * rng.random(len(real))).round(2)
    real["recovered"] = recovered.where(fraud, otherwise)
    real["lost"] = (real["amount"] - recovered).round(2).where(fraud, otherwise)
    rows = Synthesizer(target="fraud", seed=0).fit(real.assign(fraud=fraud)).sample(5_000, seed=0)
    assert (rows.query("fraud").eval("amount - recovered - lost").round(2) == 0).mean() > 0.9
    assert not rows.query("~fraud")[["recovered", "lost"]].fillna(0).any(axis=None)


def test_the_days_to_a_rare_chargeback_are_computed():
    real, fraud, rng = payments(0)
    waits = pd.to_timedelta(rng.integers(1, 5e6, len(real)), unit="s").where(fraud)
    rows = scrambled_trip(real.assign(disputed=real["paid"] + waits, days=waits.days))[1]
    assert (rows["disputed"] - rows["paid"]).dt.days.equals(rows["days"])


def test_a_rule_of_the_few_rows_is_not_forced_on_the_others():
    """Where there is a fee, it is under the balance. Other balances are overdrawn."""
    real, filled, rng = payments(0, share=0.02)
    fee = (real["amount"] * rng.uniform(0.3, 1, len(real))).round(2).where(filled, 0)
    real = pd.DataFrame({"fee": fee, "balance": real["amount"] - 30 * ~filled})
    schema, rows = round_trip(real)
    assert not schema.rules
    assert (rows["balance"] < 0).mean() == pytest.approx((real["balance"] < 0).mean(), abs=0.01)


def test_an_earlier_time_that_may_be_blank_is_measured_back():
    real, _, rng = payments(0, rows=3_000)
    real = pd.DataFrame({"login": real["paid"], "paid": soon_after(real["paid"], rng)})
    rows = scrambled_trip(real.assign(login=real["login"].where(rng.random(len(real)) < 0.7)))[1]
    assert (rows["paid"] - rows["login"]).dropna().dt.total_seconds().between(1, 20_000).all()


def test_a_recipe_drops_a_sparse_columns_rule():
    real, fraud, rng = payments(0)
    real["reviewed"] = soon_after(real["paid"], rng).where(fraud)
    assert not learned(real, rules={"drop": ["paid < reviewed"]}).rules


def test_a_formula_of_the_few_rows_leaves_a_full_column_its_shape():
    real, filled, rng = payments(0, rows=8_000, share=0.04)
    part, fee = rng.lognormal(4, 1, len(real)) * filled, rng.lognormal(1, 0.5, len(real))
    real = pd.DataFrame({"part": part, "fee": fee, "paid": real["amount"]}).round(2)
    late = rng.uniform(0, 2, len(real)).round(2) * (rng.random(len(real)) < 0.3)
    real.loc[filled, "paid"] = (real["part"] + real["fee"] + late).round(2)
    assert round_trip(real)[1]["paid"].median() == pytest.approx(real["paid"].median(), rel=0.02)


def test_this_years_closures_of_old_accounts_stay_within_it_and_heap_on_no_day():
    rng, start = np.random.default_rng(0), pd.Timestamp("2025-01-01")
    opened, closed = (
        start + pd.to_timedelta(rng.integers(*days, 4000), unit="D")
        for days in ((-3000, 300), (0, 360))
    )
    closed = closed.where((closed > opened) & (rng.random(4000) < 0.3))
    rows = scrambled_trip(pd.DataFrame({"opened": opened, "closed": closed}))[1]
    assert rows["closed"].min() >= start
    assert rows["closed"].value_counts(normalize=True).max() < 0.03
