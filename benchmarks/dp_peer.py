"""Fit smartnoise-synth's MST on a CSV and write its sample. Runs in an environment of its own.

As its documentation shows, MST finds the bounds of numbers with a part of ε. It reads the category
lists and the row count straight from the rows, which its guarantee does not cover.
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd
from snsynth import Synthesizer

BOUNDS_SHARE = 0.2
MOST_ORDINAL_VALUES = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epsilon", type=float, required=True)
    parser.add_argument("--delta", type=float, required=True)
    args = parser.parse_args()

    train = pd.read_csv(args.train)
    numbers = train.select_dtypes("number")
    continuous = [name for name in numbers if train[name].nunique() > MOST_ORDINAL_VALUES]
    started = time.perf_counter()
    model = Synthesizer.create("mst", epsilon=args.epsilon, delta=args.delta)
    model.fit(
        train,
        categorical_columns=[name for name in train if name not in continuous],
        continuous_columns=continuous,
        preprocessor_eps=BOUNDS_SHARE * args.epsilon,
    )
    fitted = time.perf_counter()
    model.sample(len(train)).to_csv(args.out, index=False)
    print(json.dumps({"fit_seconds": fitted - started}))


if __name__ == "__main__":
    main()
