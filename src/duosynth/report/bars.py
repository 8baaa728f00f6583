"""Results as pairs of bars, a real and a synthetic one for each name. bars.html draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from duosynth.evaluation.results import Histogram, Importance, Prevalence
from duosynth.report import selection
from duosynth.report.figures import shorten

_LABEL_LETTERS = 80
_ROUND_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75)


@dataclass(frozen=True)
class Panel:
    heading: str
    real: Sequence[float | None] | None
    synthetic: Sequence[float | None] | None


@dataclass(frozen=True)
class Bars:
    labels: Sequence[str]
    panels: Sequence[Panel]

    @property
    def names(self) -> list[str]:
        return [shorten(label, _LABEL_LETTERS) for label in self.labels]

    @cached_property
    def scale(self) -> float:
        """The round share that a full-length bar stands for, in every panel."""
        sides = (side or () for panel in self.panels for side in (panel.real, panel.synthetic))
        longest = max((share or 0 for side in sides for share in side), default=0)
        return next((share for share in _ROUND_SHARES if share >= longest), 1)


def histogram(found: Histogram, rare_label: str | None) -> Bars:
    panels = []
    for shares in selection.classes(found.classes, rare_label):
        heading = shorten(shares.label, 24)
        if rare_label is not None:
            heading = f"{'Rare' if shares.label == rare_label else 'Class'}: {heading}"
        panels.append(Panel(heading, shares.real, shares.synthetic))
    return Bars(found.bins, panels)


def prevalence(found: Prevalence) -> Bars:
    return Bars(found.bins, [Panel("Share in the rare class", found.real, found.synthetic)])


def importances(rows: Sequence[Importance]) -> Bars:
    real, synthetic = [row.real for row in rows], [row.synthetic for row in rows]
    return Bars([row.column for row in rows], [Panel("Share of gain", real, synthetic)])
