"""Seconds for an epoch of each GAN with --single, and of SDV's CTGAN on the same rows.

python benchmarks/gan_speed.py DATA_FOLDER [--peer PYTHON] [--device cuda] [--rows 20000]

Each is fitted twice, and the difference leaves out imports and encoding. On a CPU, SDV gets as
many threads as OMP_NUM_THREADS allows; one fit of duosynth's always uses one.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import TARGETS, timed_process
from scoring import print_table

from duosynth import Synthesizer

_EXTRA_EPOCHS = {
    "cpu": {"ctgan": 10, "tgan": 1, "wtgan": 1},
    "cuda": {"ctgan": 100, "tgan": 10, "wtgan": 10},
}


def own_seconds(engine: str, device: str, rows: pd.DataFrame, target: str, epochs: int) -> float:
    settings = {"epochs": epochs, "min_steps": 1, "validation_share": 0, "device": device}
    model = Synthesizer(engine, target=target, single=True, settings=settings, seed=0)
    started = time.perf_counter()
    model.fit(rows)
    return time.perf_counter() - started


def peer_seconds(python: Path, rows: pd.DataFrame, epochs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        train, out = Path(folder, "train.csv"), Path(folder, "out.csv")
        rows.to_csv(train, index=False)
        peer = Path(__file__).with_name("peer.py")
        command = [python, peer, "sdv-ctgan", train, out, "--epochs", str(epochs)]
        return timed_process(command)["fit_seconds"]


def time_epoch(fit: Callable[[int], float], extra_epochs: int) -> tuple[float, float]:
    """Seconds for an epoch, and for a fit of one."""
    short = fit(1)
    return (fit(1 + extra_epochs) - short) / extra_epochs, short


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as NAME.csv.gz")
    parser.add_argument("--peer", type=Path, help="a Python that has sdv installed")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--table", choices=TARGETS, default="adult")
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--engines", nargs="+", choices=_EXTRA_EPOCHS["cpu"])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if args.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

    rows = pd.read_csv(args.data / f"{args.table}.csv.gz").sample(args.rows, random_state=0)
    fits = {"SDV CTGAN": (partial(peer_seconds, args.peer, rows), 10)} if args.peer else {}
    for engine in args.engines or _EXTRA_EPOCHS[args.device]:
        own_seconds(engine, args.device, rows.head(500), TARGETS[args.table], 1)  # loads libraries
        fit = partial(own_seconds, engine, args.device, rows, TARGETS[args.table])
        fits[f"`{engine} --single`"] = fit, _EXTRA_EPOCHS[args.device][engine]
    # In turns, so that a machine whose speed drifts favours none.
    rounds = [[time_epoch(*fit) for fit in fits.values()] for _ in range(args.rounds)]
    epochs, shorts = np.transpose(rounds)
    figures = np.median(epochs, 1), epochs.min(1), epochs.max(1), np.median(shorts, 1)
    header = ["engine", "median seconds an epoch", "least", "most", "seconds for a one-epoch fit"]
    print_table(header, zip(fits, *figures, strict=True))


if __name__ == "__main__":
    main()
