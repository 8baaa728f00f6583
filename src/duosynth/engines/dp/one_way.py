"""Each field on its own, within one class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from duosynth.engines.dp.axes import Axis, tail_groups
from duosynth.engines.dp.denoise import bend, shrink
from duosynth.engines.dp.noise import sigma_for
from duosynth.engines.dp.vault import CodedVault, Noisy
from duosynth.tables.matrix import Codes, Floats

PURPOSE = "single columns"


@dataclass(frozen=True)
class OneWays:
    rows: float
    """The class's size, as all the noisy counts together estimate it."""
    shares: list[Floats]
    """For each field, the share of the class in each cell."""
    noise: list[float]
    """For each field, the standard deviation of the noise summed over its cells."""

    def grouped(self, field: int, groups: Codes) -> Noisy:
        counts = np.bincount(groups, self.shares[field] * self.rows).astype(float)
        return Noisy(counts, self.noise[field] / np.sqrt(len(counts)))


def measure_one_ways(
    vault: CodedVault, axes: Sequence[Axis], label: int, size: Noisy, rho: float
) -> OneWays:
    """Spend `rho` on one class, in bins as fine as its size can bear."""
    sigma, about = sigma_for(rho / len(axes)), max(float(size.counts[0]), 1.0)
    bearable = max(3, int(about / (2 * sigma)))
    groups = {field: tail_groups(axis, bearable) for field, axis in enumerate(axes)}
    # This split of the budget gives the least χ² error. It favours fields with many light cells,
    # where noise would otherwise blur the odds between the classes.
    expected = (np.bincount(groups[f], axis.shares) * about for f, axis in enumerate(axes))
    weights = np.sqrt([(1 / (counts + sigma)).sum() for counts in expected])
    measured = [
        vault.marginal(PURPOSE, label, (field,), groups, rho * weight / weights.sum())
        for field, weight in enumerate(weights)
    ]
    noise = [float(m.sigma * np.sqrt(len(m.counts))) for m in measured]
    totals = [size.counts[0], *(m.counts.sum() for m in measured)]
    rows = max(1.0, float(np.average(totals, weights=np.array([size.sigma, *noise]) ** -2.0)))
    shares = [_cell_shares(axes[f], groups[f], m, rows) for f, m in enumerate(measured)]
    return OneWays(rows, shares, noise)


def _cell_shares(axis: Axis, groups: Codes, measured: Noisy, rows: float) -> Floats:
    """Within a group, the class is taken to be spread as all rows are."""
    pooled = np.bincount(groups, axis.shares).astype(float)
    expected = pooled * rows
    if (line := len(set(groups[: axis.ordered]))) > 2:
        expected[:line] = bend(Noisy(measured.counts[:line], measured.sigma), expected[:line])
    return (shrink(measured, expected) / rows / pooled)[groups] * axis.shares
