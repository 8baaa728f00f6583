"""Keys that repeat, such as a customer or a terminal."""

from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from duosynth.tables.invention.serials import shuffled
from duosynth.tables.kinds.base import Verdict
from duosynth.tables.kinds.identifier import InventedColumn, Placement
from duosynth.tables.kinds.identity import judge_identity
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.unseen_keys import Cohorts, in_whole_table
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD

_BAND_RATIO = 1.25
_MAX_COHORTS = 2000
_BANDED_CLASSES = 3
Count = Annotated[int, Field(ge=0, le=2**40)]


class KeyColumn(InventedColumn):
    """Keys come in cohorts that are about equally busy in each class."""

    kind: Literal["key"] = "key"
    keys: tuple[Annotated[int, Field(ge=1, le=2**40)], ...] = Field(min_length=1)
    """The number of keys in each cohort."""
    rows: tuple[tuple[Count, ...], ...] = Field(min_length=1)
    """For each class, its rows in each cohort."""

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if {len(cohorts) for cohorts in self.rows} != {len(self.keys)} or not np.sum(self.rows):
            raise ValueError("the keys and their rows do not agree")
        return self

    @classmethod
    def judge(cls, profile: Profile) -> Verdict:
        accepted, reason = judge_identity(profile)
        return Verdict(accepted, f"{reason}; some repeat" if accepted else reason)

    @classmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        facts = cls._shared_facts(profile, reason, labels, rng)
        key, values = pd.factorize(profile.cells)
        key, known_labels, classes = key[key >= 0], labels[key >= 0], int(labels.max()) + 1
        cohort = _cohorts(key, known_labels, len(values))
        keys = np.bincount(cohort)
        rows = np.bincount(known_labels * len(keys) + cohort[key], minlength=classes * len(keys))
        table = rows.reshape(classes, -1).tolist()
        return cls(**facts, keys=tuple(keys.tolist()), rows=tuple(map(tuple, table)))

    def multiplied(self, factor: float) -> Self:
        """With so many times the keys, each as busy as before."""
        keys, rows_each = self._as_cohorts()
        return self._with_cohorts(Cohorts(keys * factor, rows_each))

    def grown_to(self, totals: tuple[int, ...]) -> Self:
        """As in a table with these class sizes, whose largest classes were sampled for learning."""
        filled = (self._filled(len(totals)) * totals)[: len(self.rows)]
        return self._with_cohorts(in_whole_table(self._as_cohorts(), filled))

    def _as_cohorts(self) -> Cohorts:
        return Cohorts(np.array(self.keys, float), np.divide(self.rows, self.keys))

    def _with_cohorts(self, cohorts: Cohorts) -> Self:
        keys = np.rint(cohorts.keys).astype(np.int64)
        rows = np.rint(cohorts.rows_each * keys).astype(np.int64)[:, keys > 0].tolist()
        update = {"keys": tuple(keys[keys > 0].tolist()), "rows": tuple(map(tuple, rows))}
        return self.model_copy(update=update)

    def _filled(self, classes: int) -> Floats:
        """The share of each class's rows whose key is not then left out as missing."""
        return 1 - np.array(self.missing)[np.arange(classes).clip(max=len(self.missing) - 1)]

    def _indexes(self, labels: Codes, place: Placement, seed: int) -> Codes:
        rows, keys = self._scaled(place.class_totals)
        first_key, dealt = keys.cumsum() - keys, rows.cumsum(axis=0) - rows
        indexes = np.zeros(len(labels), np.int64)
        for label in np.unique(labels).tolist():
            own, ends = labels == label, rows[label].cumsum()
            order = place.class_starts[label] + np.arange(own.sum())
            seat = shuffled(order, max(int(ends[-1]), 1), seed + label + 1)
            cohort = np.searchsorted(ends, seat, side="right").clip(max=len(keys) - 1)
            # A cohort's rows are dealt round its keys, each class carrying on from the last.
            turn = dealt[label, cohort] + ends[cohort] - 1 - seat
            indexes[own] = first_key[cohort] + turn % keys[cohort]
        return shuffled(indexes, int(keys.sum()), seed)

    def _scaled(self, totals: tuple[int, ...]) -> tuple[Codes, Codes]:
        """The rows and keys of each cohort, in a sample with these class sizes."""
        real = np.array(self.rows, float)
        weights = [
            real[c] if c < len(real) and real[c].any() else real.sum(axis=0)
            for c in range(len(totals))
        ]
        ends = np.cumsum(weights, axis=1)
        rows = np.diff(np.rint(ends / ends[:, -1:] * np.array(totals)[:, None]), prepend=0)
        before = real.sum(axis=0).clip(1)
        growth = self._filled(len(totals)) @ rows / before
        # More rows mean more keys where a key had one row, and busier keys where it had many.
        keys = np.array(self.keys) * growth ** np.minimum(self.keys / before, 1)
        keys = np.where(self.keys >= before, np.inf, np.rint(keys)).clip(max=rows.sum(axis=0))
        return rows.astype(np.int64), keys.clip(1).astype(np.int64)


def _cohorts(key: Codes, labels: Codes, count: int) -> Codes:
    """Each key's cohort. None has fewer than CROWD keys, so no one key's activity is kept."""
    sizes = np.bincount(labels)
    rarest = np.argsort(sizes, kind="stable")[:_BANDED_CLASSES]
    activity = [np.bincount(key[labels == label], minlength=count) for label in rarest]
    activity.append(np.bincount(key, minlength=count))
    bands = np.floor(np.log(np.array(activity) + 1.0) / np.log(_BAND_RATIO))
    order = np.lexsort(-bands[::-1])
    changes = np.flatnonzero(np.diff(bands[:, order]).any(axis=0)) + 1
    least = CROWD if len(changes) < _MAX_COHORTS else max(CROWD, count // _MAX_COHORTS)
    starts = [0]
    for change in changes.tolist():
        if change - starts[-1] >= least and count - change >= least:
            starts.append(change)
    cohort = np.empty(count, np.int64)
    cohort[order] = np.searchsorted(starts, np.arange(count), side="right") - 1
    return cohort
