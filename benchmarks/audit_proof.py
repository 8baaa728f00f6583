"""Does the audit fail known leaks, and spare fresh real rows? Prints the table in docs/audit.md.

    python benchmarks/audit_proof.py DATA_FOLDER

Each table is cut at random into training rows (35%), a holdout (30%) and fresh rows (35%). The
fresh rows stand in for a perfect generator, and are also the good part of the partial leaks.
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import TARGETS, remembered
from leaks import LEAKS
from sklearn.model_selection import train_test_split

from duosynth import read_table
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.privacy import measure_privacy
from duosynth.recipe.model import load_recipe

FRESH = "fresh real rows"
SMALL = "bank-small"
SMALL_ROWS, SMALL_RATE = 6000, 0.02


def load(data: Path, table: str) -> tuple[pd.DataFrame, str]:
    source = table.removesuffix("-small")
    rows, target = read_table(data / f"{source}.csv.gz"), TARGETS[source]
    if table == SMALL:
        rare = rows[target] == rows[target].value_counts().idxmin()
        count = round(SMALL_ROWS * SMALL_RATE)
        parts = (rows[rare], count), (rows[~rare], SMALL_ROWS - count)
        rows = pd.concat([part.sample(n, random_state=0) for part, n in parts])
    return rows, target


def audited(rows: pd.DataFrame, target: str, case: str, seed: int) -> dict:
    rest, holdout = train_test_split(rows, test_size=0.3, stratify=rows[target], random_state=seed)
    train, made = train_test_split(rest, test_size=0.5, stratify=rest[target], random_state=seed)
    if case != FRESH:
        made = LEAKS[case](train, made, target, np.random.default_rng(seed))
    found = measure_privacy(encode_tables(made, train, holdout, load_recipe(target=target)), seed)
    failed = [check.name for check in found.checks if check.status == "fail"]
    return {
        "verdict": found.verdict,
        "failed": list(dict.fromkeys(failed)),
        "worst_auc": [scope.attacks[0].auc.value for scope in found.membership],
    }


def described(results: list[dict]) -> str:
    if len(results) > 1:
        verdicts = Counter(result["verdict"] for result in results)
        return ", ".join(f"{verdicts[name]} {name}" for name in ("fail", "inconclusive", "pass"))
    failed = ", ".join(results[0]["failed"]).replace("_", " ")
    return f"**{results[0]['verdict']}**: {failed or 'no check failed'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=["creditcard", SMALL])
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    options = parser.parse_args()
    cells: dict[str, list[str]] = {case: [] for case in [*LEAKS, FRESH]}
    for table in options.tables:
        audit = partial(audited, *load(options.data, table))
        for number, case in enumerate(cells):
            folder = options.work / "audit-proof" / table
            results = [
                remembered(folder / f"case{number}-seed{seed}.json", partial(audit, case, seed))
                for seed in range(options.splits if case == FRESH else 1)
            ]
            cells[case].append(described(results))
    print("| synthetic table |", " | ".join(options.tables), "|")
    print("| --- " * (len(options.tables) + 1) + "|")
    for case, row in cells.items():
        print(f"| {case} |", " | ".join(row), "|")


if __name__ == "__main__":
    main()
