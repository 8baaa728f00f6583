"""A category that says which band a number is in: a grade, an age group, a flag for large sums."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, people_in
from duosynth.tables.rules.base import Columns, misses, quantity, some_rows, strays_in
from duosynth.tables.rules.lookup import MISSING, Lookup, results_of
from duosynth.tables.rules.lookups import is_discrete, is_evident
from duosynth.tables.rules.plan import Plan

MAX_BANDS = 32
_REPEATS = 2  # a flag for a middle band has the same result on both sides of it
_VALUES_IN_A_BAND = 3
_SCREEN_ROWS, _UNUSUAL_ROWS = 1_000, 12
_FEWER_CHANGES = 4


class Bands(Lookup):
    """A key is the number of `edges` that the source has reached."""

    rule: Literal["bands"] = "bands"  # type: ignore[assignment]
    edges: tuple[float, ...] = Field(min_length=1, max_length=MAX_BANDS - 1)
    # The engine still draws the band, which steadies the number and its ties in a small class.
    replaces: ClassVar[bool] = False

    def meaning(self) -> str:
        return f"{self.target} is looked up from the band that {self.source} is in"

    def keys_of(self, columns: Columns, cells: pd.Series) -> Codes:
        return _keys(quantity(columns, self.source).read(cells), self.edges)


def find_bands(frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator) -> None:
    targets = [n for n, column in columns.items() if is_discrete(column) and not plan.sets(n)]
    if not targets:
        return
    sample = frame.take(_screen_rows(frame[targets], rng.spawn(1)[0]))
    codes = np.array([pd.factorize(sample[name], use_na_sentinel=False)[0] for name in targets])
    most = codes.max(axis=1) + _REPEATS + 2 * strays_in(len(frame))
    for source in (name for name, column in columns.items() if has_bands(column)):
        values = quantity(columns, source).read(sample[source])
        rising = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        changes, by_chance = (
            np.count_nonzero(np.diff(codes.take(order, axis=1)), axis=1)
            for order in (rising, np.sort(rising))
        )
        hopeful = (changes > 0) & (changes <= np.minimum(most, by_chance / _FEWER_CHANGES))
        for target in (targets[at] for at in np.flatnonzero(hopeful)):
            if rule := learn_bands(source, target, frame, columns, plan.owners):
                plan.add(rule)


def _screen_rows(targets: pd.DataFrame, rng: np.random.Generator) -> Codes:
    """Some rows in a random order, with a few in which each target has an unusual value."""
    rows = some_rows(targets, _SCREEN_ROWS, rng)
    extra = []
    for _, cells in targets.items():
        counts = cells.take(rows).value_counts(dropna=False)
        if len(rows) - counts.iloc[0] < _UNUSUAL_ROWS:
            unusual = np.flatnonzero(~cells.isin(counts.index[:1]))
            extra.append(rng.permutation(unusual)[:_UNUSUAL_ROWS])
    return rng.permutation(np.unique(np.concatenate([rows, *extra])))


def has_bands(column: Column) -> bool:
    """A number with few values has a lookup instead."""
    return isinstance(column, Numeric) and not is_discrete(column)


def learn_bands(
    source: str, target: str, frame: pd.DataFrame, columns: Columns, owners: Codes | None
) -> Bands | None:
    """None unless a few bands, each of several people, give the target."""
    values = quantity(columns, source).read(frame[source])
    results, usable = results_of(columns[target], frame[target])
    codes, strays = pd.factorize(results, use_na_sentinel=False)[0], strays_in(len(frame))
    known = usable & ~np.isnan(values)
    edges = tuple(
        _edge(below, above, common=people_in(values == below, owners) >= CROWD)
        for below, above in _borders(values[known], codes[known], strays)
    )
    if not edges:
        return None
    keys = _keys(values, edges)
    if min(people_in(known & (keys == key), owners) for key in range(len(edges) + 1)) < CROWD:
        return None
    table = Lookup.from_keys(source, "value", target, keys, frame, columns, owners)
    if table is None or not is_evident(keys[known], codes[known]):
        return None
    wrong = misses(table.results_for(keys)[usable], results[usable])
    return Bands(**table.model_dump(exclude={"rule"}), edges=edges) if wrong <= strays else None


def _borders(values: Floats, codes: Codes, strays: int) -> list[list[float]]:
    """The values on either side of each change of code, if there are only a few."""
    counts = pd.DataFrame({"value": values, "code": codes}).value_counts().reset_index()
    usual = counts.drop_duplicates("value").sort_values("value")
    stretch = usual["code"].diff().ne(0).cumsum()
    usual = usual[usual.groupby(stretch)["count"].transform("sum") > strays]
    starts = np.flatnonzero(np.diff(usual["code"])) + 1
    most = min(MAX_BANDS, usual["code"].nunique() + _REPEATS, len(usual) // _VALUES_IN_A_BAND)
    return (
        [] if len(starts) >= most else [usual["value"].iloc[s - 1 : s + 1].tolist() for s in starts]
    )


def _edge(below: float, above: float, *, common: bool) -> float:
    """The roundest number that parts the two. It lies just above `below` only if that is common."""
    centre = below / 2 + above / 2
    for decimals in range(-int(np.log10(max(abs(below), abs(above)))) - 2, 16):
        for edge in (round(centre, decimals), round(2 * centre, decimals) / 2):
            if below < edge <= above or (common and edge == below):
                return max(edge, float(np.nextafter(below, np.inf)))
    return centre


def _keys(values: Floats, edges: tuple[float, ...]) -> Codes:
    return np.where(np.isnan(values), MISSING, np.searchsorted(edges, values, "right"))
