"""Peak memory on tables that are wide, long or varied. The figures of docs/tables.md.

python benchmarks/table_sizes.py [CASE...]
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import remembered, timed_process

from duosynth import simulate_transactions, write_table


def varied(rows: int = 400_000, distinct: int = 300_000) -> pd.DataFrame:
    """A key, a word and an amount, each with 300,000 different values."""
    rng = np.random.default_rng(0)

    def drawn() -> np.ndarray:
        common = rng.zipf(1.2, rows - distinct) % distinct
        return rng.permutation(np.concatenate([np.arange(distinct), common]))

    letters = rng.integers(ord("a"), ord("z") + 1, (distinct, 12), np.uint32)
    return pd.DataFrame(
        {
            "device": [f"{n * 2_654_435_761:016x}" for n in drawn().tolist()],
            "shop": letters.view("U12")[drawn(), 0],
            "amount": drawn() / 100,
            "is_fraud": (rng.random(rows) < 0.02).astype(int),
        }
    )


def wide(rows: int = 3_000, columns: int = 1_000) -> pd.DataFrame:
    """Numbers and categories that depend on ten hidden factors."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(rows, 10))
    values = factors[:, np.arange(columns - 1) % 10] + rng.normal(size=(rows, columns - 1))
    cells = {
        f"v{at}": line.round(2) if at % 4 else np.array(list("abcd"))[np.digitize(line, [-1, 0, 1])]
        for at, line in enumerate(values.T)
    }
    return pd.DataFrame(cells | {"is_fraud": (factors[:, 0] > 1.5).astype(int)})


CASES = {
    "varied.csv": varied,
    "wide.csv": wide,
    "million.csv": partial(simulate_transactions, 10**6, fraud_rate=0.02, seed=0),
    "million.parquet": partial(simulate_transactions, 10**6, fraud_rate=0.02, seed=0),
}


def write_case(path: Path) -> None:
    write_table(CASES[path.name](), path, force=True)


def measure(path: Path) -> dict[str, float]:
    # In a process of its own, because a child starts with its parent's peak memory.
    with ProcessPoolExecutor(1) as maker:
        maker.submit(write_case, path).result()
    command, model = [sys.executable, "-m", "duosynth"], path.with_name(path.name + ".duosynth")
    steps = {
        "fit": ["fit", path, "--target", "is_fraud", "--out", model],
        "sample": ["sample", model, "--out", path.with_name("synthetic-" + path.name)],
    }
    return {
        name: timed_process([*command, *step, "--seed", "0", "--force"])["peak_mb"]
        for name, step in steps.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    options = parser.parse_args()
    print("| table | fit | sample |\n| --- | --- | --- |")
    for case in options.cases:
        path = options.work / "sizes" / case
        peaks = remembered(path.with_name(case + ".json"), partial(measure, path))
        print(f"| {case} | {peaks['fit']:,.0f} MB | {peaks['sample']:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
