"""The figures of docs/trees.md: a thinned rare class, the curve of `leaf_rows`, and sharp rules.

python benchmarks/small_classes.py DATA_FOLDER [--only thin|curve|rules] [--work FOLDER]
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Split, make_split, write_whole
from scoring import print_table, run_own, score
from sklearn.metrics import average_precision_score
from xgboost import XGBClassifier

THINNED = list(itertools.product(("bank", "default", "baf-sample"), (200, 600)))
LEAF_ROWS = (5, 20, 80, 320, 1280)
MANY_SPLITS = 10  # with few rare rows, one split's PR-AUC moves by several percent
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


def pr_aucs(whole: Split, thin: Split) -> list[float]:
    """Of real and of synthetic rows, on all the test rows, weighted to the thinned class's share.

    The thinned test has too few rare rows to tell the two apart.
    """
    paths = {"real": thin.train, "made": thin.folder / "trees.csv", "test": whole.test}
    rows = pd.concat({name: pd.read_csv(path) for name, path in paths.items()})
    labels = rows.pop(whole.target)
    rare = labels == labels["real"].value_counts().idxmin()
    for name in rows.select_dtypes(exclude="number"):
        rows[name] = pd.factorize(rows[name], sort=True)[0]
    share, truth = rare["real"].mean(), rare["test"]
    weights = np.where(truth, share / truth.mean(), (1 - share) / (1 - truth.mean()))
    models = (XGBClassifier().fit(rows.loc[name], rare[name]) for name in ("real", "made"))
    chances = (model.predict_proba(rows.loc["test"])[:, 1] for model in models)
    return [average_precision_score(truth, found, sample_weight=weights) for found in chances]


def thin_figures(splits: list[Split], rare_rows: int) -> list[float]:
    thins = [thinned(split, rare_rows) for split in splits]
    *_, detector, membership = mean_figures(thins, "trees")
    real, made = np.mean(list(map(pr_aucs, splits, thins)), axis=0)
    return [real, made, made / real, detector, membership]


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
    parser.add_argument("--only", choices=("thin", "curve", "rules"))
    parser.add_argument("--splits", type=int, default=3, help="for the curve")
    args = parser.parse_args()

    def splits(table: str, count: int = args.splits) -> list[Split]:
        return [make_split(args.data, table, seed, args.work) for seed in range(count)]

    if args.only in (None, "thin"):
        rows = ([t, size, *thin_figures(splits(t, MANY_SPLITS), size)] for t, size in THINNED)
        print_table(["table", "rare rows", *FIGURES], rows)
    if args.only in (None, "curve"):
        rows = (
            [leaf, *mean_figures(splits("bank"), f"trees-leaf{leaf}", leaf_rows=leaf)]
            for leaf in LEAF_ROWS
        )
        print_table(["`leaf_rows`", *FIGURES], rows)
    if args.only in (None, "rules"):
        thyroid = splits("uci/thyroid", MANY_SPLITS)
        rows = ([on, *mean_figures(thyroid, f"trees-{on}", critic=on)] for on in (True, False))
        print_table(["`critic`", *FIGURES], rows)


if __name__ == "__main__":
    main()
