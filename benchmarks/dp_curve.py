"""Utility against ε for the `dp` engine, beside smartnoise-synth's MST on the same splits.

Every run is kept in the work folder. The table and the chart show all the runs that are there.
"""

import argparse
import itertools
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from harness import Split, make_split, remembered, timed_process
from matplotlib.figure import Figure

from duosynth import Synthesizer, read_table
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.fidelity import measure_fidelity
from duosynth.evaluation.utility import measure_utility
from duosynth.recipe.model import Recipe

DELTA = 1e-6
GENERATORS = {
    "dp": "dp, nothing declared",
    "declared": "dp, bounds and categories declared",
    "mst": "smartnoise-synth MST",
}
MEASURES = {"pr_auc": "PR-AUC", "f1": "F1", "pairs": "pair distance"}


def declarations(train: pd.DataFrame) -> dict[str, Any]:
    """A stand-in for what an owner knows. Read from the rows, as a real recipe must never be."""
    columns = {}
    for name, cells in train.items():
        if cells.dtype.kind in "if" and cells.nunique() > 2:
            columns[name] = {"min": float(cells.min()), "max": float(cells.max())}
            columns[name] |= {"decimals": 0} if cells.dtype.kind == "i" else {}
        else:
            columns[name] = {"categories": sorted(cells.unique().tolist())}
        columns[name]["missing"] = bool(cells.isna().any())
    return {"columns": columns}


def generate(generator: str, split: Split, epsilon: float, out: Path, peer: Path | None) -> None:
    if generator == "mst":
        script = Path(__file__).with_name("dp_peer.py")
        timed_process([peer, script, split.train, out, f"--epsilon={epsilon}", f"--delta={DELTA}"])
        return
    recipe = declarations(read_table(split.train)) if generator == "declared" else None
    settings = {"epsilon": epsilon, "delta": DELTA}
    model = Synthesizer("dp", target=split.target, settings=settings, recipe=recipe)
    model.fit(split.train).sample_to(out)


def run(generator: str, split: Split, epsilon: float, peer: Path | None) -> dict[str, float]:
    out = split.folder / f"dp-curve-{generator}-{epsilon:g}.csv"
    if not out.exists():
        generate(generator, split, epsilon, out, peer)
    frames = map(read_table, (out, split.train, split.test))
    tables = encode_tables(*frames, Recipe(target=split.target))
    utility = measure_utility(
        tables, 0, classifiers=["xgboost"], pairings=["real-real", "synthetic-real"]
    )
    found = utility.score("synthetic-real", "xgboost")
    real = utility.score("real-real", "xgboost")
    pairs = measure_fidelity(tables, 0, detector=False).resemblance[0].mean_pair_tv
    return {
        "pr_auc": found.pr_auc.value,
        "f1": found.f1.value,
        "pairs": pairs.synthetic,
        "real_pr_auc": real.pr_auc.value,
        "real_f1": real.f1.value,
        "real_pairs": pairs.holdout,
    }


def draw(results: pd.DataFrame, path: Path) -> None:
    tables = sorted(results["table"].unique())
    figure = Figure(figsize=(10, 2.7 * len(tables) + 0.4), layout="constrained")
    grid = figure.subplots(len(tables), len(MEASURES), squeeze=False)
    for table, row in zip(tables, grid, strict=True):
        own = results[results["table"] == table]
        for (measure, title), axes in zip(MEASURES.items(), row, strict=True):
            for index, (generator, label) in enumerate(GENERATORS.items()):
                runs, colour = own[own["generator"] == generator], f"C{index}"
                axes.plot(runs.groupby("epsilon")[measure].mean(), "o-", color=colour, label=label)
                axes.plot(runs["epsilon"], runs[measure], ".", color=colour, alpha=0.4)
            axes.axhline(own[f"real_{measure}"].mean(), color="grey", ls="--", label="real rows")
            ticks = sorted(own["epsilon"].unique())
            axes.set(xscale="log", xlabel="ε", title=f"{table}: {title}")
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public tables")
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--tables", nargs="+", default=["adult", "creditcard"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="of the splits")
    parser.add_argument("--epsilons", nargs="+", type=float, default=[0.3, 1, 3, 10])
    parser.add_argument("--generators", nargs="+", choices=GENERATORS, default=["dp"])
    parser.add_argument("--peer-python", type=Path, help="an interpreter with smartnoise-synth")
    args = parser.parse_args()
    if "mst" in args.generators and args.peer_python is None:
        parser.error("mst needs --peer-python")

    folder = args.work / "dp-curve"
    for case in itertools.product(args.tables, args.generators, args.epsilons, args.seeds):
        table, generator, epsilon, seed = case
        split = make_split(args.data, table, seed, args.work)
        name = folder / f"{table}_{generator}_{epsilon:g}_{seed}.json"
        remembered(name, partial(run, generator, split, epsilon, args.peer_python))

    keys = ["table", "generator", "epsilon"]
    results = pd.DataFrame(
        dict(zip(keys, path.stem.split("_"), strict=False)) | remembered(path, dict)
        for path in folder.glob("*.json")
    ).astype({"epsilon": float})
    grouped = results.groupby(keys)
    print(grouped.mean().round(3).assign(splits=grouped.size()).to_string())
    draw(results, args.work / "dp-curve.png")


if __name__ == "__main__":
    main()
