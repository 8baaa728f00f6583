"""Workings that give a number far more often than by chance: what a formula is chosen from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Floats, Mask
from duosynth.tables.rules.working import FORMS, Working, leeway, worked_out

LEAST_SHARE = 0.05
MOST_COLUMNS = 100
_SCREEN_ROWS = 160
_TRIED_FOR_EACH_TARGET = 12
_OVER_CHANCE = 10
_OVER_ONE_TERM = 4
_OVER_ONE_TERM_IF_SHARP = 1.5  # one of two or three deductibles is often right by chance
_SHARP_SHARE, _CLOSE = 0.7, 10
"""A working is sharp if it gives this share of the rows that it misses by few leeways or none."""

Values = dict[str, Floats]
"""By column, with the rows in a random order, so that rolling a column shuffles it."""


@dataclass(frozen=True)
class Lead:
    target: str
    working: Working
    rows: Mask
    """Those that it explains."""

    @property
    def names(self) -> tuple[str, str, str]:
        return self.target, self.working.a, self.working.b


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

    def by_chance(name: str) -> int:
        return int(telling(target, working, values | {name: np.roll(values[name], 1)}).sum())

    rows = telling(target, working, values)
    if rows.sum() < max(least, _OVER_CHANCE * by_chance(target.name)):
        return None
    wanted = values[target.name]
    close = np.abs(working.result(values) - wanted) <= _CLOSE * leeway(target, wanted)
    sharp = working.gives(target, values).sum() > _SHARP_SHARE * close.sum()
    margin = _OVER_ONE_TERM_IF_SHARP if sharp else _OVER_ONE_TERM
    lucky = max(by_chance(working.a), by_chance(working.b))
    return Lead(target.name, working, rows) if rows.sum() >= margin * lucky else None


def telling(target: Quantity, working: Working, values: Values) -> Mask:
    """The rows that a working gives, but for those where it took no arithmetic."""
    return working.gives(target, values) & ~working.is_plain(values[target.name], values)
