"""The look that every chart shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from duosynth.report.svg import LETTER_EMS, POINTS_PER_INCH, embed, ems

# Told apart by lightness as well as hue, for colour-blind readers and for black-and-white print.
REAL = "#8794a6"
SYNTHETIC = "#0b5cad"
LIMIT = "#b42318"
SERIES = (SYNTHETIC, "#d97706", "#0f8a6c", "#8e44ad", "#c2185b", "#3aa6d0", "#6b5b2e", "#1d2733")

_INK = "#475467"
_RULE = "#e4e7ec"
_FONT_SIZE = 8.5
_DIVERGING = LinearSegmentedColormap.from_list("correlation", ["#c2570c", "#ffffff", SYNTHETIC])
_UNDEFINED = "#d0d0d0"  # left blank, a lost correlation would read as no difference


def new_figure(
    width: float = 5.2, height: float = 3.0, *, columns: int = 1, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A row of styled axes. Sizes are in inches, and the page is about 10.8 wide."""
    figure = Figure((width, height), POINTS_PER_INCH, facecolor="white", layout="constrained")
    panels = list(figure.subplots(1, columns, squeeze=False, **shared).flat)
    for axes in panels:
        style_axes(axes)
    return figure, panels


def style_axes(axes: Axes) -> None:
    axes.set(facecolor="white", axisbelow=True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(REAL)
    axes.tick_params(length=0, pad=6, labelsize=_FONT_SIZE, labelcolor=_INK)
    axes.grid(axis="y", color=_RULE, linewidth=0.6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.label.set(color=_INK, fontsize=_FONT_SIZE)
        axis.get_offset_text().set(color=_INK, fontsize=_FONT_SIZE, ha="right")  # off the title


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", y=1, color=_INK, fontsize=_FONT_SIZE + 1, fontweight="bold")


def legend(axes: Axes, place: Any = "best") -> None:
    axes.legend(loc=place, frameon=False, fontsize=_FONT_SIZE, labelcolor=_INK)


def shorten(text: object, most: int) -> str:
    """Cut to the width of `most` small letters, in the middle: like names differ at their ends."""
    line = " ".join(str(text).split())
    if ems(line) <= most * LETTER_EMS:
        return line
    kept = int(len(line) * most * LETTER_EMS / ems(line)) - 1
    return f"{line[: kept // 2]}…{line[kept // 2 - kept :]}"


def heat_maps(
    names: Sequence[str], matrices: dict[str, Sequence[Sequence[float | None]]]
) -> Markup:
    """Correlation matrices side by side, each under its title, on one scale from -1 to 1."""
    count = len(matrices)
    figure, panels = new_figure(1.8 + 3 * count, 4.2, columns=count, sharey=True)
    labels, middles = [shorten(name, 26) for name in names], np.arange(len(names)) + 0.5
    size = min(_FONT_SIZE, 150 / len(names))
    for axes, (heading, matrix) in zip(panels, matrices.items(), strict=True):
        cells = np.array(matrix, dtype=float)
        mesh = axes.pcolormesh(cells, cmap=_DIVERGING, norm=Normalize(-1, 1), edgecolors="face")
        axes.set_xticks(middles, labels, rotation=90, rotation_mode="anchor", ha="right")
        axes.tick_params(labelsize=size)
        for label in axes.get_xticklabels():
            label.set_verticalalignment("center")
        axes.set_facecolor(_UNDEFINED)
        axes.spines[:].set(visible=True, color=_RULE)
        axes.grid(visible=False)
        title(axes, heading)
    panels[0].set_yticks(middles, labels)
    panels[0].invert_yaxis()
    steps = np.linspace(-1, 1, 22)
    scale = figure.colorbar(mesh, ax=panels, boundaries=steps, ticks=[-1, 0, 1], pad=0.015)
    scale.ax.spines[:].set_visible(False)
    scale.ax.tick_params(length=0, labelsize=_FONT_SIZE, labelcolor=_INK)
    return embed(figure, f"Correlation heat maps: {', '.join(matrices)}")
