"""A table of purchases by people whose details repeat."""

import numpy as np
import pandas as pd

from duosynth.recipe.model import load_recipe
from duosynth.synthesizer.inspection import inspect_table

DETAILS = ["dob", "zip", "income", "gender"]
QUICK = {"audit": {"classifiers": "lightgbm", "attack_rows": 200, "lightgbm": {"n_estimators": 5}}}


def purchases(people=60, rows=2400, seed=0):
    rng = np.random.default_rng(seed)
    customers = pd.DataFrame(
        {
            "dob": pd.Timestamp("1950") + pd.to_timedelta(rng.integers(0, 18_000, people), "D"),
            "zip": rng.integers(10_000, 99_999, people),
            "income": rng.lognormal(10.6, 0.5, people).round(),
            "gender": rng.choice(["F", "M"], people),
        }
    )
    frame = customers.take(rng.integers(0, people, rows)).reset_index(drop=True)
    fraud = (rng.random(rows) < 0.2).astype(int)
    return frame.assign(amount=rng.lognormal(4 + fraud, 1).round(2), is_fraud=fraud)


def person_in(frame, **options):
    return inspect_table(frame, load_recipe(target="is_fraud", **options)).schema.owner
