"""A comparison's charts. An engine has one colour in all of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby, product
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from duosynth.evaluation.results import Histogram
from duosynth.report import selection
from duosynth.report.figures import REAL, SERIES, heat_maps, new_figure, shorten, title
from duosynth.report.svg import embed, ems
from duosynth.studies.compare.results import Findings, Study, Trial, Usefulness

MEASURES = {"f1": "F1", "pr_auc": "PR-AUC"}
_DIVERGENCES = {"exact": "Divergence", "tolerant": "Repaired Divergence"}
_PAGE_WIDTH = 10.8
_LEGEND_EMS = 90
_HISTOGRAMS = 12
MARKERS = {"o": "●", "s": "■", "D": "◆", "^": "▲", "v": "▼", "P": "✚", "*": "★"}
_CONTROL: dict[str, Any] = {"color": REAL, "linewidth": 3, "zorder": 1}
_REAL_VARIANTS = {"alone": "real rows alone", "oversampled": "plain oversampling"}


def by_epoch(study: Study) -> Markup:
    """Both Divergences and F1. An engine with no checkpoints is a level line."""
    figure, panels = new_figure(_PAGE_WIDTH, 3.3, columns=3)
    first = study.scored()[0][2].divergence_of("all")
    for axes, (kind, heading) in zip(panels, _DIVERGENCES.items(), strict=False):
        _along_epochs(axes, study, heading, partial(_divergence, kind))
        if control := first and getattr(first, f"{kind}_holdout"):
            axes.axhline(control.value, label="real rows", **_CONTROL)
    _along_epochs(panels[2], study, "F1", lambda found: _score(study, "f1", found.usefulness))
    panels[2].axhline(_score(study, "f1", study.real), label="real rows", **_CONTROL)
    return _with_legend(figure, "Divergence and F1 against epochs")


def divergence_against_utility(study: Study) -> Markup:
    figure, panels = new_figure(_PAGE_WIDTH, 3.2, columns=2, sharey=True)
    for axes, (kind, heading) in zip(panels, _DIVERGENCES.items(), strict=True):
        for run, _, found in study.scored():
            point = _divergence(kind, found), _score(study, "f1", found.usefulness)
            axes.plot(*point, linestyle="none", **_style(study, run.engine))
        axes.set_xlabel(heading)
    panels[0].set_ylabel("F1")
    return _with_legend(figure, "F1 against each Divergence")


def curves(study: Study, trials: Sequence[Trial], along: str) -> Markup:
    """Each score against the trials' share. Shares are evenly spaced, whatever their size."""
    shares = sorted({trial.share or 0 for trial in trials})
    figure, panels = new_figure(_PAGE_WIDTH, 3.3, columns=len(MEASURES))
    for axes, (measure, heading) in zip(panels, MEASURES.items(), strict=True):
        level = _score(study, measure, study.real)
        axes.axhline(level, color=REAL, linestyle="dotted", label="all real rows, as they are")
        for (engine, variant), group in groupby(trials, lambda t: (t.engine, t.variant)):
            line = [
                (shares.index(t.share or 0), _score(study, measure, t.usefulness)) for t in group
            ]
            control = _CONTROL | {"label": _REAL_VARIANTS.get(variant), "marker": "o"}
            axes.plot(*zip(*line, strict=True), **(_style(study, engine) if engine else control))
        axes.set_xticks(range(len(shares)), [f"{share:.0%}" for share in shares])
        axes.set_xlabel(along)
        title(axes, heading)
    return _with_legend(figure, f"Scores against: {along}")


def histograms(study: Study) -> list[tuple[str, Markup]]:
    """The columns that some engine gets most wrong, at each one's last checkpoint."""
    errors: dict[str, float] = defaultdict(float)
    drawable: dict[str, dict[str, Histogram]] = defaultdict(dict)
    for engine, findings in _latest(study).items():
        for histogram in findings.fidelity.histograms:
            if histogram.bins:
                drawable[histogram.column][engine] = histogram
        for scope in findings.fidelity.resemblance:
            for column in scope.columns:
                beyond = (column.tv.synthetic or 0) - (column.tv.holdout or 0)
                errors[column.column] = max(errors[column.column], beyond)
    worst = sorted(drawable, key=lambda column: -errors[column])[:_HISTOGRAMS]
    # Charts of like height go side by side.
    worst.sort(key=lambda column: -len(next(iter(drawable[column].values())).bins))
    return [(column, _histogram(study, drawable[column])) for column in worst]


