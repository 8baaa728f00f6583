"""Which orders between times get the first claim on a gap. Where two paths meet, one has none."""

from collections.abc import Callable

import numpy as np

from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT

Pair = tuple[str, str]
"""An earlier time and a later one."""

_APART = 0.25  # of a class's rows, beyond chance


def telling_pairs(pairs: list[Pair], read: Callable[[str], Floats], labels: Codes) -> list[Pair]:
    """Steps whose length sets a class apart, then the others that end at the same time.

    A payment follows both a new payee and a new password, but frauds follow only one closely.
    """
    known = set(pairs)
    steps = [
        (low, high)
        for low, high in pairs
        if not any((low, middle) in known for middle, end in pairs if end == high)
    ]
    ends = [high for _, high in steps]
    telling = [
        (low, high)
        for low, high in steps
        if ends.count(high) > 1 and _sets_a_class_apart(read(high) - read(low), labels)
    ]
    met = {high for _, high in telling}
    return telling + [step for step in steps if step[1] in met and step not in telling]


def _sets_a_class_apart(gaps: Floats, labels: Codes) -> bool:
    gaps, labels = gaps[~np.isnan(gaps)], labels[~np.isnan(gaps)]
    for label in np.unique(labels):
        own, others = np.sort(gaps[labels == label]), np.sort(gaps[labels != label])
        if (fewest := min(len(own), len(others))) >= FREQUENT:
            shares = (np.searchsorted(line, own, "right") / len(line) for line in (own, others))
            if np.abs(np.subtract(*shares)).max() > _APART + 1 / np.sqrt(fewest):
                return True
    return False
