"""An audit's results as charts, one function for each."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from duosynth.evaluation import results
from duosynth.report import selection, wording
from duosynth.report.figures import (
    REAL,
    RULE,
    SERIES,
    SYNTHETIC,
    heat_maps,
    legend,
    new_figure,
    shorten,
    title,
)
from duosynth.report.svg import embed

Shares = Sequence[float | None] | None

_PAIRING_LINES = {
    "real-real": (REAL, "solid", 3.0),
    "synthetic-real": (SYNTHETIC, "solid", 1.8),
    "synthetic-synthetic": (SERIES[1], "dashed", 1.0),
    "real-synthetic": (SERIES[2], "dotted", 1.2),
}
_RATES = {0.001: "0.1%", 0.01: "1%", 0.1: "10%", 1.0: "100%"}
_BAR_HEIGHT = 0.36


def attack_curves(membership: results.Membership) -> Markup:
    """On log axes, since an attacker who is sure of a few people does the most harm."""
    figure, (axes,) = new_figure()
    least = min(_RATES)
    axes.plot([least, 1], [least, 1], color=REAL, linewidth=3, label="guessing")
    for attack, colour in zip(membership.attacks, SERIES, strict=False):
        x, y = np.maximum(attack.roc.x, least / 2), np.maximum(attack.roc.y, least / 2)
        axes.plot(x, y, color=colour, linewidth=1.3, label=shorten(attack.name, 34))
    axes.set(xscale="log", yscale="log", xlim=(least, 1), ylim=(least, 1))
    axes.set(xlabel="Held-out rows wrongly accused", ylabel="Training rows found")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(list(_RATES), list(_RATES.values()))
        axis.set_minor_locator(NullLocator())
    heading = wording.SCOPES[membership.scope]
    title(axes, heading)
    legend(axes, "lower right")
    return embed(figure, f"Membership attack curves. {heading}")


def closeness(found: results.Closeness) -> Markup:
    figure, (axes,) = new_figure(height=2.5)
    axes.plot(found.holdout.x, found.holdout.y, color=REAL, linewidth=3, label="held-out rows")
    axes.plot(found.synthetic.x, found.synthetic.y, color=SYNTHETIC, label="synthetic rows")
    axes.set(xlabel="Distance to the nearest training row", ylabel="Rows this close")
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    heading = wording.SCOPES[found.scope]
    title(axes, heading)
    legend(axes, "lower right")
    return embed(figure, f"Distance to the nearest training row. {heading}")


def precision_recall(scores: Sequence[results.Score]) -> Markup:
    """One classifier's curves, one for each pairing."""
    figure, (axes,) = new_figure()
    for score in scores:
        colour, style, width = _PAIRING_LINES[score.pairing]
        curve, name = score.precision_recall, wording.PAIRINGS[score.pairing]
        axes.plot(curve.x, curve.y, color=colour, linestyle=style, linewidth=width, label=name)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    heading = wording.CLASSIFIERS[scores[0].classifier]
    title(axes, heading)
    legend(axes)
    return embed(figure, f"Precision-recall curves of {heading}")


def importances(rows: Sequence[results.Importance]) -> Markup:
    panel = ("Share of gain", [row.real for row in rows], [row.synthetic for row in rows])
    return _paired_bars([row.column for row in rows], [panel], "Feature importances")


def histogram(found: results.Histogram, rare_label: str | None) -> Markup:
    panels = [
        (shorten(one.label, 11) + " (rare)" * (one.label == rare_label), one.real, one.synthetic)
        for one in selection.classes(found, rare_label)
    ]
    return _paired_bars(found.bins, panels, f"Real and synthetic {found.column}, by class")


def prevalence(found: results.Prevalence) -> Markup:
    panel = ("Share in the rare class", found.real, found.synthetic)
    return _paired_bars(found.bins, [panel], f"The rare class's share by {found.column}")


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


def _paired_bars(
    names: Sequence[str], panels: Sequence[tuple[str, Shares, Shares]], description: str
) -> Markup:
    """A real and a synthetic bar for each name, in panels side by side."""
    height = 0.5 + 0.165 * len(names)
    # A page has dozens of these, and fixed margins take half the time of a fitted layout.
    figure, all_axes = new_figure(height=height, columns=len(panels), layout="none")
    figure.subplots_adjust(0.29, 0.22 / height, 0.97, 1 - 0.26 / height, wspace=0.16)
    for axes, (heading, real, synthetic) in zip(all_axes, panels, strict=True):
        longest = max(_bars(axes, real, -_BAR_HEIGHT, REAL), _bars(axes, synthetic, 0, SYNTHETIC))
        axes.set(xlim=(0, 1.03 * longest or 1), ylim=(len(names) - 0.5, -0.5), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.grid(axis="x", color=RULE, linewidth=0.6)
        title(axes, heading)
    all_axes[0].set_yticks(range(len(names)), [shorten(name) for name in names])
    all_axes[0].grid(axis="y", visible=False)
    return embed(figure, description)


def _bars(axes: Axes, shares: Shares, offset: float, colour: str) -> float:
    """Draw one table's bars, and return the longest."""
    drawn = [(at + offset, share) for at, share in enumerate(shares or ()) if share]
    corners = [[(0, y), (x, y), (x, y + _BAR_HEIGHT), (0, y + _BAR_HEIGHT)] for y, x in drawn]
    axes.add_collection(PolyCollection(corners, facecolors=colour, linewidths=0), autolim=False)
    return max((share for _, share in drawn), default=0)
