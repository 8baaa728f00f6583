"""`trees` beside its peers: the first tables and the chart of docs/benchmarks.md.

python benchmarks/run.py DATA_FOLDER [--peer-python PYTHON] [--work FOLDER]

A peer's saved result is shown whether or not that peer is asked for.
"""

import argparse
from pathlib import Path

import pandas as pd
from harness import make_split
from matplotlib.figure import Figure
from scoring import print_table, run_own, run_peer, score

TABLES = {"adult": "Adult", "bank": "Bank", "default": "Default", "creditcard": "Credit Card"}
PEERS = {"argn": "TabularARGN", "sdv-copula": "SDV copula", "sdv-ctgan": "SDV CTGAN"}
QUALITY = ["real PR-AUC", "PR-AUC", "real F1", "F1", "detector, all", "detector, rare"]
QUALITY += ["membership, all", "membership, rare"]


def measure(args: argparse.Namespace) -> pd.DataFrame:
    """Everything is timed before anything is scored. The peers are slow, and get one split."""
    runs = []
    for table in args.tables:
        splits = [make_split(args.data, table, seed, args.work) for seed in range(args.splits)]
        first, asked = splits[0], args.peers if args.peer_python else []
        peers = [p for p in PEERS if p in asked or (first.folder / f"{p}.run.json").exists()]
        # A machine's speed drifts, so our first run comes just after TabularARGN has sampled.
        argn_last = sorted(peers, key=lambda peer: peer == "argn")
        peer_times = {peer: run_peer(first, peer, peer, args.peer_python) for peer in argn_last}
        for seed, split in enumerate(splits):
            for engine in args.engines:
                runs.append((table, engine, seed, split, run_own(split, engine, engine)))
        runs += [(table, peer, 0, first, peer_times[peer]) for peer in peers]
    return pd.DataFrame(
        {"table": TABLES[table], "generator": PEERS.get(name, f"`{name}`"), "split": seed}
        | {"rows": len(pd.read_csv(split.train, usecols=[0]))}
        | times
        | score(split, name)
        for table, name, seed, split, times in runs
    )


def print_tables(results: pd.DataFrame) -> None:
    first, keys = results[results["split"] == 0], ["table", "generator"]
    print_table([*keys, *QUALITY], first[keys + QUALITY].itertuples(index=False))
    own = results[~results["generator"].isin(PEERS.values())]
    means = own.groupby(keys, sort=False)[QUALITY].mean().reset_index()
    print_table([*keys, *QUALITY], means.itertuples(index=False))
    print_table(
        [*keys, "process, s", "fit, s", "sample, rows/s", "peak MB"],
        (
            [
                *(run.table, run.generator, f"{run.process_seconds:.1f}", f"{run.fit_seconds:.1f}"),
                *(f"{run.rows / run.sample_seconds:,.0f}", f"{run.peak_mb:,.0f}"),
            ]
            for run in first.itertuples()
        ),
    )


def draw(results: pd.DataFrame, path: Path) -> None:
    first = results[results["split"] == 0]
    tables, names = first.groupby("table", sort=False), first["generator"].unique().tolist()
    seconds = first["process_seconds"]
    figure = Figure(figsize=(10, 5), layout="constrained")
    grid = figure.subplots(2, len(tables), sharex=True, squeeze=False)
    for (table, runs), (useful, lifelike) in zip(tables, grid.T, strict=True):
        for axes, measure in ((useful, "PR-AUC"), (lifelike, "detector, all")):
            for _, run in runs.iterrows():
                name = run["generator"]
                look = {"label": name.strip("`"), "color": f"C{names.index(name)}", "ms": 9}
                axes.plot(run["process_seconds"], run[measure], "o", **look)
            axes.spines[["top", "right"]].set_visible(False)
        useful.axhline(runs["real PR-AUC"].iloc[0], color="grey", ls="--", label="real rows")
        useful.margins(y=0.15)
        useful.set(title=table, xscale="log", xlim=(seconds.min() / 2, seconds.max() * 2))
        lifelike.axhline(0.5, color="grey", ls="--")
        lifelike.xaxis.set_major_formatter("{x:g}")
        lifelike.xaxis.set_minor_formatter("")
        lifelike.set(xlabel="seconds, file to file", ylim=(0.46, 1.04))
    grid[0, 0].set_ylabel("PR-AUC on real rows\n(higher is better)")
    grid[1, 0].set_ylabel("detector AUC\n(lower is better)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as NAME.csv.gz")
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--engines", nargs="+", default=["trees"])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["argn", "sdv-copula"])
    parser.add_argument("--peer-python", type=Path, help="a Python with mostlyai-engine and sdv")
    args = parser.parse_args()
    results = measure(args)
    print_tables(results)
    draw(results, args.work / "quality-time.png")


if __name__ == "__main__":
    main()
