"""An audit's curves and heat maps. Bar charts are in `bars`."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from duosynth.evaluation import results
from duosynth.report import selection, wording
from duosynth.report.figures import (
    REAL,
    SERIES,
    SYNTHETIC,
    heat_maps,
    legend,
    new_figure,
    shorten,
    title,
)
from duosynth.report.svg import embed

_PAIRING_LINES = {
    "real-real": (REAL, "solid", 3.0),
    "synthetic-real": (SYNTHETIC, "solid", 1.8),
    "synthetic-synthetic": (SERIES[1], "dashed", 1.0),
    "real-synthetic": (SERIES[2], "dotted", 1.2),
}
_RATES = {0.001: "0.1%", 0.01: "1%", 0.1: "10%", 1.0: "100%"}


def attack_curves(membership: results.Membership) -> Markup:
    """On log axes, since an attacker who is sure of a few people does the most harm."""
    figure, axes = _panel(3.0)
    # No rate under one held-out row can be measured.
    least = float(np.clip(1 / membership.outsiders, min(_RATES), 0.25))
    axes.plot([least, 1], [least, 1], color=REAL, linewidth=3, label="guessing")
    by_name = sorted(membership.attacks, key=lambda attack: attack.name)
    for attack, colour in zip(by_name, cycle(SERIES)):
        x, y = np.maximum(attack.roc.x, least / 2), np.maximum(attack.roc.y, least / 2)
        axes.plot(x, y, color=colour, linewidth=1.3, label=shorten(attack.name, 34))
    axes.set(xscale="log", yscale="log")
    axes.set(xlabel="Held-out rows wrongly accused", ylabel="Training rows found")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(list(_RATES), list(_RATES.values()))
        axis.set_minor_locator(NullLocator())
    axes.set(xlim=(least, 1), ylim=(least, 1))
    heading = wording.SCOPES[membership.scope]
    title(axes, heading)
    legend(axes, "lower right")
    return embed(figure, f"Membership attack curves. {heading}")


def closeness(found: results.Closeness) -> Markup:
    figure, axes = _panel(2.5)
    axes.plot(found.holdout.x, found.holdout.y, color=REAL, linewidth=3, label="held-out rows")
    axes.plot(found.synthetic.x, found.synthetic.y, color=SYNTHETIC, label="synthetic rows")
    axes.set(xlabel="Distance to the nearest training row", ylabel="Rows this close")
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    heading = wording.SCOPES[found.scope]
    title(axes, heading)
    legend(axes)
    return embed(figure, f"Distance to the nearest training row. {heading}")


def precision_recall(scores: Sequence[results.Score]) -> Markup:
    """One classifier's curves, one for each pairing."""
    figure, axes = _panel(3.0)
    for score in scores:
        colour, style, width = _PAIRING_LINES[score.pairing]
        curve, name = score.precision_recall, wording.PAIRINGS[score.pairing]
        axes.plot(curve.x, curve.y, color=colour, linestyle=style, linewidth=width, label=name)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    heading = wording.CLASSIFIERS[scores[0].classifier]
    title(axes, heading)
    legend(axes)
    return embed(figure, f"Precision-recall curves of {heading}")


def correlations(found: results.Correlations) -> Markup:
    chosen = selection.correlated_columns(found)
    real, synthetic = (
        np.array(grid, dtype=float)[np.ix_(chosen, chosen)]
        for grid in (found.real, found.synthetic)
    )
    matrices = {"Real": real, "Synthetic": synthetic, "Difference": synthetic - real}
    names = [found.columns[at] for at in chosen]
    return heat_maps(names, {name: cells.tolist() for name, cells in matrices.items()})


def losses(history: Sequence[Mapping[str, float]], kept_epoch: int, heading: str) -> Markup:
    figure, (axes,) = new_figure(height=2.5)
    epochs = range(1, len(history) + 1)
    for player, colour in (("generator", SYNTHETIC), ("critic", SERIES[1])):
        axes.plot(epochs, [epoch[f"{player}_loss"] for epoch in history], c=colour, label=player)
    axes.axvline(kept_epoch, color=REAL, linestyle="dashed", linewidth=1, label="epoch kept")
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    title(axes, shorten(heading, 40))
    legend(axes)
    return embed(figure, f"Training losses. {heading}")


def _panel(height: float) -> tuple[Figure, Axes]:
    """For axes of shares, whose labels always fit fixed margins. Fitting margins is slow."""
    figure, (axes,) = new_figure(height=height)
    figure.set_layout_engine("none")
    axes.set_position((0.135, 0.5 / height, 0.825, 1 - 0.75 / height))
    return figure, axes
