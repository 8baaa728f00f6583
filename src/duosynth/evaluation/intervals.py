"""Shares and AUCs with score intervals, which stay honest near 0 and 1 and on few rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from duosynth.evaluation.features import Array
from duosynth.evaluation.results import Curve, Estimate
from duosynth.tables.matrix import Codes, Floats, Mask

Z95 = 1.96
DIGITS = 6
_STEPS = np.linspace(0, 1, 10_001)


def rounded(value: float) -> float:
    return round(float(value), DIGITS) + 0.0


def optional(value: float) -> float | None:
    return rounded(value) if np.isfinite(value) else None


def estimate(value: float, low: float, high: float) -> Estimate:
    return Estimate(
        value=rounded(value), low=rounded(min(low, value)), high=rounded(max(high, value))
    )


def curve(x: Array, y: Array) -> Curve:
    return Curve(x=tuple(map(rounded, x)), y=tuple(map(rounded, y)))


def mean_estimate(values: Array) -> Estimate:
    mean, margin = values.mean(), Z95 * values.std() / np.sqrt(len(values))
    return estimate(mean, mean - margin, mean + margin)


def independent_rows(values: Array, people: Codes) -> float:
    """How many independent rows are worth as much as these, of which one person may own many."""
    _, person = np.unique(people, return_inverse=True)
    centred = values - values.mean()
    apart, together = (centred**2).sum(), (np.bincount(person, centred) ** 2).sum()
    if apart == 0:
        return float(person.max() + 1)
    return len(values) * apart / max(apart, together)


@dataclass(frozen=True)
class Rate:
    share: float
    rows: float
    scale: float = 1.0
    """What the share is multiplied by, to stand for a table of another size."""

    @classmethod
    def of(cls, hits: Mask, people: Codes | None = None) -> Self:
        if not len(hits):
            return cls(0.0, 0.0)
        return cls(hits.mean(), len(hits) if people is None else independent_rows(hits, people))

    def interval(self, z: float = Z95) -> Estimate:
        """Wilson's interval."""
        if not self.rows:
            return estimate(0, 0, 1)
        pull = z * z / self.rows
        centre = (self.share + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * (self.share * (1 - self.share) + pull / 4)) / (1 + pull)
        bounds = np.array([self.share, centre - margin, centre + margin])
        return estimate(*np.clip(self.scale * bounds, 0, 1))


def difference(attack: Rate, control: Rate, z: float) -> Estimate:
    """attack − control, with Newcombe's interval, and never under zero."""
    a, c = attack.interval(z), control.interval(z)
    gap = a.value - c.value
    low = gap - np.hypot(a.value - a.low, c.high - c.value)
    high = gap + np.hypot(a.high - a.value, c.value - c.low)
    return estimate(*np.clip([gap, low, high], 0, 1))


def clearly_over(first: Rate, second: Rate) -> bool:
    """By over half a point, at 99.9%: enough to doubt an audit's inputs."""
    return difference(first, second, 3.3).low > 0.005


def excess(attack: Rate, control: Rate, z: float) -> Estimate:
    """(attack − control) / (1 − control), and never under zero.

    The interval holds each risk r for which Newcombe's interval for attack − r − (1 − r) control
    holds zero. Unlike the delta method, that still works when the control is near 1.
    """
    a, c = attack.interval(z), control.interval(z)
    gap = a.value - _STEPS - (1 - _STEPS) * c.value
    too_low = gap > np.hypot(a.value - a.low, (1 - _STEPS) * (c.high - c.value))
    too_high = -gap > np.hypot(a.high - a.value, (1 - _STEPS) * (c.value - c.low))
    value = max(0, (a.value - c.value) / (1 - c.value)) if c.value < 1 else 0
    return estimate(value, _STEPS[~too_low].min(initial=1), _STEPS[~too_high].max(initial=0))


@dataclass(frozen=True)
class Auc:
    value: float
    positives: float
    negatives: float

    @classmethod
    def of(cls, scores: Floats, positive: Mask, people: Codes | None = None) -> Self:
        ranks = rankdata(scores)
        # For each row, how many rows of the other side score under it.
        beaten = [ranks[side] - rankdata(scores[side]) for side in (positive, ~positive)]
        value = beaten[0].mean() / len(beaten[1])
        if people is None:
            return cls(value, len(beaten[0]), len(beaten[1]))
        return cls(value, *map(independent_rows, beaten, (people[positive], people[~positive])))

    def interval(self, z: float = Z95) -> Estimate:
        """Newcombe's score interval, from Hanley and McNeil's variance at each candidate AUC."""
        m, n, auc = self.positives, self.negatives, _STEPS
        shared = ((m + n) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        variance = auc * (1 - auc) * (1 + shared) / (m * n)
        plausible = auc[(self.value - auc) ** 2 <= z * z * variance]
        return estimate(self.value, plausible.min(initial=1), plausible.max(initial=0))
