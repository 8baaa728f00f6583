"""Fit one peer on a CSV and write its sample. Runs in the peers' environment, not duosynth's."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

Sampler = Callable[[int], pd.DataFrame]


def fit_argn(train: pd.DataFrame, epochs: int | None, workspace: str) -> Sampler:
    from mostlyai.engine import TabularARGN

    limit = {} if epochs is None else {"max_epochs": epochs}
    model = TabularARGN(workspace_dir=workspace, verbose=0, **limit)
    model.fit(train)
    return lambda rows: model.sample(n_samples=rows)


def argn_epochs(workspace: Path) -> dict[str, float]:
    log = pd.read_csv(next(workspace.rglob("progress-messages.csv"))).dropna(subset="val_loss")
    return {"epochs": len(log), "epoch_seconds": float(log["total_time"].diff().median())}


def fit_sdv(kind: str, train: pd.DataFrame, epochs: int | None, workspace: str) -> Sampler:
    from sdv import single_table
    from sdv.metadata import Metadata

    tables, limit = {"table": train}, {} if epochs is None else {"epochs": epochs}
    metadata = Metadata.detect_from_dataframes(tables, infer_keys=None)
    model = getattr(single_table, kind)(metadata, **limit)
    model.fit(tables)
    return lambda rows: model.sample(rows)["table"]


PEERS = {
    "argn": fit_argn,
    "sdv-ctgan": partial(fit_sdv, "CTGANSynthesizer"),
    "sdv-copula": partial(fit_sdv, "GaussianCopulaSynthesizer"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("train", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int, help="cap on epochs; default: the peer's own")
    args = parser.parse_args()

    train = pd.read_csv(args.train)
    with tempfile.TemporaryDirectory() as workspace:
        started = time.perf_counter()
        sample = PEERS[args.peer](train, args.epochs, workspace)
        fitted = time.perf_counter()
        rows = sample(len(train))
        sampled = time.perf_counter()
        epochs = argn_epochs(Path(workspace)) if args.peer == "argn" else {}
    rows.to_csv(args.out, index=False)
    times = {"fit_seconds": fitted - started, "sample_seconds": sampled - fitted}
    print(json.dumps(times | epochs))


if __name__ == "__main__":
    main()
