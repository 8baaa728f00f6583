"""Fit smartnoise-synth's MST on a CSV and write its sample. Runs in an environment of its own.

As its documentation shows, MST finds the bounds of numbers with a part of ε. It reads the category
lists and the row count straight from the rows, which its guarantee does not cover.
"""

import argparse
from functools import partialmethod
from pathlib import Path

import pandas as pd
from mbi import MarkovRandomField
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
    model = Synthesizer.create("mst", epsilon=args.epsilon, delta=args.delta)
    model.fit(
        train,
        categorical_columns=[name for name in train if name not in continuous],
        continuous_columns=continuous,
        preprocessor_eps=BOUNDS_SHARE * args.epsilon,
    )
    # mbi 1.1's default sampler rounds every column in one row order, which ties together columns
    # that the model keeps apart. Independent draws show MST's model fairly.
    sampler = partialmethod(MarkovRandomField.synthetic_data, method="sample")
    MarkovRandomField.synthetic_data = sampler
    model.sample(len(train)).to_csv(args.out, index=False)


if __name__ == "__main__":
    main()
