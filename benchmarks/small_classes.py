"""`trees` on a thinned rare class, and the curve of `leaf_rows`: the figures of docs/trees.md.

python benchmarks/small_classes.py DATA_FOLDER [--only thin|curve] [--work FOLDER]
"""

import argparse
import itertools
from pathlib import Path

import pandas as pd
from harness import Split, make_split, write_whole
from scoring import print_table, run_own, score

THINNED = list(itertools.product(("bank", "default", "baf-sample"), (200, 600)))
LEAF_ROWS = (5, 20, 80, 320)
FIGURES = ["real PR-AUC", "PR-AUC", "kept", "detector, rare", "membership, rare"]


def thinned(split: Split, rare_rows: int) -> Split:
    """With this many rare rows left for training, and as small a share of them for testing."""
    thin = Split(split.folder / f"thin{rare_rows}", split.target)
    if not thin.test.exists():
        thin.folder.mkdir(exist_ok=True)
        share = None
        for source, out in ((split.train, thin.train), (split.test, thin.test)):
            rows = pd.read_csv(source, dtype=str, keep_default_na=False)
            rare = rows[rows[split.target] == rows[split.target].value_counts().idxmin()]
            share = share or rare_rows / len(rare)
            dropped = rare.sample(frac=1 - share, random_state=0).index
            write_whole(out, rows.drop(dropped).to_csv(index=False))
    return thin


def mean_figures(splits: list[Split], name: str, **settings: int) -> list[float]:
    for split in splits:
        run_own(split, name, **settings)
    means = pd.DataFrame(score(split, name) for split in splits).mean()
    means["kept"] = means["PR-AUC"] / means["real PR-AUC"]
    return means[FIGURES].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as NAME.csv.gz")
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--only", choices=("thin", "curve"))
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()

    def splits(table: str) -> list[Split]:
        return [make_split(args.data, table, seed, args.work) for seed in range(args.splits)]

    if args.only != "curve":
        rows = (
            [table, size, *mean_figures([thinned(split, size) for split in splits(table)], "trees")]
            for table, size in THINNED
        )
        print_table(["table", "rare rows", *FIGURES], rows)
    if args.only != "thin":
        rows = (
            [leaf, *mean_figures(splits("bank"), f"trees-leaf{leaf}", leaf_rows=leaf)]
            for leaf in LEAF_ROWS
        )
        print_table(["`leaf_rows`", *FIGURES], rows)


if __name__ == "__main__":
    main()
