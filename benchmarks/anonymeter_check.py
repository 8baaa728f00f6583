"""The audit's singling-out, linkability and inference risks beside anonymeter's, on Adult.

    python -m venv .peers/anonymeter && .peers/anonymeter/bin/pip install anonymeter
    python benchmarks/anonymeter_check.py DATA_FOLDER

The synthetic table is fresh real rows, of which a known share is replaced by training rows.
"""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path

import pandas as pd
from harness import TARGETS, remembered

from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.privacy import measure_privacy
from duosynth.recipe.model import load_recipe

ROWS = 5000
LEAKED_SHARES = (0, 0.25)
RISKS = {
    "singling out, one value": ("singling_out", "one value"),
    "singling out, several conditions": ("singling_out", "several conditions"),
    "linkability": ("linkability", "two halves of the columns"),
    "inference": ("inference", "all columns together"),
}


def write_tables(data: Path, share: float, folder: Path) -> None:
    rows = pd.read_csv(data / "adult.csv.gz").drop(columns=TARGETS["adult"])
    rows = rows.sample(3 * ROWS, random_state=0)
    train, holdout, fresh = (rows[start : start + ROWS] for start in range(0, len(rows), ROWS))
    leaked = round(share * ROWS)
    synthetic = pd.concat([train[:leaked], fresh[leaked:]]).sample(frac=1, random_state=0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"train": train, "holdout": holdout, "synthetic": synthetic}.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def ours(folder: Path) -> list[float]:
    frames = (pd.read_csv(folder / f"{name}.csv") for name in ("synthetic", "train", "holdout"))
    checks = measure_privacy(encode_tables(*frames, load_recipe()), seed=0).checks
    found = {(c.name, attempt.name): attempt.risk.value for c in checks for attempt in c.attempts}
    return [found[risk] for risk in RISKS.values()]


def theirs(python: Path, folder: Path) -> list[float]:
    command = [python, Path(__file__).with_name("anonymeter_peer.py"), folder]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--python", type=Path, default=Path(".peers/anonymeter/bin/python"))
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    options = parser.parse_args()
    print("| training rows leaked |", " | ".join(RISKS), "|")
    print("| --- " * (len(RISKS) + 1) + "|")
    for share in LEAKED_SHARES:
        folder = options.work / "anonymeter" / f"leaked-{share:.2f}"
        write_tables(options.data, share, folder)
        pairs = zip(
            remembered(folder / "duosynth.json", partial(ours, folder)),
            remembered(folder / "anonymeter.json", partial(theirs, options.python, folder)),
            strict=True,
        )
        print(f"| {share:.0%} |", " | ".join(f"{a:.2f} / {b:.2f}" for a, b in pairs), "|")


if __name__ == "__main__":
    main()
