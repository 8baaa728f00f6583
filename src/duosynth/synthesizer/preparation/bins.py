"""Replace a sensitive number by its bin."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from duosynth.core.errors import SettingError, notify
from duosynth.core.records import Record
from duosynth.recipe.columns import ColumnOptions
from duosynth.recipe.model import Recipe
from duosynth.recipe.prepare import BinOptions
from duosynth.tables.io.names import folded
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, crowd_around, people_in

_NEARLY_EMPTY = 0.1  # of a quantile's rows
_MOST_BEYOND = 0.8  # of a column's different numbers


class Bins(Record):
    """By value, a number becomes its bin's lower edge; by quantile, the share of rows below it."""

    options: BinOptions
    cuts: tuple[float, ...] = ()
    """Where each quantile after the first begins."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.cuts) + 1 != (self.options.quantiles or 1):
            raise ValueError("the quantiles do not agree with their cuts")
        return self

    @classmethod
    def learn(
        cls,
        cells: pd.Series,
        options: BinOptions,
        owners: Codes | None = None,
        weights: Floats | None = None,
    ) -> Self:
        if cells.dtype.kind not in "iuf" or np.isfinite(_floats(cells)).sum() < CROWD:
            raise SettingError(
                f"prepare.bins needs a column of numbers, and {cells.name!r} is not one. "
                "Take it out of [prepare.bins]."
            )
        numbers = _floats(cells)
        if people_in(np.isfinite(numbers), owners) < CROWD:  # any cut would be their own number
            numbers = np.zeros(len(numbers))
        cuts = crowd_quantiles(numbers, options.quantiles or 1, owners, weights)
        return cls(options=options, cuts=tuple(_past_heaps(cuts, numbers).tolist()))

    def apply(self, cells: pd.Series) -> pd.Series:
        numbers, (width, edges) = _floats(cells), (self.options.width, self.options.edges)
        if width:
            # Rounding first keeps 0.3 in the bin that starts at 0.3, whatever floats make of it.
            binned = (np.floor((numbers / width).round(9)) * width).round(12)
        elif edges:
            binned = np.take(edges, np.searchsorted(edges[1:], numbers, side="right"))
        else:
            binned = np.searchsorted(self.cuts, numbers, side="right") / (len(self.cuts) + 1)
        result = pd.Series(binned + 0.0, cells.index, name=cells.name).mask(np.isnan(numbers))
        steps = [width] if width else edges or [0.5]
        if cells.dtype.kind == "f" or not all(step.is_integer() for step in steps):
            return result
        return result.astype("int64" if isinstance(cells.dtype, np.dtype) else "Int64")


def declared_for_bins(recipe: Recipe, real: pd.DataFrame, bins: Mapping[str, Bins]) -> Recipe:
    """A binned column keeps its bounds, as the bins that hold them, and its say on blanks."""
    columns, binned = dict(recipe.columns), {folded(name): name for name in bins}
    for name, said in recipe.columns.items():
        if found := binned.get(folded(name)):
            ends = bins[found].apply(_bounds(said, real[found]))
            low, high = (None if np.isnan(end) else end for end in ends)
            columns[name] = ColumnOptions(min=low, max=high, missing=said.missing)
    return recipe.model_copy(update={"columns": columns})


def _bounds(said: ColumnOptions, cells: pd.Series) -> pd.Series:
    """Bounds that were written for the bins, such as 0 and 1, would leave only one of them."""
    ends = pd.to_numeric(pd.Series([said.min, said.max]), errors="coerce").astype(float)
    numbers = np.unique(_floats(cells.dropna()))
    if np.mean((numbers < ends[0]) | (numbers > ends[1])) <= _MOST_BEYOND:
        return ends
    notify(
        f"Ignored the min and max of {cells.name!r}: nearly all of its numbers lie beyond them. "
        "Give them as real numbers, and not as bins."
    )
    return ends * np.nan


def _past_heaps(cuts: Floats, numbers: Floats) -> Floats:
    """A number that fills whole quantiles takes the first, and so stays apart from higher ones."""
    rising = np.sort(numbers[~np.isnan(numbers)])
    sizes = np.diff(np.searchsorted(rising, cuts), prepend=0)
    on_a_heap = (sizes < _NEARLY_EMPTY * len(rising) / (len(cuts) + 1)) & (cuts < rising[-1])
    # The few below a heap may be a mark, such as -1. They keep their bin if the heap has another.
    on_a_heap &= (sizes == 0) | (cuts != np.append(cuts[1:], np.nan))
    return cuts + on_a_heap * np.maximum(np.spacing(np.abs(cuts)), np.finfo(float).tiny)


def crowd_quantiles(
    numbers: Floats, parts: int, owners: Codes | None, weights: Floats | None = None
) -> Floats:
    """Cuts into equal parts. Each is an average of a crowd, never one person's own value."""
    rows = np.flatnonzero(np.isfinite(numbers))
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    known, people = numbers[rows], rows if owners is None else owners[rows]
    ends = np.cumsum(np.ones_like(rows) if weights is None else weights[rows])
    places = np.searchsorted(ends, np.arange(1, parts) * ends[-1] // parts, "right")
    crowds = (known[crowd_around(place, people)] for place in places.tolist())
    return np.sort([crowd.mean().clip(crowd[0], crowd[-1]) for crowd in crowds])


def _floats(cells: pd.Series) -> Floats:
    return cells.to_numpy(float, na_value=np.nan)
