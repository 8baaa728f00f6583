"""Runs in anonymeter's own environment: prints its four risks for the tables in a folder."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator, SinglingOutEvaluator

ATTACKS = 500
NEIGHBOURS = 7
"""What the audit uses for a synthetic table of this size."""


def main() -> None:
    np.random.seed(0)  # noqa: NPY002 (anonymeter draws its targets from the global generator)
    files = {"ori": "train", "syn": "synthetic", "control": "holdout"}
    tables = {role: pd.read_csv(Path(sys.argv[1], f"{name}.csv")) for role, name in files.items()}
    columns, common = list(tables["ori"].columns), tables | {"n_attacks": ATTACKS}
    singling_out = [
        SinglingOutEvaluator(**common, n_cols=4, seed=0).evaluate(mode=mode).risk().value
        for mode in ("univariate", "multivariate")
    ]
    halves = columns[::2], columns[1::2]
    linking = LinkabilityEvaluator(**common, aux_cols=halves, n_neighbors=NEIGHBOURS)
    guesses = [
        InferenceEvaluator(**common, aux_cols=[c for c in columns if c != secret], secret=secret)
        .evaluate(n_jobs=1)
        .results()
        for secret in columns
    ]
    attack, control = np.mean([(g.attack_rate.value, g.control_rate.value) for g in guesses], 0)
    inference = max(0, (attack - control) / (1 - control))
    print(json.dumps([*singling_out, linking.evaluate(n_jobs=1).risk().value, inference]))


if __name__ == "__main__":
    main()
