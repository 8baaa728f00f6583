"""Pozi and Omar's eight-table study of `kde-shift`, and what the audit finds. Prints Markdown.

    python benchmarks/kde_study.py DATA_FOLDER

DATA_FOLDER holds bank.csv.gz, and the other seven tables as uci/NAME.csv.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import Split, make_split, remembered
from scoring import print_table
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from duosynth import DuosynthWarning, Synthesizer, compare, read_table

RESIDUALS = (0, 1)
SVM_ROWS = 4000


@dataclass(frozen=True)
class Case:
    file: str
    target: str
    paper_tree: tuple[float, float]
    paper_svm: tuple[float, float]
    """Accuracy on the real and on the synthetic table: the paper's tables 2 and 3."""
    seeds: int = 5
    identifiers: tuple[str, ...] = ()


CASES = {
    "Fertility": Case("uci/fertility.csv", "diagnosis", (84.00, 98.00), (88.00, 92.00)),
    "Iris": Case("uci/iris.csv", "class", (96.00, 97.33), (96.67, 100.00)),
    "Haberman": Case("uci/haberman.csv", "survival_status", (70.92, 70.92), (70.58, 93.13)),
    "Liver": Case("uci/liver.csv", "Selector", (68.70, 88.98), (64.35, 78.55)),
    "Breast": Case(
        "uci/breast.csv", "class", (93.99, 98.86), (94.27, 100.00), 5, ("sample_code_number",)
    ),
    "Pima": Case("uci/pima.csv", "Outcome", (71.22, 98.43), (62.23, 88.02)),
    "Thyroid": Case("uci/thyroid.csv", "Class", (98.36, 99.97), (92.95, 99.92), seeds=1),
    "Bank": Case("bank.csv.gz", "y", (89.82, 99.95), (87.95, 88.31), seeds=1),
}


def shifted(real: pd.DataFrame, target: str, residual: int, seed: int) -> pd.DataFrame:
    model = Synthesizer("kde-shift", target=target, settings={"residual": residual}, seed=seed)
    return model.fit(real).sample()


def accuracies(train: pd.DataFrame, test: pd.DataFrame, target: str, seed: int) -> list[float]:
    """Of each classifier, in percent, with categories as integers as in the paper."""
    both = pd.concat([train, test]).drop(columns=target)
    for name in both.select_dtypes(exclude="number"):
        both[name] = pd.factorize(both[name], sort=True)[0]
    known, unknown = np.split(both.to_numpy(float, na_value=np.nan), [len(train)])
    rng = np.random.default_rng(seed)
    scores = []
    for classifier, most in (
        (DecisionTreeClassifier(random_state=seed), None),
        (SVC(C=64, gamma=0.01), SVM_ROWS),
    ):
        taught, asked = (rng.permutation(len(part))[:most] for part in (train, test))
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        model = make_pipeline(imputer, MinMaxScaler(), classifier)
        model.fit(known[taught], train[target].iloc[taught])
        scores.append(100 * model.score(unknown[asked], test[target].iloc[asked]))
    return scores


def five_fold(
    rows: pd.DataFrame, target: str, seed: int, residual: int | None = None
) -> list[float]:
    """With a residual, each fold's training rows are replaced by synthetic ones fitted to them."""
    folds = StratifiedKFold(5, shuffle=True, random_state=seed).split(rows, rows[target])
    scores = []
    for inside, outside in folds:
        train = rows.iloc[inside]
        if residual is not None:
            train = shifted(train, target, residual, seed)
        scores.append(accuracies(train, rows.iloc[outside], target, seed))
    return np.mean(scores, axis=0).tolist()


def study(real: pd.DataFrame, target: str, seed: int) -> dict[str, list[float]]:
    found = {"real": five_fold(real, target, seed)}
    for residual in RESIDUALS:
        synthetic = shifted(real, target, residual, seed)
        found[f"within, {residual}"] = five_fold(synthetic, target, seed)
    for residual in RESIDUALS:
        found[f"on real, {residual}"] = five_fold(real, target, seed, residual)
    return found


def audit(real: pd.DataFrame, target: str, out: Path) -> dict[str, Any]:
    """The default settings, on one 70/30 split."""
    recipe = {"audit": {"classifiers": "xgboost"}}
    comparison = compare(
        real, target=target, engines=["kde-shift"], out=out, seed=0, recipe=recipe, force=True
    )
    checks = comparison.to_dict()["runs"][0]["checkpoints"][0]["findings"]["checks"]
    control, row = comparison.table().to_dict("records")
    return {
        "verdict": row["verdict"],
        "failed checks": ", ".join(c["name"] for c in checks if c["status"] == "fail") or "none",
        "membership AUC": row["membership_auc"],
        "in the rare class": row["rare_membership_auc"],
        "detector AUC": row["detector_auc"],
        "PR-AUC": row["pr_auc"],
        "PR-AUC, real rows": control["pr_auc"],
    }


def seconds(split: Split) -> float:
    """To fit and sample, timed as peer.py times TabularARGN: from a frame, after the imports."""
    train, model = pd.read_csv(split.train), Synthesizer("kde-shift", target=split.target)
    started = time.perf_counter()
    model.fit(train).sample()
    return time.perf_counter() - started


def show(heading: str, rows: dict[str, dict[str, Any]], digits: int) -> None:
    header = [heading, *next(iter(rows.values()))]
    print_table(header, ([name, *row.values()] for name, row in rows.items()), digits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--tables", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--speed", action="store_true", help="only time Bank's training split")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DuosynthWarning)
    if arguments.speed:
        print(f"{seconds(make_split(arguments.data, 'bank', 0, arguments.work)):.2f} s")
        return
    tree, svm, audits = {}, {}, {}
    for name in arguments.tables:
        case, work = CASES[name], arguments.work / "kde" / name
        real = read_table(arguments.data / case.file).drop(columns=list(case.identifiers))
        runs = [
            remembered(work / f"seed{seed}.json", partial(study, real, case.target, seed))
            for seed in range(case.seeds)
        ]
        means = {key: np.mean([run[key] for run in runs], axis=0) for key in runs[0]}
        for at, (table, paper) in enumerate(((tree, case.paper_tree), (svm, case.paper_svm))):
            table[name] = {"paper, real": paper[0], "paper, within": paper[1]}
            table[name] |= {key: float(both[at]) for key, both in means.items()}
        audits[name] = remembered(work / "audit.json", partial(audit, real, case.target, work))
    show("decision tree", tree, 1)
    show("SVM", svm, 1)
    show("audit", audits, 2)


if __name__ == "__main__":
    main()
