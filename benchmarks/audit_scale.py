"""Time and peak memory of the whole audit on simulated transactions, tables included.

    python benchmarks/audit_scale.py --rows 1000000

The real rows are split 70/30, and the synthetic table has as many rows as the real one.
"""

import argparse
import json
import sys
import time
from pathlib import Path

from harness import remembered, timed_process

from duosynth.evaluation.audit import audit
from duosynth.recipe.model import load_recipe
from duosynth.tables.simulate import simulate_transactions


def audit_once(rows: int) -> dict:
    real = simulate_transactions(rows, seed=0).sample(frac=1, random_state=0)
    synthetic, cut = simulate_transactions(rows, seed=1), round(0.7 * rows)
    synthetic["transaction_id"] += 10 * rows
    started = time.perf_counter()
    found = audit(synthetic, real[:cut], real[cut:], load_recipe(target="is_fraud"), seed=0)
    return {"audit_seconds": time.perf_counter() - started, "verdict": found.privacy.verdict}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--work", type=Path, default=Path("bench-work"))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(audit_once(options.rows)))
        return
    command = [sys.executable, __file__, "--child", "--rows", str(options.rows)]
    saved = options.work / "audit-scale" / f"{options.rows}.json"
    print(json.dumps(remembered(saved, lambda: timed_process(command))))


if __name__ == "__main__":
    main()
