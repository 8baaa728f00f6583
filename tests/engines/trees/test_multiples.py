"""An amount in one of several currencies keeps its currency's rate."""

import numpy as np
import pandas as pd
import pytest

from duosynth import Synthesizer

RATES = {"USD": 1, "EUR": 1.09, "GBP": 1.27, "JPY": 0.0068, "INR": 0.012}


def transfers(drift=0.0, rows=6000):
    rng = np.random.default_rng(0)
    currency = pd.Series(rng.choice(list(RATES), rows, p=[0.5, 0.25, 0.1, 0.08, 0.07]))
    amount = (rng.lognormal(7, 1.5, rows) / currency.map(RATES)).round(2)
    usd = amount * currency.map(RATES) * np.where(currency == "USD", 1, rng.normal(1, drift, rows))
    frame = pd.DataFrame({"currency": currency, "amount": amount, "usd": usd.round(2)})
    return frame.assign(y=rng.random(rows) < 0.06)


@pytest.mark.parametrize(("drift", "within"), [(0, 0.01), (0.01, 0.05)])
def test_each_currency_keeps_its_rate_in_each_class(drift, within, tmp_path):
    Synthesizer(target="y", seed=0).fit(transfers(drift)).save(tmp_path / "m.duosynth")
    rows = Synthesizer.load(tmp_path / "m.duosynth").sample(10_000, rate=0.5, seed=0)
    errors = rows["usd"] / rows["amount"] / rows["currency"].map(RATES) - 1
    assert (errors.abs() < within).groupby([rows["y"], rows["currency"]]).mean().min() > 0.85


def test_one_busy_customers_own_rate_is_not_kept():
    real = transfers().drop(columns="y")
    busy = real.index < 300
    real["customer_id"] = [f"C{n:05}" for n in np.where(busy, 0, real.index // 3)]
    real.loc[busy, "usd"] = (real["amount"] * 0.3217).round(2)
    rows = Synthesizer(seed=0).fit(real).sample()
    assert np.isclose(rows["usd"] / rows["amount"], 0.3217, rtol=0.002).sum() < 5


def test_the_usual_rate_stays_exact_beside_a_rare_one():
    rng = np.random.default_rng(0)
    net, rates = rng.lognormal(5, 1.2, 6000).round(2), [1.19, 1.07]
    real = pd.DataFrame(
        {"net": net, "gross": (net * rng.choice(rates, 6000, p=[0.97, 0.03])).round(2)}
    )
    rows = Synthesizer(seed=0).fit(real).sample()
    errors = np.abs(rows[["gross"]].to_numpy() - rows[["net"]].to_numpy() * rates).min(axis=1)
    assert (errors < 0.011).mean() > 0.93
