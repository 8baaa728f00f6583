"""Set aside real rows that the model never sees. Every figure in the audit is read against them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from duosynth.core.seeds import stream
from duosynth.recipe.model import Recipe
from duosynth.tables.classes import Classes, labelled_rows
from duosynth.tables.io.layout import Table
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Split:
    whole: Table
    """Every usable row."""
    train: Table
    """Carries the whole table's class totals, so a model of it samples those by default."""
    holdout: pd.DataFrame
    classes: Classes
    key: str | None = None
    """The column whose rows were kept together, if any."""


def split_table(table: Table, recipe: Recipe, seed: int) -> Split:
    """A random split within each class, of whole customers where a key repeats."""
    frame, classes = labelled_rows(table, recipe)
    labels = classes.encode(frame)
    held = _held_groups(np.arange(len(frame)), labels, recipe.holdout_share, seed)
    totals = pd.Series(classes.counts, index=list(classes.labels) or None)
    return Split(
        whole=Table(frame, table.layout, None if table.label_totals is None else totals),
        train=Table(_rows(frame, ~held), table.layout, totals),
        holdout=_rows(frame, held),
        classes=classes,
    )


def _held_groups(groups: Codes, labels: Codes, share: float, seed: int) -> Mask:
    """Hold out whole groups, those of the smallest class first so that it gets its share."""
    rng = stream(seed, "holdout")
    held = np.zeros(groups.max() + 1, bool)
    settled = held.copy()
    for label in np.argsort(np.bincount(labels), kind="stable"):
        rows = np.bincount(groups[labels == label], minlength=len(held))
        queue = rng.permutation(np.flatnonzero((rows > 0) & ~settled))
        reached = rows[held].sum() + np.concatenate([[0], np.cumsum(rows[queue])])
        # However small a class is, the model must still see a crowd of it.
        allowed = max(np.count_nonzero(reached <= rows.sum() - CROWD), 1)
        wanted = max(share * rows.sum(), 1)
        held[queue[: np.argmin(np.abs(reached[:allowed] - wanted))]] = True
        settled[queue] = True
    return held[groups]


def _rows(frame: pd.DataFrame, chosen: Mask) -> pd.DataFrame:
    return frame[chosen].reset_index(drop=True)
