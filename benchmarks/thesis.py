"""The Duo-GAN thesis's study, as comparisons. Prints the figures of docs/thesis.md.

python benchmarks/thesis.py DATA_FOLDER [--only STUDY ...] [--epochs N ...] [--work FOLDER]
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from harness import make_split
from scoring import print_table

import duosynth

Report = dict[str, Any]
CLASSIFIERS = ("adaboost", "decision-tree", "mlp", "xgboost")
NAMES = {
    "tgan:single": "single GAN",
    "duo-gan": "Duo-GAN",
    "wtgan:single": "single WGAN",
    "dw-gan": "DW-GAN",
}

STUDIES: dict[str, tuple[str, dict[str, Any]]] = {
    "adult": ("adult", {"engines": list(NAMES)}),
    "creditcard": ("creditcard", {"engines": list(NAMES)}),
    "components": ("adult", {"engines": ["duo-gan", "dw-gan"], "experiments": ["pca"]}),
}


def run(study: str, args: argparse.Namespace) -> Report:
    """Studies of the same table share a folder, and so their fits."""
    table, options = STUDIES[study]
    split, out = make_split(args.data, table, 0, args.work), args.work / "thesis" / table
    options = options | {"target": split.target, "holdout": split.test, "epochs": args.epochs}
    found = duosynth.compare(split.train, out=out, seed=0, force=True, **options)
    (out / "report.html").replace(out / f"{study}.html")
    return found.to_dict()


def skill(usefulness: Report | None, classifier: str = "xgboost") -> Report | None:
    skills = usefulness["skills"] if usefulness else []
    return next((found for found in skills if found["classifier"] == classifier), None)


def scores(usefulness: Report | None, classifier: str = "xgboost") -> str:
    found = skill(usefulness, classifier)
    return f"{found['f1']['value']:.3f} / {found['pr_auc']['value']:.3f}" if found else "none"


def precision_recall(usefulness: Report | None, report: Report) -> list[str]:
    found = skill(usefulness)
    by_label = {entry["label"]: entry for entry in found["classes"]} if found else {}
    return [
        " / ".join(
            f"{estimate['value']:.3f}" if (estimate := entry.get(measure)) else "none"
            for measure in ("precision", "recall")
        )
        for entry in (by_label.get(report[key], {}) for key in ("rare_label", "common_label"))
    ]


def show(title: str, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n{title}")
    print_table(header, rows)


def show_checkpoints(report: Report) -> None:
    rows = [["real rows", "", *(scores(report["real"], name) for name in CLASSIFIERS)]]
    rows[0] += precision_recall(report["real"], report)
    for run in report["runs"]:
        for at in filter(lambda at: at["findings"], run["checkpoints"]):
            found = at["findings"]
            useful, divergence = found["usefulness"], found["divergence"][0]
            rows.append(
                [
                    NAMES.get(run["engine"], run["engine"]),
                    "/".join(map(str, found["kept_epochs"])),
                    *(scores(useful, name) for name in CLASSIFIERS),
                    *precision_recall(useful, report),
                    useful["size"]["rare_rows"],
                    f"{divergence['exact']['value']:.2f} / {divergence['tolerant']['value']:.2f}",
                    found["verdict"],
                ]
            )
    header = ["engine", "epoch", *CLASSIFIERS, "rare P / R", "common P / R"]
    show("F1 / PR-AUC", [*header, "rare rows", "Divergence / repaired", "privacy"], rows)


def show_predictions(report: Report) -> None:
    rows = [
        [
            *(found[key] for key in ("scope", "measure", "runs")),
            *(f"{found[key]:.2f}" for key in ("exact", "tolerant")),
            "{value:.2f} ({low:.2f} to {high:.2f})".format(**found["advantage"]),
        ]
        for found in report["predictions"]
    ]
    if rows:
        header = ["rows", "score", "runs", "original", "repaired", "advantage"]
        show("Rank correlation of Divergence with XGBoost's score", header, rows)


def show_trials(report: Report) -> None:
    trials = pd.DataFrame(report["trials"])
    if trials.empty:
        return
    trials["rows"] = trials["engine"].fillna("real") + ", " + trials["variant"]
    for experiment, part in trials.groupby("experiment"):
        if experiment == "features":
            rows = [
                [name, *(scores(found, c) for c in CLASSIFIERS), *precision_recall(found, report)]
                for name, found in zip(part["rows"], part["usefulness"], strict=True)
            ]
            show("Features", ["training rows", *CLASSIFIERS, "rare P / R", "common P / R"], rows)
        else:
            cells = part.assign(score=part["usefulness"].map(scores))
            wide = cells.pivot(index="rows", columns="share", values="score").fillna("")
            show(experiment.capitalize(), ["training rows", *wide], wide.itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as NAME.csv.gz")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=STUDIES)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--epochs", nargs="+", type=int, default=[10, 20, 50])
    args = parser.parse_args()
    for study in args.only:
        report = run(study, args)
        print(f"\n## {study}")
        show_checkpoints(report)
        show_predictions(report)
        show_trials(report)


if __name__ == "__main__":
    main()
