"""Turn a row count, a rate and conditions into quotas, or say why they cannot be met."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from duosynth.core.errors import SamplingError, SettingError, suggest
from duosynth.core.executor import run_tasks
from duosynth.core.progress import progress
from duosynth.core.seeds import derive
from duosynth.synthesizer.drawing import batch_rows
from duosynth.synthesizer.exclusions import notify_of_idle_exclusion
from duosynth.synthesizer.model import Description, Model
from duosynth.synthesizer.nearby import within_reach
from duosynth.synthesizer.quotas import PATIENCE, Quotas, Strata, apportion, class_counts, spread
from duosynth.synthesizer.screening import draw
from duosynth.tables.conditions import Condition, parse_condition
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.storage import through_singles
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.schema import Schema

Where = str | Iterable[str] | None

_MOST_PATIENCE = 2_000_000
_FEWEST_HITS, _MOST_HITS = 20, 10_000
_SPARE_DRAWS, _DRAWS_PER_ROW = 200_000_000, 200


def plan_quotas(
    model: Model,
    seed: int,
    *,
    rows: int | None = None,
    rate: float | None = None,
    where: Where = None,
) -> Quotas:
    """Quotas that follow the real counts; under conditions, the model's mix among such rows."""
    table = model.description
    classes = table.classes
    conditions = [read_condition(text, table) for text in _texts(where)]
    on_label = [condition for condition in conditions if condition.column == classes.target]
    strata = Strata(table.periods, conditions=tuple(c for c in conditions if c not in on_label))
    by_period = table.periods.counts if table.periods else [[1]] * len(classes.counts)
    weights = spread(classes.counts, by_period) * _allowed_classes(table, on_label)[:, None]
    quotas = _shared_out(table, strata, weights, rows, rate, conditions)
    if not strata.conditions:
        return quotas
    mix = weights.sum(axis=1) if rate is None else quotas.counts.sum(axis=1)
    strata = replace(strata, conditions=within_reach(model, strata.conditions, mix, seed))
    enough = int(np.clip(quotas.counts.sum() // 2, _FEWEST_HITS, _MOST_HITS))
    hits, reached = _survey(model, strata, mix, enough, seed, every_class=rate is not None)
    quotas = _shared_out(table, strata, weights * hits / reached.clip(1), rows, rate, conditions)
    return with_effort(quotas, hits, reached.sum(axis=1))


def with_effort(quotas: Quotas, hits: Codes, drawn: Codes) -> Quotas:
    """Quotas that know their cost, from trial draws of each class and their hits by stratum."""
    draws = quotas.counts * drawn[:, None] / hits.clip(1)
    rows, total = quotas.counts.sum(), draws.max(axis=1).sum()
    if total > _SPARE_DRAWS + _DRAWS_PER_ROW * rows:
        hardest = quotas.strata.describe(int(draws.max(axis=0).argmax()))
        raise SamplingError(
            f"Rows with {hardest} are so rare that this needs about {total:,.0f} draws. Ask for "
            f"at most {_SPARE_DRAWS * rows // total:,.0f} rows with --rows, or loosen a condition."
        )
    rarest = (drawn[:, None] / hits.clip(1))[quotas.counts > 0].max()
    return replace(quotas, draws_per_row=total / rows, patience=max(PATIENCE, int(50 * rarest)))


def read_condition(text: str, table: Description) -> Condition:
    """A condition on a column that the model draws, which some value of that column can meet."""
    condition = parse_condition(text, table.columns).on(table.columns)
    name = condition.column
    if name in table.codec.invented():
        raise SettingError(
            f"{name!r} is an identifier whose values are made up, so {text!r} cannot be asked "
            "for. Declare it a category in the recipe if it is safe to release, and fit again."
        )
    if name != table.classes.target and not (table.preparation and name in table.preparation.keys):
        condition = _in_own_form(_with_unit(condition, table.codec), table.codec)
        _check_possible(condition, table.codec)
    notify_of_idle_exclusion(condition, table)
    return condition


def _with_unit(condition: Condition, schema: Schema) -> Condition:
    """So that times held as numbers can be compared with a date or a time of day too."""
    column = schema.column(condition.column)
    if isinstance(column, TimestampColumn) and not column.dated:
        return condition
    return replace(condition, unit=column.storage.time_unit)


def _in_own_form(condition: Condition, schema: Schema) -> Condition:
    """Among widened singles, `=12.54` means 12.539999961853027. A limit is taken as typed."""
    column, number = schema.column(condition.column), condition.number
    widened = isinstance(column, Numeric) and column.storage.widened
    if not widened or number is None or condition.orders:
        return condition
    return replace(condition, value=repr(float(through_singles(np.array(float(number))))))


def _check_possible(condition: Condition, schema: Schema) -> None:
    """Spare the trial draws where the column's own values, or its range, rule the condition out."""
    name = condition.column
    if (values := schema.possible(name)) is None:
        return
    values, kind = schema.comparable(name, values), schema.column(name).kind
    tests = [condition]
    if kind in ("number", "money", "timestamp") and condition.value and not condition.orders:
        # These values are only the two ends of a range, and a date alone stands for a whole day.
        within = condition.operator == "=" and kind != "timestamp" and not condition.names_a_word
        tests = [replace(condition, operator=sign) for sign in ("<=", ">=") if within]
    if all(test.test(values).any() for test in tests):
        return
    advice = "Loosen the condition."
    if kind == "category":
        advice = suggest(condition.value or "", map(str, values.dropna()))
    raise SamplingError(
        f"The model makes no rows with {condition}: the real table has none, or too few to "
        f"protect. {advice}"
    )


def _texts(where: Where) -> list[str]:
    if where is None:
        return []
    return list(where) if isinstance(where, Iterable) and not isinstance(where, str) else [where]


def _allowed_classes(table: Description, conditions: list[Condition]) -> Mask:
    allowed = np.ones(len(table.classes.counts), bool)
    for condition in conditions:
        allowed &= condition.test(table.classes.decode(np.arange(len(allowed))))
        if not allowed.any():
            labels = map(str, table.classes.labels)
            raise SamplingError(
                f"No class meets {_joined(conditions)}. {suggest(condition.value or '', labels)}"
            )
    return allowed


def _shared_out(
    table: Description,
    strata: Strata,
    weights: Floats | Codes,
    rows: int | None,
    rate: float | None,
    conditions: list[Condition],
) -> Quotas:
    by_class = weights.sum(axis=1)
    if conditions and not by_class.any():
        raise SamplingError(
            f"The model makes no rows with {_joined(conditions)}: no trial draw was such a row. "
            "Loosen a condition, or ask for a range in place of an exact value."
        )
    totals = class_counts(table.classes, rows, rate, by_class.tolist())
    for label, total, weight in zip(table.classes.labels, totals, by_class, strict=False):
        if conditions and total and not weight:
            raise SamplingError(
                f"--rate needs rows of class {label!r}, and the model makes none with "
                f"{_joined(conditions)}. Leave out --rate, or loosen a condition."
            )
    return Quotas(strata, spread(totals, weights.tolist()))


def _survey(
    model: Model, strata: Strata, mix: Codes, enough: int, seed: int, *, every_class: bool
) -> Codes:
    """Trial draws by class and stratum: those that met the conditions, then all of them."""
    size = batch_rows(model)
    # A small class is drawn beyond its share: that costs little, and sharpens its estimate.
    sizes = np.maximum(apportion(size, mix.tolist()), size // 4 // len(mix)) * (mix > 0)
    # A value held by the fewest rows that allow its release turns up 30 times in six tables' worth.
    patience = np.clip(6 * sum(model.description.classes.counts), PATIENCE, _MOST_PATIENCE)
    found = np.zeros((2, len(mix), len(strata)), np.int64)
    rounds = ((sizes, derive(seed, "survey", number)) for number in count())
    with progress("Checking the conditions") as advance:
        for done, tally in enumerate(run_tasks(partial(_trial, model, strata), rounds), 1):
            advance(1)
            found += tally
            hits = found[0].sum(axis=1)
            if hits.sum() >= enough and not (every_class and (hits[mix > 0] == 0).any()):
                break
            if done * size >= patience:
                break
    return found


def _trial(model: Model, strata: Strata, order: tuple[Codes, int]) -> Codes:
    sizes, seed = order
    schema = model.description.codec
    found = np.zeros((2, len(sizes), len(strata)), np.int64)
    for label in np.flatnonzero(sizes).tolist():
        rows, own_seed = int(sizes[label]), derive(seed, label)
        frame = draw(model, label, rows, own_seed, strata.columns, strata.conditions).shown
        for tally, sorter in zip(found, (strata, replace(strata, conditions=())), strict=True):
            places = sorter.locate(frame, schema)
            tally[label] = np.bincount(places[places >= 0], minlength=len(strata))
    return found


def _joined(conditions: Iterable[Condition]) -> str:
    return " and ".join(map(str, conditions))
