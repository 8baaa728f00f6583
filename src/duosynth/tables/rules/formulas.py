"""Find the numbers that often follow from two others, and choose which of the three to compute."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from duosynth.core.errors import notify
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Columns, is_numeric, numbers, quantity, some_rows
from duosynth.tables.rules.bearing import Trial
from duosynth.tables.rules.formula import MAX_WORKINGS, Formula, can_be_worked_out
from duosynth.tables.rules.leads import LEAST_SHARE, MOST_COLUMNS, Lead, Values, screened, tried
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.tariffs import charged_on
from duosynth.tables.rules.working import FORMS, Form, Working

MAX_SOURCES = 2 * MAX_WORKINGS
_TRIAL_ROWS = 5_000
_MOST_OFFERS = 3
_NEARLY_AS_MANY = 0.9
_UNDONE: dict[Form, Form] = {"a / b": "a * b", "100 * a / b": "a * b / 100"}
_TAKING = {"a - b", *_UNDONE}


def find_formulas(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    names = [n for n, c in columns.items() if isinstance(c, Numeric) and is_numeric(c)]
    names = names[:MOST_COLUMNS]
    targets = [quantity(columns, name) for name in names if can_be_worked_out(columns[name])]
    if len(names) < 3 or not targets:
        return
    rng = rng.spawn(1)[0]
    rows = some_rows(frame, _TRIAL_ROWS, rng)
    sample, least = frame.take(rows), max(FREQUENT, LEAST_SHARE * len(rows))
    values = {name: numbers(columns[name], sample[name]) for name in names}
    trios: dict[frozenset[str], list[Lead]] = defaultdict(list)
    for target, working in screened(targets, values):
        if lead := tried(target, working, values, least):
            trios[frozenset(lead.names)].append(lead)
    classes = [
        rng.permutation(np.flatnonzero(plan.labels == label))[:_TRIAL_ROWS]
        for label in np.unique(plan.labels)
    ]
    trial = Trial(frame, columns, values, classes, rng)
    chosen: dict[str, list[Lead]] = defaultdict(list)
    for leads in sorted(trios.values(), key=_explained, reverse=True):
        for rival in _rivals([*leads, *_unrounded(leads, values, columns)], trial):
            if (rule := _formula(rival, least)) and plan.has_room_for(rule):
                chosen[rule.target] += rival
                break
    for rule in filter(None, (_formula(leads, least) for leads in chosen.values())):
        plan.add_tentatively(rule.refined(frame, columns, plan.owners, plan.labels))
    _offer([leads for names, leads in trios.items() if not plan.settles(names)], trial, plan)


def learn_formula(
    target: Quantity, sources: Sequence[str], frame: pd.DataFrame, columns: Columns
) -> Formula | None:
    """From every row, however small a share of them follows it."""
    shuffled = frame[[target.name, *sources]].sample(frac=1, random_state=0)
    values = {name: numbers(columns[name], cells) for name, cells in shuffled.items()}
    workings = (Working(form=f, a=a, b=b) for f in FORMS for a, b in permutations(sources, 2))
    leads = [lead for each in workings if (lead := tried(target, each, values, FREQUENT))]
    for ratio, b in permutations(sources, 2):
        if can_be_worked_out(columns[ratio]):
            column = quantity(columns, ratio)
            shares = (Working(form=form, a=target.name, b=b) for form in _UNDONE)
            found = [lead for each in shares if (lead := tried(column, each, values, FREQUENT))]
            leads += _unrounded(found, values, columns)
    return _formula(leads, FREQUENT)


def _offer(unkept: list[list[Lead]], trial: Trial, plan: Plan) -> None:
    """Name the arithmetic that nearly every row follows, but that no column can bear."""
    offers = []
    for leads in unkept:
        full = (lead for lead in leads if trial.share_given(lead) >= _NEARLY_AS_MANY)
        rules = (
            Formula(target=lead.target, workings=(lead.working,))
            for lead in sorted(full, key=trial.scatter)
        )
        offers += [repr(str(rule)) for rule in rules if plan.has_room_for(rule)][:1]
    if offers:
        notify(
            f"Synthetic rows keep {', '.join(offers[:_MOST_OFFERS])} only roughly, since computing "
            "a column would blur its shape. Put a formula in the recipe's [rules] add to keep it "
            "exactly, or in drop to silence this."
        )


def _unrounded(leads: list[Lead], values: Values, columns: Columns) -> list[Lead]:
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
    return [Lead(working.a, Working(form=form, a=ratio.name, b=working.b, blur=blur), lead.rows)]


def _rivals(leads: list[Lead], trial: Trial) -> list[list[Lead]]:
    """One trio's leads by target, the safest to compute first. `a = b + c` is also `b = a - c`."""
    by_target: dict[str, list[Lead]] = defaultdict(list)
    for lead in leads:
        by_target[lead.target].append(lead)
    enough = _NEARLY_AS_MANY * max(map(_explained, by_target.values()))
    full = [own for own in by_target.values() if _explained(own) >= enough]

    charged = charged_on(leads[0].names, trial.frame, trial.columns) if len(full) > 1 else ()

    def risk(own: list[Lead]) -> tuple[bool, bool, bool, float]:
        blurred = any(lead.working.blur for lead in own)
        # A difference tends to lie between two orders, and a quotient to have wild tails.
        taking = any(lead.working.form in _TAKING for lead in own)
        return blurred, own[0].target in charged, taking, max(map(trial.scatter, own))

    bearing = (own for own in full if all(trial.bears(lead, leads) for lead in own))
    return sorted(bearing, key=risk)


def _explained(leads: list[Lead]) -> int:
    return int(np.any([lead.rows for lead in leads], axis=0).sum())


def _formula(leads: list[Lead], least: float) -> Formula | None:
    """Of leads with one target, those that each explain enough rows which the others do not."""
    kept: list[Lead] = []
    for lead in sorted(leads, key=lambda lead: -lead.rows.sum()):
        if len(kept) < MAX_WORKINGS and _explained([*kept, lead]) - _explained(kept) >= least:
            kept.append(lead)
    return Formula(target=kept[0].target, workings=tuple(k.working for k in kept)) if kept else None
