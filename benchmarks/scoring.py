"""Make a synthetic table in a process of its own, and score it with duosynth's evaluation."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness import Split, remembered, timed_process

HERE = Path(__file__).parent


def run_own(
    split: Split, name: str, engine: str = "trees", *flags: str, **settings: Any
) -> dict[str, float]:
    """Write NAME.csv beside the split, once, and give its times."""
    command = [sys.executable, HERE / "own.py", engine, split.train, split.folder / f"{name}.csv"]
    command += ["--target", split.target, "--settings", json.dumps(settings), *flags]
    return remembered(split.folder / f"{name}.run.json", lambda: timed_process(command))


def run_peer(split: Split, name: str, peer: str, python: Path, *flags: str) -> dict[str, float]:
    command = [python, HERE / "peer.py", peer, split.train, split.folder / f"{name}.csv", *flags]
    return remembered(split.folder / f"{name}.run.json", lambda: timed_process(command))


def score(split: Split, name: str) -> dict[str, float]:
    return remembered(split.folder / f"{name}.score.json", lambda: _score(split, name))


def _score(split: Split, name: str) -> dict[str, float]:
    # Imported late: a timed process starts with its parent's memory on its account.
    from duosynth import read_table
    from duosynth.evaluation.attacks.membership import infer_membership
    from duosynth.evaluation.encoding import encode_tables
    from duosynth.evaluation.fidelity import measure_fidelity
    from duosynth.evaluation.privacy import stage_trials
    from duosynth.evaluation.utility import measure_utility
    from duosynth.recipe.model import Recipe

    frames = map(read_table, (split.folder / f"{name}.csv", split.train, split.test))
    tables = encode_tables(*frames, Recipe(target=split.target))
    pairings = ("real-real", "synthetic-real")
    utility = measure_utility(tables, 0, classifiers=["xgboost"], pairings=pairings)
    real, made = (utility.score(pairing) for pairing in pairings)
    figures = {
        "real PR-AUC": real.pr_auc.value,
        "PR-AUC": made.pr_auc.value,
        "real F1": real.f1.value,
        "F1": made.f1.value,
    }
    for found in measure_fidelity(tables, 0).resemblance:
        figures[f"detector, {found.scope}"] = found.detector and found.detector.auc.value
    for trial in stage_trials(tables, 0):
        (found,) = infer_membership(trial).exhibits
        figures[f"membership, {found.scope}"] = max(attack.auc.value for attack in found.attacks)
    return figures


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 3) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |")
