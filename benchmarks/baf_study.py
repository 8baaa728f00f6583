"""The BAF pipeline on an extract of the BAF Base table, with and without its anonymising steps.

    python benchmarks/baf_study.py DATA_FOLDER [--engines trees ctgan] [--epochs 50]

DATA_FOLDER holds baf-sample.csv.gz. Finished runs are kept in the work folder and not repeated.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import remembered, timed_process

from duosynth.recipe.model import Recipe, load_recipe

DUOSYNTH = [sys.executable, "-m", "duosynth"]
PAIRINGS = ["real-real", "synthetic-synthetic", "synthetic-real", "real-synthetic"]
PLAIN = {
    "target": "fraud_bool",
    "time": "month",
    "filters": {"drop_duplicates": True, "drop_copies": True},
    "audit": {"classifiers": "lightgbm", "groups": "customer_age>50"},
    "bias": {"group": "customer_age>50"},
}
ANONYMISING = {
    "prepare": {
        "select": {"trials": 5, "best_models": 3, "top_features": 20},
        "bins": {"customer_age": {"width": 10}, "income": {"quantiles": 10}},
        "label_encode": ["payment_type", "employment_status", "housing_status"],
    },
    "tune": {"noise_loss": 0.05, "classifier_trials": 4},
}
PUBLISHED_CTGAN = {"batch_size": 500, "pack": 10}
# The paper tests on the last two months, which hold this share of the extract's rows.
LAST_TWO_MONTHS = {"late_share": 0.39}


def run(*arguments: Any) -> None:
    subprocess.run([*DUOSYNTH, *map(str, arguments), "--force"], check=True, stdout=sys.stderr)


def written(recipe: Recipe, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "recipe.toml").write_text(recipe.to_toml(), encoding="utf-8")
    return folder / "recipe.toml"


def released(table: Path, recipe: Recipe, folder: Path) -> dict[str, Any]:
    """The paper's figures, read from the release's own report."""
    final = written(recipe.updated(audit=LAST_TWO_MONTHS), folder)
    run("release", table, "--recipe", final, "--out", folder)
    report = json.loads((folder / "private" / "report.json").read_text(encoding="utf-8"))
    (by_time,) = (found for found in report["utility"] if found["split"] == "time")
    fidelity = report["fidelity"]
    (pearson,) = (found for found in fidelity["correlations"] if found["method"] == "pearson")
    likeness = [fidelity["resemblance"][0]["mean_ks"], pearson["mean_difference"]]
    likeness.append(fidelity["sign_agreement"])
    return {
        **{score["pairing"]: score["tpr_at_5pct"]["value"] for score in by_time["scores"]},
        **{side: [found[side] for found in likeness] for side in ("synthetic", "holdout")},
        "verdict": report["verdict"],
    }


def whole(table: Path, recipe: Recipe, folder: Path) -> dict[str, Any]:
    """Selection, the noise sweep and tuning; then the release; then the bias variants."""
    start, tuned = written(recipe.updated(**ANONYMISING), folder), folder / "tuned" / "recipe.toml"
    run("tune", table, "--recipe", start, "--out", tuned.parent)
    figures = released(table, load_recipe(tuned), folder)
    model = folder / "private" / "model.duosynth"
    run("bias-variants", model, "--recipe", tuned, "--rows", 10_000, "--out", folder / "bias")
    return figures


def million_rows(folder: Path) -> dict[str, Any]:
    model, recipe = folder / "private" / "model.duosynth", folder / "recipe.toml"
    flags = ["--variant", "1", "--rows", "1000000", "--out", folder / "million", "--force"]
    return timed_process([*DUOSYNTH, "bias-variants", model, "--recipe", recipe, *flags])


def table_row(name: str, runs: list[dict[str, Any]]) -> str:
    real, *rates = (np.mean([found[pairing] for found in runs]) for pairing in PAIRINGS)
    cells = [name, len(runs), f"{real:.1%}", *(f"{r:.1%} ({r / real:.0%})" for r in rates)]
    made, floor = (np.mean([r[side] for r in runs], axis=0) for side in ("synthetic", "holdout"))
    forms = [".4f", ".4f", ".0%"]
    cells += [f"{a:{form}} [{b:{form}}]" for a, b, form in zip(made, floor, forms, strict=True)]
    return f"| {' | '.join(map(str, cells))} | {', '.join(r['verdict'] for r in runs)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--engines", nargs="+", default=["trees", "ctgan"])
    parser.add_argument(
        "--forms", nargs="+", default=["plain", "whole"], choices=["plain", "whole"]
    )
    parser.add_argument(
        "--epochs", type=int, default=50, help="for ctgan; fixed, like its batch size"
    )
    parser.add_argument("--trials", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--million", action="store_true", help="also measure a million-row variant")
    options = parser.parse_args()
    table, work = options.data / "baf-sample.csv.gz", options.work / "baf"
    print(f"| run | seeds | {' | '.join(PAIRINGS)} | KS | correlation | signs | privacy |")
    for engine in options.engines:
        settings = {"epochs": options.epochs, **PUBLISHED_CTGAN} if engine == "ctgan" else {}
        recipe = load_recipe(
            PLAIN, engine=engine, settings=settings, tune={"trials": options.trials}
        )
        for form in options.forms:
            runs = []
            for seed in range(options.seeds):
                folder = work / f"{engine}-{form}-seed{seed}"
                study = partial(
                    released if form == "plain" else whole, table, recipe.updated(seed=seed), folder
                )
                runs.append(remembered(folder / "figures.json", study))
            print(table_row(f"{engine}, {form}", runs), flush=True)
    if options.million:
        folder = work / f"{options.engines[0]}-plain-seed0"
        found = remembered(folder / "million.json", partial(million_rows, folder))
        print(f"A million rows of variant I: {found['peak_mb']:.0f} MB at the peak")


if __name__ == "__main__":
    main()
