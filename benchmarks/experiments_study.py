"""The experiments of `duosynth compare` with `trees`, as docs/compare.md gives them.

python benchmarks/experiments_study.py DATA_FOLDER

DATA_FOLDER holds the public tables, as NAME.csv.gz.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from harness import TARGETS

from duosynth import compare


def time_gap(rows: pd.DataFrame) -> pd.Series:
    return (rows["purchase_time"] - rows["signup_time"]).dt.total_seconds()


def against_usual(rows: pd.DataFrame) -> pd.Series:
    usual = rows.groupby("CUSTOMER_ID")["TX_AMOUNT"].transform("median")
    return rows["TX_AMOUNT"] / (usual + 1)


STUDIES: dict[str, dict[str, Any]] = {
    "card-transactions": {"features": against_usual},
    "ecommerce": {"features": time_gap},
    "bank": {"experiments": ["mixing", "rebalancing"]},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--tables", nargs="+", choices=STUDIES, default=list(STUDIES))
    arguments = parser.parse_args()
    for table in arguments.tables:
        comparison = compare(
            arguments.data / f"{table}.csv.gz",
            target=TARGETS[table],
            engines=["trees"],
            out=arguments.work / "experiments" / table,
            seed=0,
            recipe={"audit": {"classifiers": "xgboost"}},
            force=True,
            **STUDIES[table],
        )
        print(table, comparison.table().round(3).to_string(), sep="\n")
        print(comparison.experiments().round(3).to_string())


if __name__ == "__main__":
    main()
