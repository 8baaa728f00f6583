"""The target column: its labels, their counts, and which one is rare."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from duosynth.core.errors import SettingError, TableError, notify
from duosynth.core.records import Record
from duosynth.recipe.model import MAX_ROWS, Label, Recipe
from duosynth.tables.io.layout import Table
from duosynth.tables.io.limits import MAX_CLASSES, too_many_classes
from duosynth.tables.io.names import find_column, folded
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import CROWD

__all__ = ["MAX_CLASSES", "SMALL_CLASS", "Classes", "labelled_rows"]

SMALL_CLASS = 50


class Classes(Record):
    """A table with no target has one class, with no label."""

    target: str | None = None
    dtype: str = "object"
    ordered: bool = False
    """Whether the target is an ordered categorical. Its categories are the labels, in turn."""
    labels: tuple[Label, ...] = ()
    counts: tuple[int, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    rare: int = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        labelled = len(self.counts) if self.target is not None else 0
        if len(self.labels) != labelled or not 0 <= self.rare < len(self.counts):
            raise ValueError("the classes and their counts do not agree")
        if min(self.counts) < 0 or not 0 < sum(self.counts) <= MAX_ROWS:
            raise ValueError("the class counts are out of range")
        if not pd.Index(self.labels, dtype=object).is_unique:
            raise ValueError("a class is listed twice")
        if self.dtype != "category":
            Storage(dtype=self.dtype)  # refuses any name but a column type's
        return self

    def encode(self, frame: pd.DataFrame) -> Codes:
        """Each row's class, or -1 for a label that is missing or unknown."""
        if self.target is None:
            return np.zeros(len(frame), np.int64)
        return pd.Index(self.labels).get_indexer(frame[self.target]).astype(np.int64)

    def is_rare(self, frame: pd.DataFrame) -> Mask:
        return self.encode(frame) == self.rare

    def features(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame if self.target is None else frame.drop(columns=self.target)

    def decode(self, codes: Codes) -> pd.Series:
        if self.dtype == "category":
            kind = pd.CategoricalDtype(list(self.labels), self.ordered)
            labels = pd.Series(self.labels, dtype=kind)
        else:
            labels = Storage(dtype=self.dtype).restore(pd.Series(self.labels, dtype=object))
        return labels.take(codes).reset_index(drop=True).rename(self.target)

    def find(self, wanted: Label) -> int:
        return find_label(wanted, self.labels, self.target)


def find_label(wanted: Label, labels: Sequence[Label], target: str | None) -> int:
    """The class that a user means, who may type `1` for 1.0 or `yes` for "Yes"."""
    for spelling in (str, _loosely):
        matches = [i for i, x in enumerate(labels) if spelling(x) == spelling(wanted)]
        if len(matches) == 1:
            return matches[0]
    known = ", ".join(map(str, labels))
    raise SettingError(f"{target!r} has no class {str(wanted)!r}. Choose from: {known}.")


def labelled_rows(table: Table, recipe: Recipe) -> tuple[pd.DataFrame, Classes]:
    """The rows that can be learned from, and their classes."""
    frame = table.frame
    if recipe.target is None:
        if recipe.positive is not None:
            raise SettingError("--positive names a class of the target. Pass --target too.")
        if len(frame) < CROWD:
            raise TableError(f"The table has {len(frame)} rows, and at least {CROWD} are needed.")
        total = len(frame) if table.label_totals is None else int(table.label_totals.sum())
        return frame, Classes(counts=(total,))
    target = find_column(recipe.target, frame.columns, "the target")
    cells = frame[target]
    totals = cells.value_counts() if table.label_totals is None else table.label_totals
    if unlabelled := int(cells.isna().sum()):
        unlabelled = unlabelled if table.source_rows is None else table.source_rows - totals.sum()
        notify(f"Left out {unlabelled:,} rows that have no {target!r}.")
    counts = _usable_counts(totals[totals > 0], target, recipe.drop_tiny_classes)
    storage = Storage.of(cells)
    if storage.categorical:
        counts = {
            label: counts[label] for label in cells.cat.categories.tolist() if label in counts
        }
    classes = Classes(
        target=target,
        dtype="category" if storage.categorical else storage.dtype,
        ordered=storage.categorical == "ordered",
        labels=tuple(counts),
        counts=tuple(counts.values()),
        rare=int(np.argmin(list(counts.values()))),
    )
    if recipe.positive is not None:
        classes = classes.model_copy(update={"rare": classes.find(recipe.positive)})
    known = classes.encode(frame) >= 0
    return (frame if known.all() else frame[known].reset_index(drop=True)), classes


def _usable_counts(totals: pd.Series, target: str, drop_tiny: bool) -> dict[Label, int]:
    if len(totals) > MAX_CLASSES:
        raise too_many_classes(target)
    pairs = zip(totals.index.tolist(), totals.tolist(), strict=True)
    counts = {label: n for label, n in sorted(pairs, key=lambda p: str(p[0])) if n >= CROWD}
    if not all(map(_is_label, counts)):
        raise TableError(
            f"The labels in {target!r} must be text, finite numbers or booleans. "
            f"If they only look like dates or times, pass --text {target!r}."
        )
    if len({folded(str(label)) for label in totals.index}) < len(totals):
        notify(f"Some labels in {target!r} differ only in case or spacing: each is its own class.")
    if tiny := len(totals) - len(counts):
        problem = f"{tiny} of the classes in {target!r} {'has' if tiny == 1 else 'have'}"
        problem += f" fewer than {CROWD} rows, too few to hide anyone among"
        if not drop_tiny:
            raise TableError(f"{problem}. Pass --drop-tiny-classes to leave such rows out.")
        notify(f"{problem}: those rows were left out.")
    if len(counts) < 2:
        raise TableError(
            f"{target!r} has {'only one class' if counts else 'no class'} to learn. A blank is no "
            "label: if it means no, fill it in. "
            "Name a column with two or more, or fit without --target."
        )
    for label, rows in counts.items():
        if rows < SMALL_CLASS:
            notify(f"Class {label!r} has only {rows} rows: expect a rough model and a weak audit.")
    return counts


def _is_label(label: object) -> bool:
    return math.isfinite(label) if isinstance(label, float) else isinstance(label, Label)


def _loosely(label: Label) -> str | float:
    text = str(label).strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text
