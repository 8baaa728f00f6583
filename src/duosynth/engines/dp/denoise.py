"""Better estimates from noisy counts. This is post-processing, and costs no privacy."""

from collections.abc import Sequence

import numpy as np

from duosynth.engines.dp.vault import Noisy
from duosynth.tables.matrix import Floats

_STANDS_OUT = 2.3
"""Standard deviations beyond which one cell's surprise is believed on its own."""
_RAKINGS = 20
_STIFFNESSES = 4.0 ** np.arange(-3, 8)


def shrink(measured: Noisy, expected: Floats) -> Floats:
    """Counts between the measured and the expected, as far from the latter as the evidence goes.

    Without this a classifier learns the noise in a small class as if it were signal.
    """
    surprise, variance = measured.counts - expected, measured.sigma**2
    real = max(float(surprise @ surprise) - variance * len(surprise), 0.0)
    spread = real * expected / expected.sum()
    together = spread / (spread + variance)
    alone = 1 - _STANDS_OUT**2 * variance / np.maximum(surprise**2, 1e-12)
    return nearest_counts(expected + np.maximum(together, alone) * surprise, expected.sum())


def bend(measured: Noisy, expected: Floats) -> Floats:
    """Expected counts of ordered bins, times a ratio that varies smoothly to fit the measured.

    Stein's unbiased estimate of the error chooses how smoothly.
    """
    scaled, observed = expected / measured.sigma, measured.counts / measured.sigma
    differences = np.diff(np.eye(len(expected)), axis=0)
    fits = []
    for stiffness in _STIFFNESSES:
        inverse = np.linalg.inv(np.diag(scaled**2 + 1e-9) + stiffness * differences.T @ differences)
        ratio = inverse @ (scaled * observed)
        risk = ((observed - scaled * ratio) ** 2).sum() + 2.5 * inverse.diagonal() @ scaled**2
        fits.append((risk, ratio))
    ratio = min(fits, key=lambda fit: fit[0])[1].clip(min=0.01)
    return expected * ratio * expected.sum() / (expected @ ratio)


def nearest_counts(counts: Floats, total: float) -> Floats:
    """Counts that are not negative and sum to `total`. An excess is taken evenly from all cells."""
    positive = counts.clip(min=0)
    if positive.sum() <= total:
        positive += 1e-9
        return positive * total / positive.sum()
    falling = np.sort(positive)[::-1]
    level = ((falling.cumsum() - total) / np.arange(1, len(falling) + 1)).max()
    return (positive - level).clip(min=0)


def rake(table: Floats, margins: Sequence[Floats]) -> Floats:
    """The flat table, rescaled along each axis in turn until it has these margins."""
    cells = table.reshape([len(margin) for margin in margins]) + 0.01
    for _ in range(_RAKINGS):
        for axis, margin in enumerate(margins):
            lined_up = np.moveaxis(cells, axis, -1)
            lined_up *= (margin + 0.01) / margin_of(cells, axis)
    return cells.ravel()


def margin_of(cells: Floats, axis: int) -> Floats:
    return cells.sum(axis=tuple(other for other in range(cells.ndim) if other != axis))


def combine(first: Noisy, second: Noisy) -> Noisy:
    """Two measurements of the same counts as one."""
    weights = np.array([first.sigma, second.sigma]) ** -2.0
    counts = np.average([first.counts, second.counts], axis=0, weights=weights)
    return Noisy(counts, float(weights.sum() ** -0.5))
