"""The figures of docs/trees.md for customers who each have many rows.

A public table's rows stand for the customers. Their purchases and frauds are made up.

python benchmarks/customers.py DATA_FOLDER [--work FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from harness import TARGETS, Split, write_whole
from scoring import print_table, run_own, score

CASES = (("adult", 500, 40), ("adult", 3_000, 8), ("bank", 1_000, 20), ("default", 1_000, 8))
FIGURES = ["real PR-AUC", "PR-AUC", "detector, all", "membership, all", "membership, rare"]
SPLITS, FRAUD_RATE = 5, 0.05


def purchases(customers: pd.DataFrame, target: str, usual_rows: int, seed: int) -> pd.DataFrame:
    """Customers of the table's rare class buy more often, and are defrauded more often."""
    rng = np.random.default_rng(seed)
    rare = customers[target] == customers[target].value_counts().idxmin()
    activity = np.where(rare, 2, 1) * rng.lognormal(0, 0.7, len(rare))
    who = customers.index.repeat(1 + rng.poisson((usual_rows - 1) * activity / activity.mean()))
    rows = customers.drop(columns=target).loc[who].assign(customer_id=100_000 + who)
    means = customers.select_dtypes("number").iloc[:, 0].rank(pct=True).loc[who].to_numpy()
    size, online = rng.normal(3 + means, 0.7), rng.random(len(who)) < 0.3
    risk = 2 * rare.loc[who].to_numpy() + 2 * size + online + rng.logistic(size=len(who))
    fraud = risk > np.quantile(risk, 1 - FRAUD_RATE)
    return rows.assign(amount=np.exp(size).round(2), online=online, fraud=fraud.astype(int))


def by_customer(data: Path, work: Path, table: str, people: int, each: int, seed: int) -> Split:
    """With this many customers for training, and twice as many others for testing."""
    split = Split(work / "customers" / f"{table}-{people}-{each}" / f"seed{seed}", "fraud")
    if not split.test.exists():
        chosen = pd.read_csv(data / f"{table}.csv.gz").sample(3 * people, random_state=seed)
        rows = purchases(chosen, TARGETS[table], each, seed)
        trained = rows.index.isin(chosen.index[:people])
        split.folder.mkdir(parents=True, exist_ok=True)
        rows[trained].to_csv(split.train, index=False)
        write_whole(split.test, rows[~trained].to_csv(index=False))
    return split


def mean_figures(splits: list[Split]) -> list[float]:
    for split in splits:
        run_own(split, "trees")
    return pd.DataFrame(score(split, "trees") for split in splits).mean()[FIGURES].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as NAME.csv.gz")
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    args = parser.parse_args()
    rows = (
        [*case, *mean_figures([by_customer(args.data, args.work, *case, n) for n in range(SPLITS)])]
        for case in CASES
    )
    print_table(["table", "customers", "rows each", *FIGURES], rows)


if __name__ == "__main__":
    main()
