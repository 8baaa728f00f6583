"""Draw the rows of a release, dropping and redrawing those that the recipe's filters refuse."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from duosynth.core.errors import notify
from duosynth.recipe.filters import FilterOptions
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.drawing import Rows
from duosynth.synthesizer.model import Description, Model
from duosynth.synthesizer.quotas import Quotas, Strata, class_counts, spread
from duosynth.synthesizer.sampling import fill_quotas, sample_batches
from duosynth.tables.io.layout import Table
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.matrix import Codes, Mask, without_last_bits

Hashes = NDArray[np.uint64]
_MANY_COPIES = 0.01


@dataclass(frozen=True)
class Drawn:
    batches: Iterator[pd.DataFrame]
    rows: int
    """How many were asked for. A `--single` model may give fewer."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows dropped and redrawn, for each filter that is on. Final once `batches` is exhausted."""


def draw_release(model: Model, real: Table, recipe: Recipe, seed: int) -> Drawn:
    """`real` is the whole table, holdout included: it sets the default counts and the filters."""
    table = model.description
    labels = table.classes.encode(real.frame)
    frame, labels = real.frame[labels >= 0], labels[labels >= 0]
    quotas = _real_quotas(table, frame, labels, real.label_totals, recipe)
    rows = int(quotas.counts.sum())
    # The model knows the training rows' identifiers only; the holdout's must be avoided too.
    model = model.with_codec(table.codec.avoiding(real.frame, sampled=real.source_rows is not None))
    if recipe.filters == FilterOptions():
        return Drawn(fill_quotas(model, quotas, seed), rows)
    sieve = _Sieve(table, frame, labels, recipe.filters)
    batches = fill_quotas(model, quotas, seed, admit=sieve.admit)
    return Drawn(_warn_of_holes(batches, sieve.dropped, rows), rows, sieve.dropped)


def draw_privately(model: Model, recipe: Recipe, seed: int) -> Drawn:
    """It is not handed the real table, so nothing of it can reach the output."""
    noised_training_rows = sum(model.description.classes.counts)
    rows = recipe.rows or round(noised_training_rows / (1 - recipe.holdout_share))
    return Drawn(sample_batches(model, seed, rows=rows, rate=recipe.rate), rows)


def _real_quotas(
    table: Description, frame: pd.DataFrame, labels: Codes, totals: pd.Series | None, recipe: Recipe
) -> Quotas:
    classes = table.classes
    if totals is None:
        counts = np.bincount(labels, minlength=len(classes.counts)).tolist()
    else:  # a list of True and False would be taken for a mask, so each label is looked up alone
        counts = [totals.to_dict()[label] for label in classes.labels] or [totals.sum()]
    wanted = class_counts(classes, recipe.rows or int(sum(counts)), recipe.rate, counts)
    if table.periods is None:
        return Quotas(Strata(), spread(wanted, [[1]] * len(wanted)))
    times = table.codec.comparable(table.periods.column, frame[table.periods.column])
    by_period = table.periods.counted(times, labels, len(wanted)).counts
    return Quotas(Strata(table.periods), spread(wanted, by_period))


class _Sieve:
    """Compares rows by a 64-bit hash of the label and of every column that is not invented."""

    def __init__(
        self, table: Description, real: pd.DataFrame, labels: Codes, options: FilterOptions
    ) -> None:
        skipped = {*table.codec.invented(), table.classes.target}
        real = table.view(real)
        self._forms = {name: _form_of(real[name]) for name in table.columns if name not in skipped}
        self._real, self._seen = _HashSet(), _HashSet()
        self.dropped: dict[str, int] = {}
        if options.drop_copies:
            # Held-out rows too: avoiding only the training rows would mark them as members.
            self._real.add(self._hashes(real, labels))
            self.dropped["copies"] = 0
        if options.drop_duplicates:
            self.dropped["duplicates"] = 0

    def admit(self, rows: Rows) -> Mask:
        hashes = self._hashes(rows.frame, rows.labels)
        admitted = ~self._real.holds(hashes)
        if "copies" in self.dropped:
            self.dropped["copies"] += int((~admitted).sum())
        if "duplicates" in self.dropped:
            repeated = self._seen.holds(hashes) | pd.Index(hashes).duplicated()
            self.dropped["duplicates"] += int((admitted & repeated).sum())
            admitted &= ~repeated
            self._seen.add(hashes[admitted])
        return admitted

    def _hashes(self, frame: pd.DataFrame, labels: Codes) -> Hashes:
        cells = [labels, *(form(frame[name]).array for name, form in self._forms.items())]
        return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(cells))), index=False).values


class _HashSet:
    """Sorted runs that merge as they double: 8 bytes a row, where a Python set takes about 70."""

    def __init__(self) -> None:
        self._runs: list[Hashes] = []

    def add(self, hashes: Hashes) -> None:
        while self._runs and len(self._runs[-1]) <= len(hashes):
            hashes = np.concatenate([self._runs.pop(), hashes])
        if len(hashes):
            self._runs.append(np.sort(hashes))

    def holds(self, hashes: Hashes) -> Mask:
        found = np.zeros(len(hashes), bool)
        for run in self._runs:
            found |= run.take(np.searchsorted(run, hashes), mode="clip") == hashes
        return found


def _form_of(real: pd.Series) -> Callable[[pd.Series], pd.Series]:
    """Gives equal floats the equal bits that a hash needs: one zero, one NaN and no noise."""
    if real.dtype.kind != "f":
        return pd.Series
    storage = Storage.of(real).noting_widening(real)
    clean = storage.cleaner(storage.numbers(real))

    def form(cells: pd.Series) -> pd.Series:
        numbers = pd.Series(without_last_bits(clean(storage.numbers(cells))))
        return numbers.mask(numbers.isna())

    return form


def _warn_of_holes(
    batches: Iterator[pd.DataFrame], dropped: dict[str, int], rows: int
) -> Iterator[pd.DataFrame]:
    yield from batches
    if dropped.get("copies", 0) > _MANY_COPIES * rows:
        notify(
            f"{dropped['copies']:,} draws equalled a real row, so such rows are natural here. "
            "Dropping them leaves holes that can show who is in the table: consider turning "
            "filters.drop_copies off."
        )