def correlations(study: Study) -> tuple[str, list[Markup]]:
    """The method's name, and the real matrix followed by each engine's, three to a chart."""
    found = {
        e: f.fidelity.correlations[0] for e, f in _latest(study).items() if f.fidelity.correlations
    }
    first = next(iter(found.values()), None)
    if first is None or len(first.columns) < 2:
        return "", []
    chosen = selection.correlated_columns(first)
    names = [first.columns[at] for at in chosen]
    grids = [("real rows", first.columns, first.real)]
    grids += [(_brief(study, e, 30), own.columns, own.synthetic) for e, own in found.items()]
    matrices = [
        (name, pd.DataFrame(grid, columns, columns, float).reindex(index=names, columns=names))
        for name, columns, grid in grids
    ]
    return first.method, [
        heat_maps(names, {name: m.to_numpy().tolist() for name, m in matrices[start : start + 3]})
        for start in range(0, len(matrices), 3)
    ]


def marks(study: Study) -> dict[str, tuple[str, str]]:
    """Each engine's marker and colour."""
    engines = [run.engine for run in study.runs if not run.failure]
    return dict(zip(engines, product(MARKERS, SERIES), strict=False))


def _along_epochs(
    axes: Axes, study: Study, heading: str, value: Callable[[Findings], float]
) -> None:
    for run in study.runs:
        line = [(at.epoch, value(at.findings)) for at in run.checkpoints if at.findings]
        if not line:
            continue
        style = _style(study, run.engine)
        if line[0][0] is None:
            axes.axhline(line[0][1], linestyle="dashed", **style).set_marker("")
        else:
            axes.plot(*zip(*line, strict=True), **style)
    epochs = sorted({at.epoch for _, at, _ in study.scored() if at.epoch})
    axes.set(xscale="log", xlabel="Epoch")
    axes.set_xticks(epochs, map(str, epochs))
    axes.xaxis.set_minor_locator(NullLocator())
    title(axes, heading)


def _histogram(study: Study, found: dict[str, Histogram]) -> Markup:
    first, bins = next(iter(found.values())), _all_bins(found.values())
    places = range(len(bins))
    figure, panels = new_figure(5.2, 0.7 + 0.165 * len(places), columns=2, sharey=True)
    for axes, label in zip(panels, (study.common_label, study.rare_label), strict=True):
        axes.barh(places, _shares(first, label, "real", bins), color=REAL, alpha=0.45)
        for engine, histogram in found.items():
            shares = _shares(histogram, label, "synthetic", bins)
            (line,) = axes.plot(shares, places, **_style(study, engine))
            line.set(linewidth=0.8 if first.ordered else 0, markersize=3)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.grid(visible=False)
        title(axes, "Rare: " * (label == study.rare_label) + shorten(label, 12))
    # A range that is cut would read as another range.
    panels[0].set_yticks(places, [shorten(name, 48 if first.ordered else 30) for name in bins])
    panels[0].set_ylim(len(places) - 0.5, -0.5)
    return embed(figure, f"Real and synthetic {first.column}, by class")


def _all_bins(found: Iterable[Histogram]) -> list[str]:
    """A bin with no real row is listed only by the engines that put rows there."""
    bins: list[str] = []
    for histogram in found:
        place = 0
        for name in histogram.bins:
            if name not in bins:
                bins.insert(place, name)
            place = bins.index(name) + 1
    return bins


def _shares(histogram: Histogram, label: str, side: str, bins: Sequence[str]) -> list[float]:
    shares = next((getattr(c, side) for c in histogram.classes if c.label == label), None)
    known = dict(zip(histogram.bins, shares or (), strict=False))
    return [known.get(name, 0 if known else np.nan) for name in bins]


def _latest(study: Study) -> dict[str, Findings]:
    return {run.engine: findings for run, _, findings in study.scored()}


def _divergence(kind: str, findings: Findings) -> float:
    found = findings.divergence_of("all")
    return getattr(found, kind).value if found else np.nan


def _score(study: Study, measure: str, usefulness: Usefulness | None) -> float:
    skill = usefulness and usefulness.of(study.lead_classifier)
    return getattr(skill, measure).value if skill else np.nan


def _style(study: Study, engine: str) -> dict[str, Any]:
    marker, colour = marks(study)[engine]
    look = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1.4}
    return look | {"label": _brief(study, engine, 70)}


def _brief(study: Study, engine: str, most: int) -> str:
    """A name that is cut gets its place in the list, so that no two read the same."""
    cut = shorten(engine, most)
    return cut if cut == engine else f"{cut} ({[r.engine for r in study.runs].index(engine) + 1})"


def _with_legend(figure: Figure, description: str) -> Markup:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.get_lines()}
    across = min(5, int(_LEGEND_EMS / (max(map(ems, lines)) + 5)))
    figure.set_figheight(figure.get_figheight() + 0.17 * ((len(lines) - 1) // across))
    figure.legend(
        handles=list(lines.values()),
        loc="outside lower center",
        ncols=across,
        frameon=False,
        fontsize=8.5,
    )
    return embed(figure, description)
