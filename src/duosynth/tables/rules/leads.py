"""Workings that give a number far more often than by chance: what a formula is chosen from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from duosynth.tables.conditions import Mask
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Floats
from duosynth.tables.rules.formula import FORMS, Working, leeway, worked_out

LEAST_SHARE = 0.05
_USUAL_SHARE = 0.7
_SCREEN_ROWS = 160
_TRIED_FOR_EACH_TARGET = 12
_OVER_CHANCE = 10
_OVER_ONE_TERM = 4
_OVER_ONE_TERM_IF_USUAL = 1.5  # a quantity of 2 or 3 is often right by chance

Values = dict[str, Floats]
"""By column, with the rows in a random order, so that rolling a column shuffles it."""


@dataclass(frozen=True)
class Lead:
    target: str
    working: Working
    rows: Mask
    """Those that it explains."""


def screened(targets: list[Quantity], values: Values) -> Iterator[tuple[Quantity, Working]]:
    """The workings that give a target in a few rows, and seldom the target of the row before."""
    names, forms = list(values), list(FORMS)
    table = np.column_stack([line[:_SCREEN_ROWS] for line in values.values()])
    wanted = [(values[t.name][: len(table)], t) for t in targets]
    windows = np.array([[v - leeway(t, v), v + leeway(t, v)] for v, t in wanted])
    hits = np.zeros((len(targets), len(forms) * len(names) ** 2), np.int16)
    for at, row in enumerate(table):
        results = _telling_results(row).ravel()
        order = np.flatnonzero(~np.isnan(results))
        order = order[np.argsort(results[order])]
        for worth, source in ((1, at), (-3, at - 1)):
            spans = np.searchsorted(results[order], windows[..., source])
            for line, (start, stop) in zip(hits, spans, strict=True):
                line[order[start:stop]] += worth
    for target, line in zip(targets, hits, strict=True):
        passed = np.flatnonzero(line >= LEAST_SHARE * len(table) / 3)
        best = passed[np.argsort(-line[passed], kind="stable")]
        places = zip(*np.unravel_index(best, (len(forms), len(names), len(names))), strict=True)
        workings = (Working(form=forms[f], a=names[a], b=names[b]) for f, a, b in places)
        others = (each for each in workings if target.name not in (each.a, each.b))
        yield from ((target, each) for each in islice(others, _TRIED_FOR_EACH_TARGET))


def _telling_results(row: Floats) -> Floats:
    """By form and pair of columns. NaN where adding 0 or multiplying by 1 proves nothing."""
    a, b = row[:, None], row[None, :]
    results = np.array([worked_out(form, a, b) for form in FORMS])
    idle = (results == a) | (results == b) | (results == 0) | np.eye(len(row), dtype=bool)
    return np.where(idle, np.nan, results)


def tried(target: Quantity, working: Working, values: Values, least: float) -> Lead | None:
    """None unless it explains enough rows, and far fewer once any of its columns is shuffled."""

    def telling(*shuffled: str) -> Mask:
        wanted, a, b = (
            np.roll(values[name], name in shuffled) for name in (target.name, working.a, working.b)
        )
        given = working.gives(target, {target.name: wanted, working.a: a, working.b: b})
        return given & (wanted != 0) & (wanted != a) & (wanted != b)

    rows = telling()
    if rows.sum() < max(least, _OVER_CHANCE * telling(target.name).sum()):
        return None
    usual = working.gives(target, values).mean() > _USUAL_SHARE
    margin = _OVER_ONE_TERM_IF_USUAL if usual else _OVER_ONE_TERM
    lucky = max(telling(working.a).sum(), telling(working.b).sum())
    return Lead(target.name, working, rows) if rows.sum() >= margin * lucky else None
