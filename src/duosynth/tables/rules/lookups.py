"""Find the categories that another column determines."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD, FREQUENT
from duosynth.tables.rules.base import EVIDENCE, Columns, is_plain_number, settable, strays_in
from duosynth.tables.rules.clock import MAX_TIMESTAMPS, Part
from duosynth.tables.rules.lookup import Aspect, Lookup, keys_by
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.rare_sources import RareSources, distinct_values

_PARTS: tuple[Part, ...] = ("year", "month", "weekday", "hour", "day", "period")


def aspects_of(column: Column) -> tuple[Aspect, ...]:
    """What of a column another may be looked up from."""
    if is_discrete(column):
        return ("value",)
    parts = _PARTS if isinstance(column, TimestampColumn) and not column.specials else ()
    return (*parts, *(["presence"] if isinstance(column, Quantity) and column.nullable else []))  # type: ignore[arg-type]


def can_be_looked_up(column: Column) -> bool:
    return isinstance(column, CategoryColumn) or is_plain_number(column)


def find_lookups(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    targets = [name for name, column in columns.items() if is_discrete(column)]
    if not targets:
        return
    order = rng.permutation(len(frame))
    codes = np.empty((len(targets), len(frame)), np.int32)
    for at, name in enumerate(targets):
        codes[at] = pd.factorize(frame[name], use_na_sentinel=False)[0][order]
    places = {name: at for at, name in enumerate(targets)}
    free = np.array([not plan.sets(name) for name in targets])
    rare = RareSources(frame, columns, plan)
    passes = sorted({0, strays_in(len(frame))})  # an exact source comes before a nearly exact one
    for strays, (source, aspect) in ((n, s) for n in passes for s in _sources(columns, plan)):
        if aspect == "value":
            keys = codes[places[source]]
        else:
            keys = pd.factorize(keys_by(aspect, columns[source], frame[source]))[0][order]
        rules = (
            learn_lookup(source, aspect, targets[at], frame, columns, plan.owners)
            for at in _determined(keys, codes, np.flatnonzero(free), strays).tolist()
            if targets[at] != source and is_evident(keys, codes[at])
        )
        for name in (*rare.add(source, list(filter(None, rules))), *rare.chosen):
            free[places[name]] = False


def learn_lookup(
    source: str,
    aspect: Aspect,
    target: str,
    frame: pd.DataFrame,
    columns: Columns,
    owners: Codes | None,
) -> Lookup | None:
    keys = keys_by(aspect, columns[source], frame[source])
    return Lookup.from_keys(source, aspect, target, keys, frame, columns, owners)


def best_aspect(
    source: str, aspects: tuple[Aspect, ...], target: str, frame: pd.DataFrame, columns: Columns
) -> tuple[Aspect | None, int]:
    """The one that leaves the fewest rows without their key's commonest result, and how many."""

    def wrong(aspect: Aspect) -> int:
        cells = frame[source]
        keys = cells.to_numpy() if aspect == "value" else keys_by(aspect, columns[source], cells)
        pairs = pd.DataFrame({"key": keys, "result": frame[target]}).value_counts(dropna=False)
        return len(frame) - int(pairs.groupby("key", dropna=False).max().sum())

    return min(((a, wrong(a)) for a in aspects), key=lambda pair: pair[1], default=(None, 0))


def _sources(columns: Columns, plan: Plan) -> Iterator[tuple[str, Aspect]]:
    """Finest first, and a category before a number that says the same."""

    def fineness(column: Column) -> tuple[bool, int, bool]:
        levels = distinct_values(column)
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


def _determined(keys: Codes, codes: NDArray[Any], candidates: Codes, strays: int) -> Codes:
    """The candidates in which all rows but the strays agree with another row of their key."""
    witness = np.zeros(keys.max() + 1, np.int64)
    witness[keys] = np.arange(len(keys))
    start, wrong = 0, np.zeros(len(codes), np.int64)
    while start < len(keys) and len(candidates):  # most fall in the first few rows
        rows = slice(start, 4 * start + 64)
        theirs = codes[np.ix_(candidates, witness[keys[rows]])]
        wrong[candidates] += (codes[candidates, rows] != theirs).sum(axis=1)
        candidates = candidates[wrong[candidates] <= strays]
        start = rows.stop
    return candidates


def is_evident(keys: Codes, codes: Codes) -> bool:
    """Whether many rows would break a lookup if the two were unrelated."""
    shared = codes[np.bincount(keys)[keys] >= CROWD]
    counts = np.bincount(shared)
    if not len(shared) or len(shared) - counts.max() < FREQUENT:
        return False
    return bool(len(shared) * (1 - ((counts / len(shared)) ** 2).sum()) >= EVIDENCE)


def is_discrete(column: Column) -> bool:
    if isinstance(column, CategoryColumn):
        return column.levels > 1
    return isinstance(column, Numeric) and len(column.values) > 1 and settable(column)
