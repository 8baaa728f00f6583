"""The target column of the three tables: its classes, and which one is rare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError, TableError
from duosynth.evaluation.cells import ROLES, as_codes
from duosynth.recipe.model import Label, Recipe
from duosynth.tables.classes import MAX_CLASSES, find_label
from duosynth.tables.io.api import find_column
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD


@dataclass(frozen=True)
class Labels:
    codes: list[Codes]
    rows: list[Codes]
    """The rows of each table that take part."""
    target: str | None = None
    names: tuple[str, ...] = ()
    rare: int | None = None
    notes: tuple[str, ...] = ()


def read_labels(frames: Sequence[pd.DataFrame], recipe: Recipe) -> Labels:
    everyone = [np.arange(len(frame)) for frame in frames]
    if recipe.target is None:
        if recipe.positive is not None:
            raise SettingError("--positive names a class of the target. Pass --target too.")
        return Labels([np.zeros_like(rows) for rows in everyone], everyone)
    target = find_column(recipe.target, frames[0].columns, "the target")
    for role, frame in zip(ROLES, frames, strict=True):
        if target not in frame:
            raise TableError(f"The {role} has no column {target!r}, which is the target. Add it.")
    found, values = as_codes([frame[target] for frame in frames])
    raw = [np.nan_to_num(codes, nan=-1).astype(np.int64) for codes in found]
    counts = np.bincount(np.r_[raw[0], raw[1]] + 1, minlength=len(values) + 1)[1:]
    kept = np.flatnonzero(counts >= (CROWD if recipe.drop_tiny_classes else 1))
    _check_classes(target, len(kept), len(np.intersect1d(kept, raw[0])))
    kept = kept[np.argsort([str(value) for value in values[kept]], kind="stable")]
    codes = [pd.Index(kept).get_indexer(own).astype(np.int64) for own in raw]
    rare = _rare_class(target, values[kept], counts[kept], recipe.positive)
    rows = [np.flatnonzero(codes[0] >= 0), np.flatnonzero(codes[1] >= 0), everyone[2]]
    for role, own in zip(ROLES, codes, strict=True):
        if (own < 0).all():
            raise TableError(
                f"No {target!r} in the {role} is a class of the training table. "
                "Spell the labels alike in all three tables."
            )
    left_out = len(frames[0]) + len(frames[1]) - len(rows[0]) - len(rows[1])
    names = [
        str(value) if count >= CROWD or i == rare else f"(tiny class {i + 1})"
        for i, (value, count) in enumerate(zip(values[kept], counts[kept], strict=True))
    ]
    notes = (f"Left out {left_out:,} real rows with no usable {target!r}.",) if left_out else ()
    return Labels(codes, rows, target, tuple(names), rare, notes)


def _check_classes(target: str, classes: int, trained_on: int) -> None:
    if classes > MAX_CLASSES or trained_on < 2:
        raise TableError(
            f"{target!r} has {classes if classes > MAX_CLASSES else trained_on:,} different "
            f"value(s) in the real rows, and a target needs 2 to {MAX_CLASSES}. "
            "Name the column that holds the class."
        )


def _rare_class(target: str, values: pd.Index, counts: Codes, positive: Label | None) -> int:
    if positive is None:
        return int(counts.argmin())
    return find_label(positive, list(map(str, values)), target)
