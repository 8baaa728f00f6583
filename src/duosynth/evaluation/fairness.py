"""Whether a classifier's false alarms fall evenly on a group and on everybody else."""

import numpy as np

from duosynth.core.recall import FPR
from duosynth.evaluation.features import Array
from duosynth.evaluation.intervals import Z95, Rate, estimate
from duosynth.evaluation.results import Estimate, GroupRates, Pairing
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import CROWD


def group_rates(
    group: str, pairing: Pairing, truth: Mask, scores: Array, in_group: Mask, people: Codes
) -> GroupRates:
    rates = _false_alarms(scores[~truth], in_group[~truth], people[~truth])
    inside, outside = (rate.interval() if round(rate.rows) >= CROWD else None for rate in rates)
    ratio = _ratio(*rates) if inside and outside else None
    return GroupRates(group=group, pairing=pairing, inside=inside, outside=outside, ratio=ratio)


def _false_alarms(scores: Array, inside: Mask, people: Codes) -> list[Rate]:
    # The infinite score at the end lets a table with no negatives through.
    threshold = np.r_[np.sort(scores)[::-1], -np.inf][int(FPR * len(scores))]
    return [Rate.of(scores[side] > threshold, people[side]) for side in (inside, ~inside)]


def _ratio(*rates: Rate) -> Estimate | None:
    lower, higher = sorted(rates, key=lambda rate: rate.share)
    if not higher.share:
        return None
    if not lower.share:
        return estimate(0, 0, min(1, lower.interval().high / higher.share))
    spread = np.exp(Z95 * np.sqrt(sum((1 - r.share) / (r.share * r.rows) for r in rates)))
    ratio = lower.share / higher.share
    return estimate(ratio, ratio / spread, min(1, ratio * spread))
