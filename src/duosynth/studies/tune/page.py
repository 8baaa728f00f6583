"""The page of a search: the BAF paper's table 2, figure 3 and figure 4."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import PercentFormatter

from duosynth.report.figures import LIMIT, REAL, SERIES, SYNTHETIC, legend, new_figure
from duosynth.report.page import render
from duosynth.report.svg import embed
from duosynth.studies.tune.noise import REPEATS, Sweep
from duosynth.studies.tune.results import Findings, Search
from duosynth.studies.tune.trial import Scores

_PAIRINGS = ("synthetic-synthetic", "synthetic-real", "real-synthetic")
_CORRELATION = "Mean correlation difference"


def render_page(findings: Findings) -> str:
    search, sweep = findings.search, findings.noise
    scored = {t.number: _figures(t.scores) for t in search.trials if t.scores} if search else {}
    return render(
        __package__,
        "search.html",
        findings=findings,
        repeats=REPEATS,
        scored=scored,
        spread=[_spread(column) for column in zip(*scored.values(), strict=True)],
        trials_chart=_trials_chart(search, scored) if search and scored else None,
        noise_chart=_noise_chart(sweep) if sweep else None,
    )


def _figures(scores: Scores) -> list[float | None]:
    """In the order of the table's columns."""
    rates = {str(pairing): rate for pairing, rate in scores.tpr_at_5pct.items()}
    return [*map(rates.get, _PAIRINGS), scores.mean_ks, scores.correlation_difference]


def _spread(column: Sequence[float | None]) -> tuple[float | None, float | None]:
    known = [value for value in column if value is not None]
    return (float(np.mean(known)), float(np.std(known))) if known else (None, None)


def _trials_chart(search: Search, scored: dict[int, list[float | None]]) -> Markup:
    *rates, ks, correlation = np.array(list(scored.values()), float).T
    rate = rates[_PAIRINGS.index(search.criterion)]
    name = f"TPR, {search.criterion.replace('-', ' → ')}"
    won = np.array(list(scored)) == search.winner
    figure, panels = new_figure(10.8, 3.2, columns=3)
    plots = [
        (ks, rate, "Mean KS distance", name),
        (correlation, rate, _CORRELATION, name),
        (ks, correlation, "Mean KS distance", _CORRELATION),
    ]
    for axes, (x, y, across, up) in zip(panels, plots, strict=True):
        axes.scatter(x[~won], y[~won], 22, REAL)
        axes.scatter(x[won], y[won], 60, SERIES[2], marker="D")
        axes.set(xlabel=across, ylabel=up)
        if y is rate:
            axes.yaxis.set_major_formatter(PercentFormatter(1, 1))
    return embed(figure, "Each trial's TPR against its statistical similarity")


def _noise_chart(sweep: Sweep) -> Markup:
    scales = [point.noise for point in sweep.points]
    steps, clean = range(len(scales)), sweep.points[0].worse
    figure, (axes,) = new_figure(5.4, 3.4)
    only, both = zip(*((p.training_only, p.both_sets) for p in sweep.points), strict=True)
    axes.plot(steps, only, "o-", color=SYNTHETIC, markersize=4, label="Training rows only")
    axes.plot(steps, both, "s-", color=SERIES[1], markersize=4, label="Both sets")
    axes.axhline(clean, color=REAL, linestyle="--", linewidth=1, label="No noise")
    floor = clean - sweep.accepted_loss
    axes.axhline(floor, color=LIMIT, linestyle=":", linewidth=1, label="Accepted loss")
    axes.axvline(scales.index(sweep.chosen), color=SERIES[2], linewidth=1, label="Chosen")
    axes.set_xticks(steps, [f"{scale:g}" for scale in scales])
    axes.set(xlabel="Noise, in standard deviations", ylabel="TPR at 5% FPR", ylim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    legend(axes, "lower left")
    return embed(figure, "TPR at 5% FPR against the noise")
