"""Time each task of a `trees` fit, and work out how the fit's time should fall with workers.

python benchmarks/task_sizes.py DATA_FOLDER [--tables NAME ...]
"""

import argparse
import heapq
import os
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

from harness import TARGETS
from scoring import print_table

from duosynth import Synthesizer, read_table
from duosynth.core.executor import Workers, running_on

WORKERS = (1, 2, 4, 8, 16, 32)


class Stopwatch(Executor):
    """Stands where a cluster would. It runs each task at once, and notes its CPU time."""

    def __init__(self) -> None:
        self.stages: defaultdict[int, list[float]] = defaultdict(list)
        self._stage = 0

    def share(self, function: Any) -> Any:
        self._stage += 1
        return function

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        done, started = Future(), time.process_time()
        done.set_result(function(*arguments))
        self.stages[self._stage].append(time.process_time() - started)
        return done


def finish_time(tasks: list[float], workers: int) -> float:
    """Each task goes, in order, to the worker that is free first."""
    free_at = [0.0] * workers
    for task in tasks:
        heapq.heapreplace(free_at, free_at[0] + task)
    return max(free_at)


def measure(data: Path, table: str) -> list[Any]:
    rows, watch = read_table(data / f"{table}.csv.gz"), Stopwatch()
    Synthesizer(target=TARGETS[table], seed=0).fit(rows.sample(3_000, random_state=0))  # warms up
    started = time.process_time()
    with running_on(Workers(watch, 1, watch.share)):
        Synthesizer(target=TARGETS[table], seed=0).fit(rows)
    tasks = [task for stage in watch.stages.values() for task in stage]
    local = time.process_time() - started - sum(tasks)
    totals = (local + sum(finish_time(s, n) for s in watch.stages.values()) for n in WORKERS)
    return [table, len(tasks), *(f"{seconds:.1f}" for seconds in (max(tasks), local, *totals))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of the public tables, as NAME.csv.gz")
    parser.add_argument("--tables", nargs="+", choices=TARGETS, default=["adult", "creditcard"])
    args = parser.parse_args()
    os.environ["DUOSYNTH_THREADS"] = "1"
    header = ["table", "tasks", "longest", "on the client", *(f"{n} workers" for n in WORKERS)]
    print_table(header, [measure(args.data, table) for table in args.tables])


if __name__ == "__main__":
    main()
