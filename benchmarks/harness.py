"""What benchmarks share: the public tables, their splits, timed processes and saved results."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.model_selection import train_test_split

TARGETS = {
    "adult": "income",
    "bank": "y",
    "default": "default_payment_next_month",
    "creditcard": "Class",
    "baf-sample": "fraud_bool",
    "ecommerce": "class",
    "card-transactions": "TX_FRAUD",
}
_SMALL_TARGETS = {"uci/thyroid": "Class"}  # in files that are not compressed


@dataclass(frozen=True)
class Split:
    """A stratified 70/30 split on disk. Generators see `train` only."""

    folder: Path
    target: str

    @property
    def train(self) -> Path:
        return self.folder / "train.csv"

    @property
    def test(self) -> Path:
        return self.folder / "test.csv"


def make_split(data: Path, table: str, seed: int, work: Path) -> Split:
    split = Split(work / table / f"seed{seed}", (TARGETS | _SMALL_TARGETS)[table])
    if not split.test.exists():
        name = f"{table}.csv" if table in _SMALL_TARGETS else f"{table}.csv.gz"
        # Cells stay text, so that both parts are spelled exactly as the source is.
        rows = pd.read_csv(data / name, dtype=str, keep_default_na=False)
        train, test = train_test_split(
            rows, test_size=0.3, stratify=rows[split.target], random_state=seed
        )
        split.folder.mkdir(parents=True, exist_ok=True)
        train.to_csv(split.train, index=False)
        write_whole(split.test, test.to_csv(index=False))
    return split


def write_whole(path: Path, text: str) -> None:
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def remembered(path: Path, compute: Callable[[], Any]) -> Any:
    """The JSON result saved at `path`, computed first if absent. So benchmarks resume."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, json.dumps(compute(), indent=1))
    return json.loads(path.read_text(encoding="utf-8"))


def timed_process(command: Sequence[str | Path]) -> dict[str, Any]:
    """Wall time and peak memory of a command, merged with the JSON object it may print last."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        last_line = process.stdout.read().strip().rpartition("\n")[2]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    measured = {
        "process_seconds": time.perf_counter() - started,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
    }
    return measured | (json.loads(last_line) if last_line.startswith("{") else {})
