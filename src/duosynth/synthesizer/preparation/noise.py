"""Blur what the engine sees. This is obfuscation: it gives no differential-privacy guarantee."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from duosynth.core.errors import listed, notify
from duosynth.core.seeds import stream
from duosynth.recipe.prepare import PrepareOptions
from duosynth.tables.matrix import Floats, Matrix

_HEAP = 0.1  # of the rows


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
        if field.levels is None and len(np.unique(cells[~np.isnan(cells)])) > 2:
            cells[:] = _blurred(cells, options.noise, field.step, stream(seed, "number", index))
        else:
            # The fields of one column share a stream, so they come from the same other row.
            rng = stream(seed, "category", source)
            swapped = rng.random(rows) < options.randomised_share
            cells[swapped] = cells[rng.integers(rows, size=rows)][swapped]
    return replace(table, values=values)


def notify_of_heaps(clean: Matrix, noisy: Matrix, sources: Sequence[str]) -> None:
    """Noise is cut off at the bounds, and most of a skewed column lies within reach of one."""
    lines = zip(clean.fields, sources, clean.values.T, noisy.values.T, strict=True)
    heaped = [
        source
        for field, source, before, after in lines
        if field.levels is None and _share_at_ends(after) > _share_at_ends(before) + _HEAP
    ]
    if heaped:
        notify(
            f"The noise heaps over {_HEAP:.0%} of the rows on the lowest or highest value of "
            f"{listed(list(dict.fromkeys(heaped)))}. To avoid that, lower prepare.noise, or bin "
            "such a column."
        )


def _share_at_ends(cells: Floats) -> float:
    return float(np.isin(cells, [np.fmin.reduce(cells), np.fmax.reduce(cells)]).mean())


def _blurred(cells: Floats, scale: float, step: float | None, rng: np.random.Generator) -> Floats:
    noise = rng.laplace(size=len(cells)) * scale * np.nanstd(cells)
    if step is not None:
        noise = (noise / step).round() * step
    return (cells + noise).clip(np.nanmin(cells), np.nanmax(cells))
