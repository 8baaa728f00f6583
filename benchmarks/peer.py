"""Fit one peer on a CSV and write its sample. Runs in the peers' environment, not duosynth's."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

Sampler = Callable[[int], pd.DataFrame]


def fit_argn(train: pd.DataFrame, epochs: int | None, workspace: str) -> Sampler:
    from mostlyai.engine import TabularARGN

    limit = {} if epochs is None else {"max_epochs": epochs}
    model = TabularARGN(workspace_dir=workspace, verbose=0, **limit)
    model.fit(train)
    return lambda rows: model.sample(n_samples=rows)


def fit_sdv_ctgan(train: pd.DataFrame, epochs: int | None, workspace: str) -> Sampler:
    from sdv.metadata import Metadata
    from sdv.single_table import CTGANSynthesizer

    limit = {} if epochs is None else {"epochs": epochs}
    model = CTGANSynthesizer(Metadata.detect_from_dataframe(train, infer_keys=None), **limit)
    model.fit(train)
    return model.sample


def fit_sdv_copula(train: pd.DataFrame, epochs: int | None, workspace: str) -> Sampler:
    from sdv.metadata import Metadata
    from sdv.single_table import GaussianCopulaSynthesizer

    model = GaussianCopulaSynthesizer(Metadata.detect_from_dataframe(train, infer_keys=None))
    model.fit(train)
    return model.sample


PEERS = {"argn": fit_argn, "sdv-ctgan": fit_sdv_ctgan, "sdv-copula": fit_sdv_copula}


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
    rows.to_csv(args.out, index=False)
    print(json.dumps({"fit_seconds": fitted - started, "sample_seconds": sampled - fitted}))


if __name__ == "__main__":
    main()
