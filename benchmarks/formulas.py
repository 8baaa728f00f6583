"""Do a made-up ledger's sums survive, and their exceptions? The figures of docs/columns.md.

python benchmarks/formulas.py
"""

import numpy as np
import pandas as pd
from scoring import print_table
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier

from duosynth import Synthesizer

_ROWS, _SEEDS = 30_000, 3


def ledger(rng: np.random.Generator) -> pd.DataFrame:
    """One row in fifty is a fraud. Half of those leave the books unbalanced, and 2% of the rest."""
    fraud, deposit = rng.random(_ROWS) < 0.02, rng.random(_ROWS) < 0.3
    amount, before = rng.lognormal(4 + fraud, 1).round(2), rng.lognormal(7, 1, _ROWS).round(2)
    slip = (rng.random(_ROWS) < np.where(fraud, 0.5, 0.02)) * rng.lognormal(3, 1, _ROWS)
    after = (before + np.where(deposit, amount, -amount) - slip).round(2)
    columns = {"deposit": deposit, "amount": amount, "before": before, "after": after}
    return pd.DataFrame(columns | {"fraud": fraud})


def features(rows: pd.DataFrame) -> pd.DataFrame:
    """With the column that an analyst would add first."""
    moved = rows["amount"].where(rows["deposit"], -rows["amount"])
    slip = (rows["before"] + moved - rows["after"]).round(2)
    return rows.drop(columns="fraud").assign(slip=slip)


def measure(rows: pd.DataFrame, test: pd.DataFrame) -> list[float]:
    seen, unseen = features(rows), features(test)
    scores = XGBClassifier().fit(seen, rows["fraud"]).predict_proba(unseen)[:, 1]
    both, made = pd.concat([seen, unseen]), np.repeat([1, 0], [len(seen), len(unseen)])
    return [
        *(seen["slip"] == 0).groupby(rows["fraud"]).mean(),
        average_precision_score(test["fraud"], scores),
        cross_val_score(XGBClassifier(), both, made, cv=3, scoring="roc_auc").mean(),
    ]


def main() -> None:
    runs = []
    for seed in range(_SEEDS):
        rng = np.random.default_rng(seed)
        train, test = ledger(rng), ledger(rng)
        recipes = [{"rules": {"discover": discover}} for discover in (True, False)]
        models = [Synthesizer(target="fraud", recipe=r, seed=seed).fit(train) for r in recipes]
        runs.append([measure(rows, test) for rows in (train, *(m.sample() for m in models))])
    header = ["rows", "honest rows that balance", "frauds that balance", "PR-AUC", "detector"]
    names = ["real", "synthetic", "synthetic, `discover = false`"]
    print_table(header, ([n, *row] for n, row in zip(names, np.mean(runs, axis=0), strict=True)))


if __name__ == "__main__":
    main()
