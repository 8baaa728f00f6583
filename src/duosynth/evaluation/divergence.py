"""The Duo-GAN thesis's Divergence score, and its repair for continuous columns."""

import numpy as np
import pandas as pd

from duosynth.core.seeds import stream
from duosynth.evaluation.features import Array, Rows, Tables, some
from duosynth.evaluation.intervals import mean_estimate
from duosynth.evaluation.neighbours import MOST_COLUMNS, SPREAD, Space, nearest_points
from duosynth.evaluation.results import Divergence, Estimate, Scope

ROWS = 5000
TOLERANCE = 0.1
"""In the repair, numbers within this many standard deviations count as equal."""


def measure_divergence(tables: Tables, seed: int) -> tuple[Divergence, ...]:
    """For all rows and then for the rare class, where there are synthetic ones."""
    rng = stream(seed, "divergence")
    space = Space.fit(tables, some(tables.columns, MOST_COLUMNS, rng), rng)
    scopes = [scope for scope in tables.scopes if len(tables.within(scope).synthetic)]
    return tuple(_within(scope, tables.within(scope), space, seed) for scope in scopes)


def _within(scope: Scope, tables: Tables, space: Space, seed: int) -> Divergence:
    # One stream for all three, so that the training table set against itself reads 0.
    parts = [
        rows.sample(ROWS, stream(seed, "divergence", scope))
        for rows in (tables.train, tables.synthetic, tables.holdout)
    ]
    exact, exact_holdout = _fewest_differences(_as_codes(parts, space.positions), 0.5)
    tolerant, tolerant_holdout = _fewest_differences(
        [space.points(rows) for rows in parts], TOLERANCE / SPREAD
    )
    return Divergence(
        scope=scope,
        columns=len(space.positions),
        exact=exact,
        exact_holdout=exact_holdout,
        tolerant=tolerant,
        tolerant_holdout=tolerant_holdout,
    )


def _as_codes(parts: list[Rows], positions: tuple[int, ...]) -> list[Array]:
    """Equal values as equal small integers, since single precision would merge close ones."""
    codes = np.empty((len(positions), sum(map(len, parts))), np.float32)
    for place, position in enumerate(positions):
        codes[place] = pd.factorize(np.concatenate([rows.column(position) for rows in parts]))[0]
    return np.split(codes, np.cumsum([len(rows) for rows in parts[:-1]]), axis=1)


def _fewest_differences(points: list[Array], tolerance: float) -> list[Estimate | None]:
    train, *others = points
    counts = [nearest_points(other, train, 1, tolerance)[:, 0] for other in others]
    return [mean_estimate(found.astype(np.float64)) if len(found) else None for found in counts]
