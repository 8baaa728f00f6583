"""Keep a class's heap in a product, such as totals just under a limit, by scaling the price."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from duosynth.core.records import Record
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.rules.base import Cells, Columns, numeric, quantity
from duosynth.tables.rules.heaps import heap_lost_by_a_class
from duosynth.tables.rules.working import Working

_CLASS_ROWS = 1_000
_MARGIN = 0.02


class Scaling(Record):
    """Where a product is drawn from `low` to `high`, `source` gives way so that it lands there."""

    source: str
    low: float
    high: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not 0 < self.low <= self.high:
            raise ValueError("a product's range is broken")
        return self

    @classmethod
    def learn(
        cls,
        target: str,
        product: Working,
        frame: pd.DataFrame,
        columns: Columns,
        owners: Codes | None,
        labels: Codes,
    ) -> Self | None:
        """None unless a class of many people would lose a heap, and a source is free to move."""
        source = max(product.names(), key=lambda name: frame[name].nunique())
        if not isinstance(kind := columns[source], Numeric) or kind.values or kind.specials:
            return None
        column, classes = quantity(columns, target), []
        for rows in _one_for_each_person(owners, labels):
            own = product.read(frame[list(product.names())].take(rows), columns)
            apart = product.result(own | {source: np.roll(own[source], 1)})
            classes.append((column.read(frame[target].take(rows)), apart))
        if not len(heap := heap_lost_by_a_class(classes)):
            return None
        low, high = np.quantile(heap, [0.05, 0.95]) * [1 - _MARGIN, 1 + _MARGIN]
        low, high = _two_digits(low, np.floor), min(_two_digits(high, np.ceil), column.high)
        return cls(source=source, low=low, high=high) if low < high else None

    def apply(
        self, cells: Cells, columns: Columns, made: Floats, drawn: Floats, rng: np.random.Generator
    ) -> Floats:
        """Move the source in `cells`, and give the products that were `made` from it anew."""
        source = numeric(columns, self.source)
        rows = (drawn >= self.low) & (drawn <= self.high) & (made > 0)
        before = source.read(cells[self.source])
        # Through its fields, so that a price keeps its ending.
        fields = source.encode(cells[self.source][rows], rng)
        fields[:, 0] = before[rows] * drawn[rows] / made[rows]
        after = before.copy()
        after[rows] = source.read(source.decode(fields, rng))
        cells[self.source] = source.write(after)
        return np.divide(made * after, before, out=made.copy(), where=rows)


def _one_for_each_person(owners: Codes | None, labels: Codes) -> list[Codes]:
    """Some rows of each class, in a random order."""
    rows = np.random.default_rng(0).permutation(len(labels))
    classes = [rows[labels[rows] == label] for label in np.unique(labels)]
    if owners is not None:
        classes = [own[~pd.Index(owners[own]).duplicated()] for own in classes]
    return [own[:_CLASS_ROWS] for own in classes]


def _two_digits(number: float, way: np.ufunc) -> float:
    unit = 10 ** (np.floor(np.log10(number)) - 1)
    return float(way(number / unit) * unit)
