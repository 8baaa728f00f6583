"""Whether a classifier's false alarms fall evenly on a group and on everybody else."""

import numpy as np

from duosynth.core.recall import FPR
from duosynth.evaluation.intervals import Z95, Rate, estimate
from duosynth.evaluation.results import Estimate, GroupRates, Pairing
from duosynth.evaluation.scores import Predictions
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD


def group_rates(
    group: str, pairing: Pairing, found: Predictions, rare: int, in_group: Mask
) -> GroupRates:
    rates = _false_alarms(found, rare, in_group)
    inside, outside = (rate.interval() if round(rate.rows) >= CROWD else None for rate in rates)
    ratio = _ratio(*rates) if inside and outside else None
    return GroupRates(group=group, pairing=pairing, inside=inside, outside=outside, ratio=ratio)


def _false_alarms(found: Predictions, rare: int, in_group: Mask) -> list[Rate]:
    honest = found.labels != rare
    scores, people, inside = found.chances[honest, rare], found.people[honest], in_group[honest]
    weights = found.stands_for[found.labels[honest]]
    weights, falling = weights / weights.min(initial=np.inf), np.argsort(-scores)
    alarms = np.cumsum(weights[falling]).searchsorted(FPR * weights.sum(), "right")
    # The infinite score at the end lets a table with no negatives through.
    hits = scores > np.r_[scores[falling], -np.inf][alarms]
    return [_weighted_rate(hits[side], people[side], weights[side]) for side in (inside, ~inside)]


def _weighted_rate(hits: Mask, people: Codes, weights: Floats) -> Rate:
    """Uneven weights are worth fewer rows, by Kish's factor."""
    plain = Rate.of(hits, people)
    if not len(hits):
        return plain
    evenness = weights.mean() ** 2 / (weights**2).mean()
    return Rate(float(np.average(hits, weights=weights)), plain.rows * evenness)


def _ratio(*rates: Rate) -> Estimate | None:
    lower, higher = sorted(rates, key=lambda rate: rate.share)
    if not higher.share:
        return None
    if not lower.share:
        return estimate(0, 0, min(1, lower.interval().high / higher.share))
    spread = np.exp(Z95 * np.sqrt(sum((1 - r.share) / (r.share * r.rows) for r in rates)))
    ratio = lower.share / higher.share
    return estimate(ratio, ratio / spread, min(1, ratio * spread))
