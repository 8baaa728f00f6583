"""Blur what the engine sees. This is obfuscation: it gives no differential-privacy guarantee."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from duosynth.core.seeds import stream
from duosynth.recipe.prepare import PrepareOptions
from duosynth.tables.matrix import Floats, Mask, Matrix

_HEAP_SHARE, _HEAP_HEIGHT = 0.1, 3  # of the rows, and times those of any number between the ends


def add_noise(
    table: Matrix,
    sources: Sequence[str],
    options: PrepareOptions,
    seed: int,
    *,
    spared: Collection[str] = (),
) -> Matrix:
    """Laplace noise on numbers; in a share of the rows, each category is another row's instead.

    `sources` names the column behind each field.
    """
    values, rows = table.values.copy(), len(table)
    for index, (field, source) in enumerate(zip(table.fields, sources, strict=True)):
        cells = values[:, index]
        if source in spared:
            continue
        marks = np.ones(rows, bool) if field.levels else _marks(cells)
        if not marks.all():
            rng = stream(seed, "number", index)
            cells[~marks] = _blurred(cells[~marks], options.noise, field.step, rng)
        # The fields of one column share a stream, so they come from the same other row.
        rng = stream(seed, "category", source)
        swapped, others = rng.random(rows) < options.randomised_share, rng.integers(rows, size=rows)
        swapped &= marks | marks[others]
        cells[swapped] = cells[others][swapped]
    return replace(table, values=values)


def _marks(cells: Floats) -> Mask:
    """Numbers that act as categories: those of a flag, and a heap of 0 or -1 at a column's end."""
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    if len(values) <= 2:
        return np.ones(len(cells), bool)
    least = max(_HEAP_SHARE * counts.sum(), _HEAP_HEIGHT * counts[1:-1].max())
    return np.isin(cells, [values[end] for end in (0, -1) if counts[end] > least])


def _blurred(cells: Floats, scale: float, step: float | None, rng: np.random.Generator) -> Floats:
    """Noise bounces off the bounds: cut off there, it would heap a skewed column on its lowest."""
    noise = rng.laplace(size=len(cells)) * scale * np.nanstd(cells)
    if step is not None:
        noise = (noise / step).round() * step
    moved, low, high = cells + noise, np.nanmin(cells), np.nanmax(cells)
    span = max(high - low, np.finfo(float).tiny)
    bounced = (high - np.abs((moved - low) % (2 * span) - span)).clip(low, high)
    return np.where((moved < low) | (moved > high), bounced, moved)
