"""Keep the whole of each small class and a uniform sample of each large one, in one pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from duosynth.core.errors import notify
from duosynth.core.seeds import stream
from duosynth.recipe.model import Recipe
from duosynth.tables.io.layout import Table
from duosynth.tables.io.limits import MAX_CLASSES, too_many_classes
from duosynth.tables.io.names import find_column
from duosynth.tables.io.values import stacked
from duosynth.tables.matrix import Mask

_CLASS_ROWS = 500_000
_CLASS_CELLS = 25_000_000
_LONG_LIST = 30_000
_FULL_CLASSES = 4
"""By default, more large classes than this share the room that this many would have."""
_MAX_SPELLED_LABELS = 10 * MAX_CLASSES
"""Labels are counted before they are parsed, when one class may still have several spellings."""


@dataclass(frozen=True)
class Kept:
    rows: NDArray[np.int64]
    """Where the kept rows stood in the source."""
    weights: NDArray[np.float64]
    """The source rows that each one stands for."""
    tickets: NDArray[np.float64]
    bars: NDArray[np.float64]
    """The highest ticket that each one's label, as it was spelled, still kept."""


class _Lottery:
    """Each row draws a ticket by its place alone, and each class keeps its lowest tickets."""

    def __init__(self, recipe: Recipe, width: int) -> None:
        self._declared = recipe.read.max_class_rows
        self._target = recipe.target or ""
        self._usual = min(_CLASS_ROWS, _CLASS_CELLS // width)
        self._rng = stream(0, "rows kept")
        self._classes: dict[object, int] = {}
        self._totals = np.zeros(_MAX_SPELLED_LABELS, np.int64)
        self._bars = np.ones(_MAX_SPELLED_LABELS)
        self._entries: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._held = 0

    def enter(self, labels: pd.Series) -> Mask:
        """Which of these rows may yet be kept."""
        codes, seen = pd.factorize(labels)
        numbers = [self._classes.setdefault(x, len(self._classes)) for x in [*seen.tolist(), None]]
        if len(self._classes) > _MAX_SPELLED_LABELS:
            raise too_many_classes(self._target)
        classes = np.array(numbers, np.int16)[codes]
        rows = self._totals.sum() + np.arange(len(labels))
        self._totals += np.bincount(classes, minlength=_MAX_SPELLED_LABELS)
        tickets = self._rng.random(len(labels))
        hopeful = tickets <= self._bars[classes]
        self._entries.append((rows[hopeful], classes[hopeful], tickets[hopeful]))
        self._held += int(hopeful.sum())
        return hopeful

    def crowded(self) -> bool:
        return self._held > 1.5 * np.minimum(self._totals, self._cap()).sum()

    def draw(self) -> Mask:
        """Which of the rows still held stay."""
        rows, classes, tickets = (np.concatenate(part) for part in zip(*self._entries, strict=True))
        cap = self._cap()
        for number in np.flatnonzero(np.bincount(classes) > cap):
            self._bars[number] = np.partition(tickets[classes == number], cap - 1)[cap - 1]
        stays = tickets <= self._bars[classes]
        self._entries = [(rows[stays], classes[stays], tickets[stays])]
        self._held = int(stays.sum())
        return stays

    def kept(self) -> Kept | None:
        """After the last draw: None if every row stayed."""
        rows, classes, tickets = self._entries[0]
        if len(rows) == self._totals.sum():
            return None
        weights = self._totals[classes] / np.bincount(classes)[classes]
        return Kept(rows, weights, tickets, self._bars[classes])

    def _cap(self) -> int:
        """It only ever falls as rows arrive, so no row that was let go is wanted later."""
        if self._declared is not None:
            return self._declared
        room = _FULL_CLASSES * self._usual
        sizes = np.sort(self._totals[self._totals > 0])
        shares = (room - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)
        return int(min([self._usual, *shares[shares < sizes][:1]]))


def cap_batches(batches: Iterable[pa.Table], recipe: Recipe) -> tuple[list[pa.Table], Kept | None]:
    held: list[pa.Table] = []
    lottery, target, missing = None, None, recipe.read.missing
    for batch in batches:
        if lottery is None:
            lottery, target = (
                _Lottery(recipe, batch.num_columns),
                _target(batch.schema.names, recipe),
            )
        labels = batch[target] if target in batch.schema.names else pa.nulls(len(batch))
        if pa.types.is_nested(labels.type):
            labels = pa.nulls(len(batch))  # such a column is refused when it is typed
        hopeful = lottery.enter(labels.to_pandas())
        held.append(_compacted(batch if hopeful.all() else batch.filter(hopeful)))
        if lottery.crowded():
            held = [_compacted(stacked(held, missing).filter(lottery.draw()))]
    if lottery is None:
        return [], None
    stays = lottery.draw()
    return held if stays.all() else [stacked(held, missing).filter(stays)], lottery.kept()


def cap_frame(table: Table, recipe: Recipe) -> Table:
    frame = table.frame
    lottery, target = _Lottery(recipe, frame.shape[1]), _target(frame.columns, recipe)
    lottery.enter(pd.Series(np.zeros(len(frame), bool)) if target is None else frame[target])
    lottery.draw()
    if (kept := lottery.kept()) is None:
        return table
    return with_totals(
        Table(frame.take(kept.rows).reset_index(drop=True), table.layout), kept, recipe
    )


def with_totals(table: Table, kept: Kept, recipe: Recipe) -> Table:
    frame, target = table.frame, _target(table.frame.columns, recipe)
    labels = np.zeros(len(frame), np.int64) if target is None else frame[target]
    totals = pd.Series(kept.weights).groupby(labels, observed=True, sort=False).sum()
    source_rows = round(kept.weights.sum())
    # A label's rarer spelling, as `0.0` beside `0`, had a cap of its own and kept too many rows.
    bars = pd.Series(kept.bars).groupby(labels, observed=True, dropna=False).transform("min")
    if not (stays := kept.tickets <= bars.to_numpy()).all():
        frame = frame[stays].reset_index(drop=True)
    notify(
        f"Kept {len(frame):,} of {source_rows:,} rows: all of each small class, and a uniform "
        "sample of each large one. The recipe's read.max_class_rows sets how many."
    )
    return Table(frame, table.layout, totals.round().astype(np.int64), source_rows)


def stood_for(table: Table, rows: pd.DataFrame, target: str | None) -> NDArray[np.float64]:
    """How many of the source's rows each of these, which are the table's, stands for."""
    if target is None or table.label_totals is None:
        return np.ones(len(rows))
    kept = table.frame[target].value_counts().to_dict()
    totals = table.label_totals.items()  # these still list any tiny class that was dropped
    each = {label: total / kept[label] for label, total in totals if kept.get(label)}
    return np.array(rows[target].map(each), float)


def _compacted(batch: pa.Table) -> pa.Table:
    """Each batch of a Parquet file brings a categorical's whole list, however few rows it keeps."""
    for at, field in enumerate(batch.schema):
        if pa.types.is_dictionary(kind := field.type) and not kind.ordered:
            cells = batch.column(at)
            if any(len(chunk.dictionary) > _LONG_LIST for chunk in cells.chunks):
                used = cells.cast(kind.value_type).dictionary_encode().cast(kind)
                batch = batch.set_column(at, field, used)
    return batch


def _target(names: Iterable[str], recipe: Recipe) -> str | None:
    return None if recipe.target is None else find_column(recipe.target, names, "the target")
