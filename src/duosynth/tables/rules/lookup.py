"""A category that another column determines."""

from collections.abc import Set
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field as Constraint
from pydantic import model_validator

from duosynth.tables.kinds.base import Column, ModelledColumn
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes, Field, Floats, Mask
from duosynth.tables.protection import CROWD
from duosynth.tables.rules.base import Cells, Columns, OneSourceRule, numbers, of_kind, quantity
from duosynth.tables.rules.clock import Part, part_of
from duosynth.tables.rules.pools import INVENTED, Pools, invented, with_values

Aspect = Part | Literal["value", "presence"]

_RARE, MISSING = -1, -2
_SPARE_RESULTS = 64


class Lookup(OneSourceRule):
    rule: Literal["lookup"] = "lookup"
    aspect: Aspect = "value"
    keys: tuple[Annotated[int, Constraint(ge=MISSING, le=2**31)], ...] = Constraint(min_length=1)
    """Codes of the source's aspect, rising."""
    results: tuple[float | None, ...]
    """For each key, the target's category code or number."""
    spare: tuple[float | None, ...] = ()
    """Results for the values that are invented in place of the source's rare categories."""
    pools: Pools | None = None
    """Instead of those, where the engine draws the target for the rows with such a value."""
    after: str | None = None
    """The source's previous target, whose pools these divide, as cities do a state's."""

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.keys) != len(self.results):
            raise ValueError("a rule's keys and results do not agree")
        return self

    @classmethod
    def from_keys(
        cls,
        source: str,
        aspect: Aspect,
        target: str,
        keys: Codes,
        frame: pd.DataFrame,
        columns: Columns,
        owners: Codes | None,
    ) -> Self | None:
        """Each common key's commonest result, where enough people have it."""
        results, usable = results_of(columns[target], frame[target])
        pairs = pd.DataFrame({"key": keys, "result": results})
        if owners is not None:
            usable &= ~pairs.assign(owner=owners).duplicated().to_numpy()
        pairs = pairs[usable]
        counts = pairs[pairs["key"] != _RARE].value_counts(dropna=False)
        best = counts[counts >= CROWD].reset_index().drop_duplicates("key").sort_values("key")
        if best.empty:
            return None
        spare = pairs["result"][pairs["key"] == _RARE]
        spare = spare[spare.groupby(spare, dropna=False).transform("size") >= CROWD].sort_values()
        return cls(
            target=target,
            source=source,
            aspect=aspect,
            keys=tuple(best["key"].tolist()),
            results=_stored(best["result"]),
            spare=_stored(spare.iloc[:: len(spare) // _SPARE_RESULTS + 1]),
        )

    def sources(self) -> tuple[str, ...]:
        return (self.source,) if self.after is None else (self.source, self.after)

    def names(self) -> frozenset[str]:
        return frozenset((self.source, self.target))

    def meaning(self) -> str:
        what = {"value": self.source, "presence": f"whether {self.source} is missing"}
        return f"{self.target} is looked up from " + what.get(
            self.aspect, f"the {self.aspect} of {self.source}"
        )

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return self._drawn(columns).fields() if self.pools else ()

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        if self.pools is None:
            return super().encode(frame, columns, rng)
        return self._drawn(columns).encode(frame[self.target], rng)

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        keys = self.keys_of(columns, cells[self.source])
        results, rare = self.results_for(keys), keys == _RARE
        if self.pools and rare.any():
            places = self._choose_invented(self.pools, cells, columns, rare, own[rare], rng)
            results[rare] = self.pools.results_at(places)
        elif rare.any():
            # By its hash, so that an invented value has one result in every batch.
            spare = np.array(self.spare or self.results, float)
            hashes = pd.util.hash_array(cells[self.source][rare].astype(str).to_numpy(object))
            results[rare] = spare[hashes % len(spare)]
        column = columns[self.target]
        pooled = set(self.pools.results if self.pools else ())
        named = {*self.results, *self.spare} | (pooled - {INVENTED} if column.invents else pooled)
        check_results(column, named)
        cells[self.target] = cells_of(columns, self.target, results, rng)
        rows = results == INVENTED
        if self.pools and isinstance(column, CategoryColumn) and rows.any():
            values = invented(column, self.pools.inventions(column)[places[rows[rare]]])
            cells[self.target] = with_values(column, cells[self.target], rows, values)

    def keys_of(self, columns: Columns, cells: pd.Series) -> Codes:
        return keys_by(self.aspect, columns[self.source], cells)

    def results_for(self, keys: Codes) -> Floats:
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.array(self.results, float)[places]

    def _drawn(self, columns: Columns) -> ModelledColumn:
        return of_kind(columns, self.target, ModelledColumn)  # type: ignore[type-abstract]

    def _choose_invented(
        self,
        pools: Pools,
        cells: Cells,
        columns: Columns,
        rare: Mask,
        own: Floats,
        rng: np.random.Generator,
    ) -> Codes:
        """Give these rows invented values that have their drawn results, and say which."""
        source, target = of_kind(columns, self.source, CategoryColumn), self._drawn(columns)
        values = invented(source, np.arange(sum(pools.sizes)))
        wanted = results_of(target, target.decode(own, rng))[0]
        places = pools.places(cells[self.source][rare], values, wanted, rng)
        cells[self.source] = with_values(source, cells[self.source], rare, values[places])
        return places


def results_of(column: Column, cells: pd.Series) -> tuple[Floats, Mask]:
    """Category codes or numbers, and the rows whose category is not a rare one."""
    if isinstance(column, CategoryColumn):
        codes = column.codes(cells)
        return codes.astype(float), codes >= 0
    return numbers(column, cells), np.ones(len(cells), bool)


def cells_of(columns: Columns, name: str, results: Floats, rng: np.random.Generator) -> pd.Series:
    if isinstance(column := columns[name], CategoryColumn):
        return column.from_codes(results.astype(np.int64).clip(0), rng)
    return quantity(columns, name).write(results)


def check_results(column: Column, named: Set[float | None]) -> None:
    if isinstance(column, CategoryColumn) and not named <= set(range(len(column.categories))):
        raise ValueError("a rule names a category that does not exist")


def keys_by(aspect: Aspect, column: Column, cells: pd.Series) -> Codes:
    if aspect == "presence":
        return cells.isna().to_numpy(np.int64)
    if isinstance(column, CategoryColumn) and aspect == "value":
        return column.codes(cells)
    if isinstance(column, Numeric) and aspect == "value":
        values = column.read(cells)
        found = pd.Index(column.values).get_indexer(values)
    elif isinstance(column, TimestampColumn) and aspect != "value":
        values = found = part_of(column.read(cells), aspect)
    else:
        raise ValueError("a rule names a column of the wrong kind")
    return np.where(np.isnan(values), MISSING, found).astype(np.int64)


def _stored(results: pd.Series) -> tuple[float | None, ...]:
    return tuple(None if np.isnan(result) else result for result in results.tolist())
