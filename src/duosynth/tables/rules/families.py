"""Show an engine what is looked up from very many categories: a zip's state, a shop's trade.

Such categories share levels, so a class's leaning to some states would be lost among them.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import MAX_FAMILIES, CategoryColumn
from duosynth.tables.matrix import MAX_LEVELS, Codes
from duosynth.tables.rules.base import Columns, Rule
from duosynth.tables.rules.lookup import Lookup
from duosynth.tables.rules.patchy import Patchy


def with_families(columns: Columns, rules: Sequence[Rule]) -> dict[str, Column]:
    """A family is the categories that agree in the coarsest results, as many as one field holds."""
    found = dict(columns)
    for name, column in columns.items():
        if not isinstance(column, CategoryColumn) or column.levels <= MAX_LEVELS:
            continue
        families = np.zeros(len(column.categories), np.int64)
        for results in sorted(_looked_up(column, rules), key=np.max):
            finer = pd.factorize(families * (results.max() + 1) + results)[0]
            families = finer if finer.max() < MAX_FAMILIES else families
        if families.any():
            found[name] = column.model_copy(update={"families": tuple(families.tolist())})
    return found


def _looked_up(column: CategoryColumn, rules: Sequence[Rule]) -> Iterator[Codes]:
    """For each lookup from the column, a code of every category's result, or 0 if it has none."""
    for rule in (rule.inner if isinstance(rule, Patchy) else rule for rule in rules):
        if isinstance(rule, Lookup) and rule.source == column.name:
            keys = np.arange(len(column.categories))
            codes = pd.factorize(rule.results_for(keys), use_na_sentinel=False)[0]
            yield np.where(np.isin(keys, rule.keys), codes + 1, 0)
