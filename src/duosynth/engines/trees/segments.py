"""A hidden first column that says which broad kind of row this is.

Along many continuous columns, small errors pile up until a row belongs to no real kind. Drawing
the kind first, and showing it to every column, holds the row together.
"""

import numpy as np
from scipy.special import ndtr

from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.tables.matrix import Codes

_LEAST_SEGMENTS, _MOST_SEGMENTS = 8, 200
_SEGMENT_PEOPLE = 120
_LEAST_COLUMNS = 6
_MOST_COLUMNS = 64
_SMOOTH_CELLS = 30
_FIT_ROWS = 30_000
_SETTLED = 5e-4  # the least fall in the mean distance to a centre that is worth another step


def find_segments(
    codes: Bytes, cells: list[Cells], own: int, people: int, seed: int
) -> Codes | None:
    """Each row's k-means cluster over the ranks of the continuous columns, if there are enough.

    The first `own` rows place the clusters.
    """
    smooth = [i for i, c in enumerate(cells) if np.sum(c.low < c.high) >= _SMOOTH_CELLS]
    if not _LEAST_COLUMNS <= len(smooth) <= _MOST_COLUMNS:
        return None
    ranks = [np.append(ndtr(cells[i].score), -0.5).astype(np.float32)[codes[i]] for i in smooth]
    points = np.column_stack(ranks)
    placing = points[: own : -(-own // _FIT_ROWS)]
    # Rows at one point, as when a block is missing, count once: no cluster can part them.
    distinct = np.unique(placing, axis=0)
    count = min(_MOST_SEGMENTS, people * len(distinct) // len(placing) // _SEGMENT_PEOPLE)
    if count < _LEAST_SEGMENTS:
        return None
    from scipy.cluster.vq import kmeans, vq

    means, _ = kmeans(distinct, count, iter=1, thresh=_SETTLED, rng=seed)
    return vq(points, means)[0].astype(np.int64)
