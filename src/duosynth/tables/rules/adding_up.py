"""Bring each row's parts to a total, changing as little of their form as will do."""

from collections.abc import Sequence

import numpy as np

from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Floats

_DECIMALS = 12
NOISE = 5e-7
"""The share of a total by which single precision can leave it off."""


def added_up(
    parts: Floats, totals: Floats, kinds: Sequence[Numeric], rng: np.random.Generator
) -> Floats:
    """`parts` has a line for each kind. A zero stays so, unless the whole row is zeros.

    The largest part that can take the difference within its grid and bounds does, so the others
    keep their round values. Where none can, all are scaled.
    """
    taking = parts + totals - parts.sum(axis=0)
    allowed = np.array([kind.protect(line) for kind, line in zip(kinds, taking, strict=True)])
    able = (np.abs(allowed - taking) <= NOISE * totals) & (parts > 0) & (allowed > 0)
    chosen = np.arange(len(parts))[:, None] == (parts * able).argmax(axis=0)
    mended, stuck = np.where(chosen, allowed, parts), ~able.any(axis=0)
    mended[:, stuck] = _scaled(parts[:, stuck], totals[stuck], [k.spacing or 0 for k in kinds], rng)
    return mended


def _scaled(parts: Floats, totals: Floats, steps: list[float], rng: np.random.Generator) -> Floats:
    lone = np.arange(len(parts))[:, None] == rng.integers(len(parts), size=len(totals))
    parts = np.where(parts.any(axis=0), parts, lone)
    parts = parts / parts.sum(axis=0) * totals
    # The coarsest are rounded first, and what that adds or takes is passed on to the next.
    owed = np.zeros(len(totals))
    for at in np.argsort(np.negative(steps), kind="stable"):
        due = np.where(parts[at] > 0, parts[at] + owed, 0).clip(0)
        rounded = np.rint(due / steps[at]) * steps[at] if steps[at] else due
        owed, parts[at] = owed + parts[at] - rounded, rounded
    parts[parts.argmax(axis=0), np.arange(len(totals))] += owed  # where no step could take it
    return parts.round(_DECIMALS) if all(steps) else parts
