"""Which rows each pairing trains on and tests on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from duosynth.core.errors import SettingError
from duosynth.core.seeds import stream
from duosynth.evaluation.features import Rows, Tables
from duosynth.evaluation.results import Pairing
from duosynth.tables.matrix import Floats

SYNTHETIC_TEST_SHARE = 0.3
_FEWEST_KEPT = 1000


@dataclass(frozen=True)
class Sides:
    real_fit: Rows
    real_test: Rows
    synthetic_all: Rows
    """Trained on for the test on real rows, which need none of it held back."""
    synthetic_fit: Rows
    synthetic_test: Rows

    def of(self, pairing: Pairing) -> tuple[Rows, Rows]:
        return {
            "real-real": (self.real_fit, self.real_test),
            "synthetic-real": (self.synthetic_all, self.real_test),
            "synthetic-synthetic": (self.synthetic_fit, self.synthetic_test),
            "real-synthetic": (self.real_fit, self.synthetic_test),
        }[pairing]

    def fits(self, pairings: Sequence[Pairing]) -> list[tuple[Rows, dict[Pairing, Rows]]]:
        """Each set of training rows once, with all that it is tested on."""
        fits: dict[int, tuple[Rows, dict[Pairing, Rows]]] = {}
        for pairing in pairings:
            fit, test = self.of(pairing)
            fits.setdefault(id(fit), (fit, {}))[1][pairing] = test
        return list(fits.values())


def sides_at_random(tables: Tables, seed: int) -> Sides:
    synthetic, rng = _labelled(tables.synthetic), stream(seed, "synthetic split")
    labels, tested = synthetic.labels, np.zeros(len(synthetic), bool)
    for label in range(len(tables.labels)):
        rows = rng.permutation(np.flatnonzero(labels == label))
        tested[rows[: round(SYNTHETIC_TEST_SHARE * len(rows))]] = True
    parts = synthetic.take(~tested), synthetic.take(tested)
    return Sides(tables.train, tables.holdout, synthetic, *parts)


def sides_by_time(tables: Tables) -> Sides:
    """Early training rows against late held-out ones, cut between two whole periods."""
    if tables.time is None:
        raise SettingError("A split by time needs a time column. Set `time` in the recipe.")
    times = _times(tables.train)
    periods, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    late_shares = counts[::-1].cumsum()[::-1] / max(counts.sum(), 1)
    misses = np.abs(late_shares[1:] - tables.recipe.audit.late_share)
    cut = periods[1 + misses.argmin()] if len(misses) else np.nan
    synthetic = _labelled(tables.synthetic)
    early, real_early = (rows.take(_times(rows) < cut) for rows in (synthetic, tables.train))
    late, real_late = (rows.take(_times(rows) >= cut) for rows in (synthetic, tables.holdout))
    return Sides(real_early, real_late, early, early, late)


def thinned(rows: Rows, classes: int, most: int, rng: np.random.Generator) -> tuple[Rows, Floats]:
    """About `most` rows with small classes kept whole, and how many rows each one stands for."""
    before = np.ones(classes) if rows.stands_for is None else rows.stands_for
    if len(rows) <= most:
        return rows, before
    labels, each = rows.labels, max(most // classes, _FEWEST_KEPT)
    kept = [rng.permutation(np.flatnonzero(labels == label))[:each] for label in range(classes)]
    stands_for = np.maximum(np.bincount(labels, minlength=classes) / each, 1)
    return rows.take(np.sort(np.concatenate(kept))), before * stands_for


def _labelled(rows: Rows) -> Rows:
    return rows.take(rows.labels >= 0)


def _times(rows: Rows) -> Floats:
    return rows.at(rows.times)
