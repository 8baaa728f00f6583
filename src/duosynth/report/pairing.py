"""The section on a `kde-shift` model's independent features and pairs."""

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from duosynth.report.figures import SERIES, new_figure, shorten, title
from duosynth.report.page import render
from duosynth.report.svg import embed
from duosynth.synthesizer.pairing import Axis, PairedFeatures, Picture

_SHADES = LinearSegmentedColormap.from_list("rows", ["#dfe3e9", "#1d2733"])
_JITTER = 0.35


def pairing_section(pairing: PairedFeatures) -> Markup:
    """The section's body. The page that shows it gives it a heading."""
    charts = [_pair_chart(picture) for picture in pairing.pictures]
    return Markup(render("duosynth.report", "pairing.html", pairing=pairing, charts=charts))


def _pair_chart(picture: Picture) -> Markup:
    figure, (real, synthetic) = new_figure(5.4, 2.6, columns=2, sharex=True, sharey=True)
    _draw_cells(real, picture)
    _draw_points(synthetic, picture)
    for axes, heading in ((real, "Real"), (synthetic, "Synthetic")):
        title(axes, heading)
        axes.set_xlabel(_label(picture.x))
    real.set_ylabel(_label(picture.y))
    for scale, axis in ((real.xaxis, picture.x), (real.yaxis, picture.y)):
        scale.set_major_locator(MaxNLocator(4, integer=axis.coded))
    real.set_xlim(picture.x.edges[0], picture.x.edges[-1])
    real.set_ylim(picture.y.edges[0], picture.y.edges[-1])
    return embed(figure, f"{picture.y.name} against {picture.x.name}, real and synthetic")


def _draw_cells(axes: Axes, picture: Picture) -> None:
    counts = np.array(picture.real_rows)
    rows, columns = np.nonzero(counts)
    left, bottom = np.array(picture.x.edges), np.array(picture.y.edges)
    shades = _SHADES(np.log(counts[rows, columns]) / np.log(max(counts.max(), 2)))
    corners = [
        [(left[c + dx], bottom[r + dy]) for dx, dy in ((0, 0), (1, 0), (1, 1), (0, 1))]
        for r, c in zip(rows, columns, strict=True)
    ]
    axes.add_collection(PolyCollection(corners, facecolors=shades, linewidths=0))


def _draw_points(axes: Axes, picture: Picture) -> None:
    rng = np.random.default_rng(0)
    jitter = _JITTER * np.array([picture.x.coded, picture.y.coded])
    groups = (picture.other_points, picture.rare_points)
    for points, colour in zip(groups, SERIES, strict=False):
        if points:
            x, y = (np.array(points) + jitter * rng.uniform(-1, 1, (len(points), 2))).T
            axes.plot(x, y, ".", markersize=3, alpha=0.7, color=colour)


def _label(axis: Axis) -> str:
    return shorten(axis.name, 24) + (" (codes)" if axis.coded else "")
