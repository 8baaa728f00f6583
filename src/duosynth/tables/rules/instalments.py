"""Find a loan's monthly instalment, and the amount, rate and term that give it."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import ModelledColumn
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.annuity import MONTHS, RATE_UNITS, Annuity, monthly_share, term_numbers
from duosynth.tables.rules.base import Columns, is_numeric, numbers, quantity, some_rows
from duosynth.tables.rules.formula import Formula, can_be_worked_out
from duosynth.tables.rules.leads import MOST_COLUMNS, Values
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.working import leeway

_TRIAL_ROWS, _SCREEN_ROWS = 1_000, 16
_LEAST_SHARE = 0.25
_FAR = 10  # leeways
_LEAST_CORRELATION = 0.5
_LONGEST_TERM, _HIGHEST_RATE = 600, 2_000
_MOST_PAIRS = 50


def find_instalments(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    for rule in instalments_among(list(columns), frame, columns):
        if not plan.sets(rule.target):
            plan.add_tentatively(rule.refined(frame, columns, plan.owners, plan.labels))


def instalments_among(
    names: Sequence[str], frame: pd.DataFrame, columns: Columns
) -> Iterator[Formula]:
    sample = frame.take(some_rows(frame, _TRIAL_ROWS, np.random.default_rng(0)))
    numeric = [name for name in names if is_numeric(columns[name])][:MOST_COLUMNS]
    values = {name: numbers(columns[name], sample[name]) for name in numeric}
    if not (pairs := _payments_and_amounts(values, columns)):
        return
    terms = _terms(names, sample, columns)
    rates = [name for name, line in values.items() if _within(line, 0, _HIGHEST_RATE)]
    for target, amount in pairs:
        column = quantity(columns, target)
        for annuity in _screened(column, amount, rates, terms, values):
            if _is_borne_out(column, annuity, values | {annuity.term: terms[annuity.term]}):
                yield Formula(target=target, workings=(annuity,))
                break


def _terms(names: Sequence[str], sample: pd.DataFrame, columns: Columns) -> Values:
    modelled = (name for name in names if isinstance(columns[name], ModelledColumn))
    lines = ((name, term_numbers(columns[name], sample[name])) for name in modelled)
    return {n: v for n, v in lines if _within(v, 1, _LONGEST_TERM) and not np.nanmax(v % 1)}


def _within(line: Floats, low: float, high: float) -> bool:
    known = line[~np.isnan(line)]
    return bool(len(known) and np.mean((known >= low) & (known <= high)) > 0.9)


def _payments_and_amounts(values: Values, columns: Columns) -> list[tuple[str, str]]:
    """Pairs of which the first is a small part of the second, and rises with it."""
    with np.errstate(all="ignore"):
        logs = pd.DataFrame({name: np.log(line) for name, line in values.items()})
    logs = logs.replace([-np.inf, np.inf], np.nan)
    together, usual = logs.corr(min_periods=FREQUENT), logs.median()
    gaps = usual.to_numpy() - usual.to_numpy()[:, None]
    smaller = (gaps > np.log(2)) & (gaps < np.log(_LONGEST_TERM))
    pairs = together.where(smaller & (together > _LEAST_CORRELATION)).stack().dropna()
    ranked = pairs.sort_values(ascending=False, kind="stable").index
    return [pair for pair in ranked if can_be_worked_out(columns[pair[0]])][:_MOST_PAIRS]


def _screened(
    target: Quantity, amount: str, rates: list[str], terms: Values, values: Values
) -> Iterator[Annuity]:
    """Those that give the target in some of the first few loans, the likeliest first."""
    rows = np.flatnonzero((values[target.name] > 0) & (values[amount] > 0))[:_SCREEN_ROWS]
    yearly, lengths = list(product(rates, RATE_UNITS)), list(product(terms, MONTHS))
    if not yearly or not lengths:
        return
    shares = monthly_share(
        np.array([values[name][rows] / unit for name, unit in yearly])[:, None],
        np.array([terms[name][rows] * months for name, months in lengths]),
    )
    wanted = values[target.name][rows]
    hits = (np.abs(shares * values[amount][rows] - wanted) <= leeway(target, wanted)).mean(axis=2)
    places = np.argwhere(hits >= _LEAST_SHARE).tolist()
    for row, column in sorted(places, key=lambda at: -hits[*at]):
        (rate, unit), (term, months) = yearly[row], lengths[column]
        if len({target.name, amount, rate, term}) == 4:
            yield Annuity(a=amount, b=rate, term=term, rate_unit=unit, months=months)


def _is_borne_out(target: Quantity, annuity: Annuity, values: Values) -> bool:
    """By many payments that are far, for their rounding, from any plainer product or quotient."""
    wanted, amount = values[target.name], values[annuity.a]
    rate, months = annuity.monthly(values)
    with np.errstate(all="ignore"):
        plainer = amount * np.array([rate, 1 / months, 1 + rate])
    telling = (np.abs(plainer - wanted) > _FAR * leeway(target, wanted)).all(axis=0)
    found = annuity.gives(target, values) & telling
    varied = len(np.unique(wanted[found])) >= FREQUENT
    return bool(varied and found.sum() >= _LEAST_SHARE * np.sum(wanted > 0))
