"""Find the numbers that often follow from two others, and choose which of the three to compute."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, permutations

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Columns, is_numeric, numbers, quantity, settable
from duosynth.tables.rules.formula import (
    FORMS,
    MAX_WORKINGS,
    Form,
    Formula,
    Mask,
    Working,
    leeway,
    worked_out,
)
from duosynth.tables.rules.plan import Plan

MAX_SOURCES = 2 * MAX_WORKINGS
_MOST_COLUMNS = 100
_SCREEN_ROWS, _TRIAL_ROWS = 160, 5_000
_TRIED_FOR_EACH_TARGET = 12
_LEAST_SHARE, _USUAL_SHARE = 0.05, 0.7
_OVER_CHANCE = 10
_OVER_ONE_TERM = 4
_OVER_ONE_TERM_IF_USUAL = 1.5  # a quantity of 2 or 3 is often right by chance
_NEARLY_AS_MANY, _NEARLY_AS_VARIED = 0.9, 0.7
_STEADY = 3
_UNDONE: dict[Form, Form] = {"a / b": "a * b", "100 * a / b": "a * b / 100"}
_TAKING = {"a - b", *_UNDONE}

Values = dict[str, Floats]


@dataclass(frozen=True)
class _Lead:
    target: str
    working: Working
    rows: Mask
    """Those that it explains."""


def find_formulas(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    names = [n for n, c in columns.items() if isinstance(c, Numeric) and is_numeric(c)]
    names = names[:_MOST_COLUMNS]
    targets = [quantity(columns, name) for name in names if can_be_worked_out(columns[name])]
    if len(names) < 3 or not targets:
        return
    rows = rng.spawn(1)[0].choice(len(frame), min(len(frame), _TRIAL_ROWS), replace=False)
    sample, least = frame.take(rows), max(FREQUENT, _LEAST_SHARE * len(rows))
    values = {name: numbers(columns[name], sample[name]) for name in names}
    trios: dict[frozenset[str], list[_Lead]] = defaultdict(list)
    for target, working in _screened(targets, values):
        if lead := _tried(target, working, values, least):
            trios[frozenset((target.name, working.a, working.b))].append(lead)
    chosen: dict[str, list[_Lead]] = defaultdict(list)
    for leads in sorted(trios.values(), key=_explained, reverse=True):
        for rival in _rivals([*leads, *_unrounded(leads, values, columns)], values):
            if (rule := _formula(rival, least)) and plan.has_room_for(rule):
                chosen[rule.target] += rival
                break
    for rule in filter(None, (_formula(leads, least) for leads in chosen.values())):
        plan.add_tentatively(rule)


def learn_formula(
    target: Quantity, sources: Sequence[str], frame: pd.DataFrame, columns: Columns
) -> Formula | None:
    """From every row, however small a share of them follows it."""
    shuffled = frame[[target.name, *sources]].sample(frac=1, random_state=0)
    values = {name: numbers(columns[name], cells) for name, cells in shuffled.items()}
    workings = (Working(form=f, a=a, b=b) for f in FORMS for a, b in permutations(sources, 2))
    leads = [lead for each in workings if (lead := _tried(target, each, values, FREQUENT))]
    return _formula(leads, FREQUENT)


def can_be_worked_out(column: Column) -> bool:
    return isinstance(column, Numeric) and settable(column) and not column.values


def _screened(targets: list[Quantity], values: Values) -> Iterator[tuple[Quantity, Working]]:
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
        passed = np.flatnonzero(line >= _LEAST_SHARE * len(table) / 3)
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


def _tried(target: Quantity, working: Working, values: Values, least: float) -> _Lead | None:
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
    return _Lead(target.name, working, rows) if rows.sum() >= margin * lucky else None


def _unrounded(leads: list[_Lead], values: Values, columns: Columns) -> list[_Lead]:
    """A rounded ratio in nearly every row is also kept by computing what is divided."""
    enough = _NEARLY_AS_MANY * _explained(leads)
    full = [lead for lead in leads if lead.rows.sum() >= enough]
    if not full or any(lead.working.form not in _UNDONE for lead in full):
        return []
    lead = min(full, key=lambda lead: quantity(columns, lead.target).spacing or 0)
    ratio, working = quantity(columns, lead.target), lead.working
    share = working.gives(ratio, values)[~np.isnan(values[ratio.name])].mean()
    if share < _NEARLY_AS_MANY or not can_be_worked_out(columns[working.a]):
        return []
    form, blur = _UNDONE[working.form], (ratio.spacing or 0) / 2
    return [_Lead(working.a, Working(form=form, a=ratio.name, b=working.b, blur=blur), lead.rows)]


def _rivals(leads: list[_Lead], values: Values) -> list[list[_Lead]]:
    """One trio's leads by target, the safest to compute first. `a = b + c` is also `b = a - c`.

    A column with fewer values than the others, such as a round loan, would lose its habits.
    """
    by_target: dict[str, list[_Lead]] = defaultdict(list)
    for lead in leads:
        by_target[lead.target].append(lead)
    enough = _NEARLY_AS_MANY * max(map(_explained, by_target.values()))
    scatter = {
        name: max(_scatter(lead, values) for lead in own)
        for name, own in by_target.items()
        if _explained(own) >= enough
    }
    steady = [name for name in sorted(scatter, key=scatter.__getitem__) if scatter[name] < _STEADY]
    # A difference lies between two orders, and a rounded quotient no longer gives its product.
    steady.sort(key=lambda name: any(each.working.form in _TAKING for each in by_target[name]))
    first = leads[0]
    trio = first.target, first.working.a, first.working.b
    variety = {name: len(np.unique(values[name][first.rows])) for name in trio}
    return [by_target[n] for n in steady if variety[n] >= _NEARLY_AS_VARIED * max(variety.values())]


def _scatter(lead: _Lead, values: Values) -> float:
    """How many times wider the target would spread, were its two sources drawn apart.

    No engine holds two balances so close together that their difference is a lifelike amount.
    """
    working = lead.working
    wanted, a, b = (values[name][lead.rows] for name in (lead.target, working.a, working.b))
    loose = worked_out(working.form, a, np.roll(b, 1))
    real, apart = (np.ptp(np.quantile(line, [0.05, 0.95])) for line in (wanted, loose))
    return float(apart / real) if real else np.inf


def _explained(leads: list[_Lead]) -> int:
    return int(np.any([lead.rows for lead in leads], axis=0).sum())


def _formula(leads: list[_Lead], least: float) -> Formula | None:
    """Of leads with one target, those that each explain enough rows which the others do not."""
    kept: list[_Lead] = []
    for lead in sorted(leads, key=lambda lead: -lead.rows.sum()):
        if len(kept) < MAX_WORKINGS and _explained([*kept, lead]) - _explained(kept) >= least:
            kept.append(lead)
    return Formula(target=kept[0].target, workings=tuple(k.working for k in kept)) if kept else None
