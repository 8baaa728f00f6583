"""How the time and memory of `trees` grow with rows and columns, on made-up tables.

python benchmarks/growth.py [--only CASE ...] [--work FOLDER]
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from harness import remembered, timed_process
from scoring import HERE, print_table

# Rows, columns and format of the real table, and the rows to sample (None: as many).
CASES = {
    "10k": (10_000, 15, "csv", None),
    "100k": (100_000, 15, "csv", None),
    "10m-csv": (10_000_000, 15, "csv", 100_000),
    "10m-parquet": (10_000_000, 15, "parquet", 100_000),
    "30-columns": (3_000, 30, "csv", None),
    "300-columns": (3_000, 300, "csv", None),
    "sample-10m": (10_000, 15, "csv", 10_000_000),
}


def made_up(rows: int, columns: int) -> pd.DataFrame:
    """Amounts, counts and categories in turn, each leaning on the last; 2% of rows are frauds."""
    rng = np.random.default_rng(0)
    fraud, hidden = rng.random(rows) < 0.02, np.zeros(rows)
    table = {}
    for index in range(columns - 1):
        hidden = 0.7 * hidden + 0.7 * rng.normal(size=rows) + 0.5 * fraud * (index % 5 == 0)
        if index % 3 == 0:
            table[f"amount_{index}"] = np.exp(3 + hidden).round(2)
        elif index % 3 == 1:
            table[f"count_{index}"] = rng.poisson(np.exp(hidden / 2))
        else:
            codes = np.searchsorted([-1.2, -0.5, 0, 0.6, 1.5], hidden)
            table[f"kind_{index}"] = pd.Categorical.from_codes(codes, list("uvwxyz"))
    return pd.DataFrame(table | {"is_fraud": fraud.astype(int)})


def write(path: Path, rows: int, columns: int) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    table, partial = pa.Table.from_pandas(made_up(rows, columns)), path.with_suffix(".partial")
    (csv.write_csv if path.suffix == ".csv" else parquet.write_table)(table, partial)
    partial.replace(path)


def measure(case: str, folder: Path) -> dict[str, float]:
    rows, columns, suffix, sampled = CASES[case]
    real, out = folder / f"{rows}x{columns}.{suffix}", folder / f"sample.{suffix}"
    if not real.exists():
        # In a process of its own, since a timed process starts with its parent's memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, real, rows, columns).result()
    command = [sys.executable, HERE / "own.py", "trees", real, out, "--target", "is_fraud"]
    return timed_process([*command, "--rows", str(sampled or rows)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    args = parser.parse_args()
    folder, lines = args.work / "growth", []
    for case in args.only:
        rows, columns, suffix, sampled = CASES[case]
        found = remembered(folder / f"{case}.json", lambda case=case: measure(case, folder))
        times = (f"{found[key]:.1f}" for key in ("fit_seconds", "sample_seconds"))
        sizes = f"{rows:,}", columns, suffix, f"{sampled or rows:,}"
        lines.append([*sizes, *times, f"{found['peak_mb']:,.0f}"])
    header = ["rows", "columns", "format", "rows sampled", "fit, s", "sample, s", "peak MB"]
    print_table(header, lines)


if __name__ == "__main__":
    main()
