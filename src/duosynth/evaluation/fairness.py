"""Whether a classifier's false alarms fall evenly on a group and on everybody else."""

import numpy as np

from duosynth.evaluation.features import Array
from duosynth.evaluation.intervals import Z95, Rate, estimate
from duosynth.evaluation.results import Estimate, GroupRates, Pairing
from duosynth.tables.matrix import Mask
from duosynth.tables.protection import CROWD

FPR = 0.05


def group_rates(
    group: str, pairing: Pairing, truth: Mask, scores: Array, in_group: Mask
) -> GroupRates:
    rates = _false_alarms(truth, scores, in_group)
    inside, outside = (rate.interval() if rate.rows >= CROWD else None for rate in rates)
    return GroupRates(
        group=group, pairing=pairing, inside=inside, outside=outside, ratio=_ratio(*rates)
    )


def _false_alarms(truth: Mask, scores: Array, in_group: Mask) -> tuple[Rate, Rate]:
    negative = ~np.asarray(truth, bool)
    scores, inside = np.asarray(scores)[negative], np.asarray(in_group, bool)[negative]
    # The infinite score at the end lets a table with no negatives through.
    threshold = np.r_[np.sort(scores)[::-1], -np.inf][int(FPR * len(scores))]
    return Rate.of(scores[inside] > threshold), Rate.of(scores[~inside] > threshold)


def _ratio(*rates: Rate) -> Estimate | None:
    lower, higher = sorted(rates, key=lambda rate: rate.share)
    if min(lower.rows, higher.rows) < CROWD or not higher.share:
        return None
    if not lower.share:
        return estimate(0, 0, min(1, lower.interval().high / higher.share))
    spread = np.exp(Z95 * np.sqrt(sum((1 - r.share) / (r.share * r.rows) for r in rates)))
    ratio = lower.share / higher.share
    return estimate(ratio, ratio / spread, min(1, ratio * spread))
