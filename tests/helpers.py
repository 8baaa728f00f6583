"""Tables and checks that several test modules share."""

import os

import numpy as np
import pandas as pd
import pytest


def mixed_table(rows=1500, seed=0, rate=0.15):
    """Every basic kind of column, with a label that depends on several of them."""
    rng = np.random.default_rng(seed)
    fraud = np.arange(rows) < round(rows * rate)
    rng.shuffle(fraud)
    age = rng.integers(18, 80, rows)
    online = rng.random(rows) < np.where(fraud, 0.85, 0.3)
    return pd.DataFrame(
        {
            "age": age,
            "tenure": (0.5 * age + rng.normal(0, 3, rows)).round(1),
            "amount": rng.lognormal(np.where(fraud, 4.6, 3.2), 0.6).round(2),
            "score": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(fraud * 1.5, 1).round(3)),
            "channel": np.where(online, "online", rng.choice(["store", "atm"], rows)),
            "verified": rng.random(rows) < np.where(fraud, 0.2, 0.7),
            "is_fraud": fraud.astype("int64"),
        }
    )


def require_program(path, name):
    """The path of an outside program. Without it a test skips, except in CI, where it fails."""
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
