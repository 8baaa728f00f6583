"""A category that another column determines."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT
from duosynth.tables.rules.base import Cells, Columns, Rule, quantity, settable
from duosynth.tables.rules.clock import MAX_TIMESTAMPS, Part, part_of
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.syntax import quoted

Aspect = Part | Literal["value", "presence"]

_PARTS: tuple[Part, ...] = ("year", "month", "weekday", "hour", "day", "period")
_RARE, _MISSING = -1, -2
_EVIDENCE = 30
"""Rows that would break the rule if the columns were unrelated."""
_SPARE_RESULTS = 64


class Lookup(Rule):
    rule: Literal["lookup"] = "lookup"
    source: str
    aspect: Aspect = "value"
    keys: tuple[Annotated[int, Field(ge=_MISSING, le=2**31)], ...] = Field(min_length=1)
    """Codes of the source's aspect, rising."""
    results: tuple[float | None, ...]
    """For each key, the target's category code or number."""
    spare: tuple[float | None, ...] = ()
    """Results for the values that are invented in place of the source's rare categories."""

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.keys) != len(self.results):
            raise ValueError("a rule's keys and results do not agree")
        return self

    @classmethod
    def learn(
        cls,
        source: str,
        aspect: Aspect,
        target: str,
        frame: pd.DataFrame,
        columns: Columns,
        owners: Codes | None,
    ) -> Self | None:
        """Each common key's commonest result, where enough people have it."""
        column, cells = columns[target], frame[target]
        keys = _keys(columns[source], frame[source], aspect)
        if isinstance(column, CategoryColumn):
            results = column.codes(cells).astype(float)
            usable = results >= 0
        else:
            results, usable = quantity(columns, target).read(cells), np.ones(len(cells), bool)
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
        return (self.source,)

    def __str__(self) -> str:
        return f"{quoted(self.source)} -> {quoted(self.target)}"

    def meaning(self) -> str:
        what = {"value": self.source, "presence": f"whether {self.source} is missing"}
        return f"{self.target} is looked up from " + what.get(
            self.aspect, f"the {self.aspect} of {self.source}"
        )

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        keys = _keys(columns[self.source], cells[self.source], self.aspect)
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        results = np.array(self.results, float)[places]
        if (rare := keys == _RARE).any():
            # By its hash, so that an invented value has one result in every batch.
            spare = np.array(self.spare or self.results, float)
            hashes = pd.util.hash_array(cells[self.source][rare].astype(str).to_numpy(object))
            results[rare] = spare[hashes % len(spare)]
        column = columns[self.target]
        if not isinstance(column, CategoryColumn):
            cells[self.target] = quantity(columns, self.target).write(results)
            return
        if not set(self.results + self.spare) <= set(range(len(column.categories))):
            raise ValueError("a rule names a category that does not exist")
        cells[self.target] = column.from_codes(results.astype(np.int64), rng)


def aspects_of(column: Column) -> tuple[Aspect, ...]:
    """What of a column another may be looked up from."""
    if _discrete(column):
        return ("value",)
    parts = _PARTS if isinstance(column, TimestampColumn) and not column.specials else ()
    return (*parts, *(["presence"] if isinstance(column, Quantity) and column.nullable else []))  # type: ignore[arg-type]


def can_be_looked_up(column: Column) -> bool:
    return isinstance(column, CategoryColumn) or (isinstance(column, Numeric) and settable(column))


def find_lookups(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    targets = [name for name, column in columns.items() if _discrete(column)]
    if not targets:
        return
    order = rng.permutation(len(frame))
    codes = np.empty((len(targets), len(frame)), np.int32)
    for at, name in enumerate(targets):
        codes[at] = pd.factorize(frame[name], use_na_sentinel=False)[0][order]
    places = {name: at for at, name in enumerate(targets)}
    free = np.array([not plan.sets(name) for name in targets])
    for source, aspect in _sources(columns, plan):
        if aspect == "value":
            keys = codes[places[source]]
        else:
            keys = pd.factorize(_keys(columns[source], frame[source], aspect))[0][order]
        for at in _determined(keys, codes, np.flatnonzero(free)).tolist():
            if targets[at] != source and _evidence(keys, codes[at]) >= _EVIDENCE:
                rule = Lookup.learn(source, aspect, targets[at], frame, columns, plan.owners)
                free[at] = rule is None or not plan.add(rule)


def determines(
    source: str, aspect: Aspect, target: str, frame: pd.DataFrame, columns: Columns
) -> bool:
    cells = frame[source] if aspect == "value" else _keys(columns[source], frame[source], aspect)
    keys, codes = (pd.factorize(c, use_na_sentinel=False)[0] for c in (cells, frame[target]))
    return len(_determined(keys, codes[None], np.zeros(1, np.int64))) == 1


def _sources(columns: Columns, plan: Plan) -> Iterator[tuple[str, Aspect]]:
    """Finest first, and a category before a number that says the same."""

    def fineness(column: Column) -> tuple[bool, int, bool]:
        levels = getattr(column, "levels", 0) or len(getattr(column, "values", ()))
        return (
            not isinstance(column, Quantity) or bool(levels),
            -levels,
            isinstance(column, Quantity),
        )

    dated = [n for n, column in columns.items() if isinstance(column, TimestampColumn)]
    for column in sorted(columns.values(), key=fineness):
        for aspect in aspects_of(column):
            if aspect == "value" and plan.sets(column.name):
                continue
            if aspect not in _PARTS or column.name in dated[:MAX_TIMESTAMPS]:
                yield column.name, aspect


def _determined(keys: Codes, codes: NDArray[Any], candidates: Codes) -> Codes:
    """The candidates in which every row agrees with another row of its key."""
    witness = np.zeros(keys.max() + 1, np.int64)
    witness[keys] = np.arange(len(keys))
    start = 0
    while start < len(keys) and len(candidates):  # most fall in the first few rows
        rows = slice(start, 4 * start + 64)
        theirs = codes[np.ix_(candidates, witness[keys[rows]])]
        candidates = candidates[(codes[candidates, rows] == theirs).all(axis=1)]
        start = rows.stop
    return candidates


def _evidence(keys: Codes, codes: Codes) -> float:
    shared = codes[np.bincount(keys)[keys] >= CROWD]
    counts = np.bincount(shared)
    if not len(shared) or len(shared) - counts.max() < FREQUENT:
        return 0
    return float(len(shared) * (1 - ((counts / len(shared)) ** 2).sum()))


def _discrete(column: Column) -> bool:
    if isinstance(column, CategoryColumn):
        return column.levels > 1
    return isinstance(column, Numeric) and len(column.values) > 1 and settable(column)


def _keys(column: Column, cells: pd.Series, aspect: Aspect) -> Codes:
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
    return np.where(np.isnan(values), _MISSING, found).astype(np.int64)


def _stored(results: pd.Series) -> tuple[float | None, ...]:
    return tuple(None if np.isnan(result) else result for result in results.tolist())
