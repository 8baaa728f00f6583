"""Training sets that blend real and synthetic rows."""

import numpy as np
import pandas as pd

from duosynth.core.seeds import stream
from duosynth.tables.classes import Classes

REAL_SHARES = (0.01, 0.03, 0.1, 0.3, 1.0)
"""Of the real training rows, in the mixing experiment."""
_RARE_SHARES = (0.02, 0.05, 0.1, 0.25, 0.5)
_LEAST_RISE = 1.2


def real_part(real: pd.DataFrame, classes: Classes, share: float, seed: int) -> pd.DataFrame:
    """That share of each class, rounded up. A larger part holds every row of a smaller one."""
    shuffled = real.iloc[stream(seed, "mixing").permutation(len(real))]
    by_class = shuffled.groupby(classes.encode(shuffled))
    wanted = np.ceil(share * by_class[classes.target].transform("size"))
    return shuffled[by_class.cumcount() < wanted].sort_index()


def rare_rows(frame: pd.DataFrame, classes: Classes) -> pd.DataFrame:
    return frame[classes.is_rare(frame)]


def rare_shares(real: pd.DataFrame, classes: Classes) -> list[float]:
    """The shares worth rebalancing to: those well above the table's own."""
    natural = len(rare_rows(real, classes)) / len(real)
    return [share for share in _RARE_SHARES if share >= _LEAST_RISE * natural]


def rows_to_add(frame: pd.DataFrame, classes: Classes, share: float) -> int:
    """How many more rare rows bring the rare class to that share."""
    rare = len(rare_rows(frame, classes))
    return max(round((len(frame) - rare) * share / (1 - share)) - rare, 0)


def repeated_rare_rows(
    real: pd.DataFrame, classes: Classes, share: float, seed: int
) -> pd.DataFrame:
    """Plain oversampling: real rare rows, drawn with replacement."""
    rare = rare_rows(real, classes)
    draws = stream(seed, "oversampling").integers(len(rare), size=rows_to_add(real, classes, share))
    return rare.iloc[draws]
