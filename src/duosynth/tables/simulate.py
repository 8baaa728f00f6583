"""A made-up table of card transactions, for trying duosynth without real data."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from duosynth.core.errors import SettingError
from duosynth.tables.matrix import Floats

# Merchant category: share of purchases, typical amount, share made online, log-odds of fraud.
_CATEGORIES = {
    "grocery": (0.28, 32.0, 0.08, -0.8),
    "restaurant": (0.18, 24.0, 0.15, -0.6),
    "fuel": (0.12, 48.0, 0.0, 0.0),
    "clothing": (0.11, 58.0, 0.45, 0.2),
    "subscription": (0.10, 12.0, 1.0, -0.3),
    "cash": (0.08, 90.0, 0.0, 0.5),
    "electronics": (0.07, 170.0, 0.6, 1.2),
    "travel": (0.06, 260.0, 0.8, 0.9),
}
_ABROAD = ["FR", "DE", "ES", "US", "NL", "BR"]
_BEFORE_NOON = [2, 1, 1, 1, 1, 2, 4, 7, 9, 10, 11, 13]
_HOURLY_TRAFFIC = [*_BEFORE_NOON, 15, 14, 12, 12, 13, 15, 15, 13, 10, 8, 5, 3]


def simulate_transactions(
    rows: int = 30_000, *, fraud_rate: float = 0.05, seed: int | None = None
) -> pd.DataFrame:
    """Eight months of card purchases by people who do not exist, labelled by `is_fraud`."""
    if not 1 <= rows <= 10**7 or not 0 <= fraud_rate <= 1:
        raise SettingError("Simulate 1 to 10,000,000 rows, at a fraud rate from 0 to 1.")
    rng = np.random.default_rng(seed)
    table = pd.concat([_times(rows, rng), _customers(rows, rng), _purchases(rows, rng)], axis=1)
    table.insert(0, "transaction_id", np.arange(rows) + 5_000_001)
    riskiest = np.argsort(-(_fraud_log_odds(table) + rng.logistic(size=rows)))
    table["is_fraud"] = np.isin(np.arange(rows), riskiest[: round(rows * fraud_rate)]).astype(int)
    return table


def _times(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    hours = rng.choice(24, rows, p=_shares(_HOURLY_TRAFFIC))
    seconds = rng.integers(0, 243, rows) * 86_400 + hours * 3_600 + rng.integers(0, 3_600, rows)
    times = pd.Series(np.datetime64("2025-01-01T00:00:00") + np.sort(seconds))
    return pd.DataFrame({"timestamp": times, "month": times.dt.month.astype("int64")})


def _customers(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    count = max(rows // 6, 1)
    age = (18 + rng.gamma(4, 6.5, count)).clip(max=92).astype(int)
    income = rng.lognormal(10.5 - ((age - 50) / 40) ** 2, 0.45).round(-2)
    people = pd.DataFrame(
        {
            "customer_id": [f"C{n:08d}" for n in rng.choice(10**8, count, replace=False)],
            "customer_age": age,
            "income": pd.Series(income, dtype="Int64").mask(rng.random(count) < 0.07),
            "account_months": (rng.beta(1.2, 3, count) * (age - 17) * 12).astype(int),
        }
    )
    buyers = rng.choice(count, rows, p=_shares(rng.gamma(2, 1, count)))
    return people.take(buyers).reset_index(drop=True)


def _purchases(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    share, typical, online_share, _ = np.array(list(_CATEGORIES.values())).T
    kind = rng.choice(len(share), rows, p=share)
    category = np.array(list(_CATEGORIES))[kind]
    online = rng.random(rows) < online_share[kind]
    abroad = rng.random(rows) < np.where(online, 0.22, 0.04)
    amount = typical[kind] * rng.lognormal(0, 0.75, rows)
    amount = np.where(category == "cash", np.ceil(amount / 20) * 20, amount)
    amount = np.where(category == "subscription", np.ceil(amount) - 0.01, amount)
    distance = rng.lognormal(np.where(abroad, 6.8, 1.6), np.where(abroad, 0.6, 1.1))
    return pd.DataFrame(
        {
            "category": category,
            "channel": np.where(online, "online", np.where(category == "cash", "atm", "store")),
            "country": np.where(abroad, rng.choice(_ABROAD, rows), "GB"),
            "amount": amount.round(2),
            "km_from_home": np.where(online, np.nan, distance.round(1)),
            "new_device": online & (rng.random(rows) < 0.12),
            "purchases_last_day": rng.negative_binomial(1.5, 0.45, rows),
        }
    )


def _fraud_log_odds(table: pd.DataFrame) -> Floats:
    night, abroad = table["timestamp"].dt.hour < 6, table["country"] != "GB"
    odds = (
        table["category"].map({name: facts[-1] for name, facts in _CATEGORIES.items()})
        + 0.9 * np.log1p(table["amount"])
        + 2.6 * table["new_device"]
        + 1.8 * night
        + 1.4 * abroad
        + 1.5 * (abroad & (table["channel"] == "atm"))
        + 0.35 * table["purchases_last_day"]
        + 1.2 * (table["account_months"] < 6)
        + 0.02 * table["customer_age"]
        + 0.06 * table["month"]
    )
    return 1.4 * odds.to_numpy(float)


def _shares(weights: list[int] | NDArray[np.float64]) -> Floats:
    return np.divide(weights, np.sum(weights))
