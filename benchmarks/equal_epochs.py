"""`ctgan --single` and SDV's CTGAN, scored after the same number of epochs, for docs/gans.md.

python benchmarks/equal_epochs.py DATA_FOLDER PYTHON_WITH_SDV [--table NAME] [--epochs N]
"""

import argparse
from pathlib import Path

from harness import TARGETS, make_split
from scoring import print_table, run_own, run_peer, score

FIGURES = ["F1", "PR-AUC", "detector, all"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as NAME.csv.gz")
    parser.add_argument("peer", type=Path, help="a Python that has sdv installed")
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--table", choices=TARGETS, default="adult")
    parser.add_argument("--epochs", type=int, default=50)
    args = parser.parse_args()
    split = make_split(args.data, args.table, 0, args.work)
    ours, theirs = f"ctgan-single-{args.epochs}", f"sdv-ctgan-{args.epochs}"
    run_own(split, ours, "ctgan", "--single", epochs=args.epochs)
    run_peer(split, theirs, "sdv-ctgan", args.peer, "--epochs", str(args.epochs))
    rows = ([name, *map(score(split, name).get, FIGURES)] for name in (ours, theirs))
    print_table(["generator", *FIGURES], rows)


if __name__ == "__main__":
    main()
