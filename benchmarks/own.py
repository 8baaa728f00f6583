"""Fit duosynth on a file and write its sample: the twin of peer.py, to be timed as a process."""

import argparse
import json
import time
from pathlib import Path

from duosynth import Synthesizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    parser.add_argument("train", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--single", action="store_true")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--settings", type=json.loads, default={})
    args = parser.parse_args()

    options = {"single": args.single, "settings": args.settings, "seed": args.seed}
    model = Synthesizer(args.engine, target=args.target, **options)
    started = time.perf_counter()
    model.fit(args.train)
    fitted = time.perf_counter()
    model.sample_to(args.out, args.rows, force=True)
    sampled = time.perf_counter()
    print(json.dumps({"fit_seconds": fitted - started, "sample_seconds": sampled - fitted}))


if __name__ == "__main__":
    main()
