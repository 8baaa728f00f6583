"""How values lie within a cell. Drawn evenly, they would miss a tail's fall or a price's pull.

A cell's shape is the knots that cut it into equally likely pieces, its two edges among them.
"""

import numpy as np

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT

PIECES = 8


def even_shapes(low: Floats, high: Floats) -> Floats:
    shares = np.linspace(0, 1, PIECES + 1)
    return (np.outer(1 - shares, low) + np.outer(shares, high)).clip(low, high).T.copy()


def learn_shapes(values: Floats, people: Floats, cells: Codes, low: Floats, high: Floats) -> Floats:
    """Halve each cell for as long as every part holds many people. `values` ascend.

    As an edge is, a knot is an average of neighbouring rows.
    """
    shapes = even_shapes(low, high)
    held, passed = np.bincount(cells, people, len(low))[: len(low)], people.cumsum()
    before, span = held.cumsum() - held, PIECES
    while (half := span // 2) >= 1:
        knots = shapes[:, :-1:span] / 2 + shapes[:, span::span] / 2
        full = (low < high) & (held * half / PIECES >= FREQUENT)
        ranks = before[full, None] + held[full, None] * np.arange(half, PIECES, span) / PIECES
        rows = np.searchsorted(passed, ranks)[..., None] + np.arange(CROWD) - CROWD // 2
        knots[full] = (values[rows] / CROWD).sum(axis=2)
        shapes[:, half::span], span = knots.clip(low[:, None], high[:, None]), half
    return shapes


def draw_within(shapes: Floats, cells: Codes, rng: np.random.Generator) -> Floats:
    place = rng.random(len(cells)) * PIECES
    piece = place.astype(np.intp)
    knot, share = cells * (PIECES + 1) + piece, place - piece
    return shapes.take(knot) * (1 - share) + shapes.take(knot + 1) * share
