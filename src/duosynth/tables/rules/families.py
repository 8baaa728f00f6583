"""Show an engine what very many categories determine, or nearly: a zip's state, a shop's trade.

Such categories share levels, among which a state and a class's leaning to it would be lost.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import MAX_FAMILIES, CategoryColumn
from duosynth.tables.kinds.likeness import witnesses
from duosynth.tables.matrix import MAX_LEVELS, Codes
from duosynth.tables.rules.base import EVIDENCE, Columns
from duosynth.tables.rules.lookups import is_discrete, learn_lookup
from duosynth.tables.rules.rare_sources import distinct_values

_MOST_DIFFERING = 0.2
"""Two people of one category differ in a result at most this share as often as any two do."""


def with_families(frame: pd.DataFrame, columns: Columns, owners: Codes | None) -> dict[str, Column]:
    """A family is the categories that agree in the coarsest results, as many as one field holds."""
    found = dict(columns)
    for name, column in columns.items():
        if not isinstance(column, CategoryColumn) or column.levels <= MAX_LEVELS:
            continue
        families = np.zeros(len(column.categories), np.int64)
        for results in _usual_results(column, frame, columns, owners):
            finer = pd.factorize(families * (results.max() + 1) + results)[0]
            families = finer if finer.max() < MAX_FAMILIES else families
        if families.any():
            found[name] = column.model_copy(update={"families": tuple(families.tolist())})
    return found


def _usual_results(
    source: CategoryColumn, frame: pd.DataFrame, columns: Columns, owners: Codes | None
) -> Iterator[Codes]:
    """For each column that it determines, a code for every category: 0 if no crowd has one."""
    codes, keys = source.codes(frame[source.name]), np.arange(len(source.categories))
    codes[frame[source.name].isna()] = -1
    rows = witnesses(codes, keys, owners, np.random.default_rng(0))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    coarse = (c for c in columns.values() if is_discrete(c) and distinct_values(c) < MAX_FAMILIES)
    for target in sorted(coarse, key=distinct_values):
        if _follows(codes[rows], pd.factorize(frame[target.name].take(rows))[0]) and (
            rule := learn_lookup(source.name, "value", target.name, frame, columns, owners)
        ):
            results = pd.factorize(rule.results_for(keys), use_na_sentinel=False)[0]
            yield np.where(np.isin(keys, rule.keys), results + 1, 0)


def _follows(keys: Codes, results: Codes) -> bool:
    """`keys` rise, and a negative result is a blank."""
    keys, results = keys[results >= 0], results[results >= 0]
    alike = np.diff(keys) == 0
    by_chance = alike.sum() * (1 - np.sum((np.bincount(results) / max(len(results), 1)) ** 2))
    differing = np.count_nonzero(np.diff(results)[alike])
    return bool(by_chance >= EVIDENCE and differing <= _MOST_DIFFERING * by_chance)
