"""Which column comes when, and which earlier ones it sees."""

import numpy as np

from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.tables.matrix import Floats, Mask

MAX_PARENTS = 32
SCANT_ROWS = 2_000
_SMOOTH_VALUES = 200
_SCREEN_ROWS = 4_000


def choose_order(values: Floats, members: int, details: list[int]) -> list[int]:
    """By distinct values, counted up to the point where a column is simply continuous.

    The later of two columns learns their relation. One with few values has few forks, each with
    many rows, so it learns more surely and goes late. In a class of few `members` it goes early,
    where its shares do not rest on weak models of the other columns.

    A person's `details` go before the rest, whose relations to them every row can then teach.
    """
    most = min(_SMOOTH_VALUES, len(values) // 4 + 2)
    distinct = np.array([min(len(np.unique(column)), most) for column in values.T])
    order = np.argsort(distinct if members < SCANT_ROWS else -distinct, kind="stable").tolist()
    return sorted(order, key=lambda column: column not in details)


def choose_parents(
    order: list[int], codes: Bytes, cells: list[Cells], unordered: Mask, rng: np.random.Generator
) -> list[list[int]]:
    """For each place in `order`: every earlier column or, in a wide table, the most related."""
    if len(order) <= MAX_PARENTS + 1:
        return [order[:place] for place in range(len(order))]
    related = _relatedness(codes[:, :: -(-codes.shape[1] // _SCREEN_ROWS)], cells, unordered, rng)
    chosen = []
    for place, column in enumerate(order):
        best = np.argsort(-related[column, order[:place]], kind="stable")[:MAX_PARENTS]
        chosen.append([order[earlier] for earlier in np.sort(best)])
    return chosen


def _relatedness(
    codes: Bytes, cells: list[Cells], unordered: Mask, rng: np.random.Generator
) -> Floats:
    """Summed squared correlations between three views of each column, so not only slopes count."""
    views = []
    for line, column, is_unordered in zip(codes, cells, unordered, strict=True):
        score = np.append(column.score, 0)
        missing = np.arange(len(score)) == column.missing
        terms = rng.normal(size=(3, 256)) if is_unordered else np.array([score, score**2, missing])
        views.append(terms[:, line].astype(np.float32))
    stacked = np.vstack(views)
    stacked -= stacked.mean(axis=1, keepdims=True)
    stacked /= np.linalg.norm(stacked, axis=1, keepdims=True) + 1e-3
    squares = (stacked @ stacked.T) ** 2
    return squares.reshape(len(cells), 3, len(cells), 3).sum(axis=(1, 3))
