"""The invented values of a lookup's source, shared out among its results.

The engine draws a row's result, and the row takes an invented value that has it. So the target
keeps its ties to the class, and each invented value still has one result.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD

INVENTED = -1
"""The result that stands for an invented category of the target."""
_MOST_VALUES = 100_000
_CLOSED = -1


class Pools(Record):
    """Runs of invented values, which lie end to end. A value is known by its place among them."""

    results: tuple[float | None, ...] = Field(min_length=1)
    sizes: tuple[Annotated[int, Field(ge=1)], ...]
    within: tuple[Annotated[int, Field(ge=_CLOSED, le=_MOST_VALUES)], ...]
    """Which of the previous target's pools each lies in. No row leaves it, or moves if closed."""

    @model_validator(mode="after")
    def _paired(self) -> Self:
        alike = len(self.results) == len(self.sizes) == len(self.within)
        if not alike or sum(self.sizes) > _MOST_VALUES:
            raise ValueError("a rule's pools do not agree")
        return self

    def places(
        self, held: pd.Series, values: NDArray[Any], wanted: Floats, rng: np.random.Generator
    ) -> Codes:
        """For rows that hold these values, one with the wanted result, where they can reach one."""
        known = dict(zip(values.tolist(), range(len(values)), strict=True))
        places = np.array([known.get(value, -1) for value in held.tolist()], np.int64)
        places[places < 0] = rng.integers(0, len(values), int(np.sum(places < 0)))
        sizes, within = np.array(self.sizes), np.array(self.within)
        ids = pd.factorize(np.append(np.array(self.results, float), wanted), use_na_sentinel=False)
        offered, asked = np.split(ids[0], [len(sizes)])
        by_pair = {pair: at for at, pair in enumerate(zip(within, offered, strict=True))}
        pairs = zip(within[self._at()[places]], asked, strict=True)
        pools = np.array([by_pair.get(pair, -1) for pair in pairs], np.int64)
        moved = np.cumsum(sizes)[pools] - 1 - rng.integers(0, sizes[pools])
        return np.where((pools >= 0) & (within[pools] != _CLOSED), moved, places)

    def results_at(self, places: Codes) -> Floats:
        return np.array(self.results, float)[self._at()[places]]

    def inventions(self, target: CategoryColumn) -> Codes:
        """By place, which invented category a value has. No two pools share one."""
        pools = self._at()
        inventing = np.array(self.results, float)[pools] == INVENTED
        shares = np.cumsum(inventing) * target.inventions // max(inventing.sum(), 1)
        starts = (np.diff(pools, prepend=-1) != 0) | (np.diff(shares, prepend=-1) != 0)
        return np.cumsum(starts & inventing) - 1

    def _at(self) -> Codes:
        """By place, its pool."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


@dataclass(frozen=True)
class RareValues:
    """A source's real rare values, which each of its targets divides further."""

    rows: pd.DataFrame
    """The value and the person of each row that holds one, indexed by the row's place."""
    pools: Codes
    closed: Mask
    """The values that have an invented result, which a row would lose by taking another value."""

    @classmethod
    def of(
        cls, column: CategoryColumn, cells: pd.Series, results: list[Floats], owners: Codes | None
    ) -> Self:
        """`results` has every row's, for each target."""
        at = np.flatnonzero(column.codes(cells) < 0)
        values = pd.factorize(cells.take(at), use_na_sentinel=False)[0]
        if column.inventions < column.replaced:
            values = _merged(values, np.column_stack(results)[at], column.inventions)
        rows = pd.DataFrame({"value": values, "who": at if owners is None else owners[at]}, at)
        count = min(values.max(initial=-1) + 1, _MOST_VALUES)
        return cls(rows[values < count], np.zeros(count, np.int64), np.zeros(count, bool))

    def divided(self, results: Floats, usual: float, *, invents: bool) -> tuple[Pools, Self]:
        """`results` has every row's. `usual` takes the place of those that too few people have."""
        ids, listed = pd.factorize(
            np.append(usual, results[self.rows.index]), use_na_sentinel=False
        )
        ids = self._shared(ids[1:], invents)
        pairs = self.pools * len(listed) + ids
        _, firsts, pools = np.unique(pairs, return_index=True, return_inverse=True)
        made = Pools(
            results=tuple(None if np.isnan(r) else r for r in listed[ids[firsts]].tolist()),
            sizes=tuple(np.bincount(pools).tolist()),
            within=tuple(np.where(self.closed, _CLOSED, self.pools)[firsts].tolist()),
        )
        closed = self.closed | (invents & (ids == 0))
        return made, replace(self, pools=pools, closed=closed)

    def _shared(self, ids: Codes, invents: bool) -> Codes:
        """From each row's result, each value's: one that enough people in its pool have, or 0."""
        if invents:
            ids = np.where(self._crowded(ids), ids, 0)
        kept = pd.Series(ids).where(self._crowded(ids))
        kept = kept.groupby(self.rows["value"].to_numpy()).first()
        # The others join their neighbours, and so swell each pool in proportion.
        kept = kept.groupby(self.pools).ffill().groupby(self.pools).bfill()
        return kept.fillna(0).to_numpy(np.int64)

    def _crowded(self, ids: Codes) -> Mask:
        groups = self.rows["who"].groupby([self.pools[self.rows["value"]], ids])
        return groups.transform("nunique").to_numpy() >= CROWD


def _merged(values: Codes, results: Floats, wanted: int) -> Codes:
    """The rows' values, as about `wanted` ones. Only those with the same results become one."""
    firsts = pd.DataFrame(results[np.unique(values, return_index=True)[1]])
    alike = firsts.groupby(list(firsts), dropna=False)
    groups = alike.ngroup().to_numpy()
    quotas = np.maximum(np.bincount(groups) * wanted // len(firsts), 1)
    turns = alike.cumcount().to_numpy() % quotas[groups]
    return pd.factorize((groups * len(firsts) + turns)[values])[0]


def invented(column: CategoryColumn, places: Codes) -> NDArray[Any]:
    """The values that stand in for a column's rare categories."""
    if column.stand_in is None:
        raise ValueError("a rule names a column of the wrong kind")
    return np.array(column.storage.from_texts(column.stand_in.render(places, 0)), object)


def with_values(
    column: CategoryColumn, cells: pd.Series, rows: Mask, values: NDArray[Any]
) -> pd.Series:
    spread = np.full(len(cells), None, object)
    spread[rows] = values
    return column.overwritten(cells, rows, pd.Series(spread, cells.index, object))
