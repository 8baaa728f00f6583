"""Peak memory and time of `duosynth evaluate` on simulated transactions, reading included.

    python benchmarks/audit_scale.py --rows 1000000

The real rows are 70% training and 30% held out, and the synthetic table has as many as both.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import remembered, timed_process

DUOSYNTH = (sys.executable, "-m", "duosynth")
SHARES = {"synthetic": 1, "train": 0.7, "holdout": 0.3}


def measure(rows: int, folder: Path) -> dict:
    files = {name: folder / f"{name}.csv" for name in SHARES}
    for seed, (name, share) in enumerate(SHARES.items()):
        options = [f"--rows={round(share * rows)}", f"--seed={seed}", f"--out={files[name]}"]
        subprocess.run([*DUOSYNTH, "simulate", *options, "--force"], check=True)
    tables = [files["synthetic"], "--train", files["train"], "--holdout", files["holdout"]]
    options = ["--target=is_fraud", "--seed=0", f"--out={folder}", "--force"]
    return timed_process([*DUOSYNTH, "evaluate", *tables, *options])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    options = parser.parse_args()
    folder = options.work / "audit-scale" / str(options.rows)
    print(json.dumps(remembered(folder / "run.json", partial(measure, options.rows, folder))))


if __name__ == "__main__":
    main()
