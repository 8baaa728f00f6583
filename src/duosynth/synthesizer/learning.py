"""Fit a model with no formal guarantee: each step here may look at the rows freely."""

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError, notify
from duosynth.engines.base import FitContext
from duosynth.engines.labelled import labelled_engine
from duosynth.engines.registry import Blueprint, draws_sharply
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.model import Description, Model
from duosynth.synthesizer.periods import Periods, learn_periods
from duosynth.synthesizer.preparation.record import Preparation
from duosynth.synthesizer.preparation.steps import Prepared, prepare
from duosynth.tables.classes import Classes, labelled_rows
from duosynth.tables.io.api import find_column
from duosynth.tables.io.layout import Table
from duosynth.tables.kinds.detect import AnyColumn
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Mask
from duosynth.tables.protection import CROWD, people_in
from duosynth.tables.schema import Schema

_MANY_BEYOND = 0.01


def learn_openly(table: Table, recipe: Recipe, plan: Blueprint, context: FitContext) -> Model:
    frame, classes = labelled_rows(table, recipe)
    prepared = prepare(frame, classes, recipe, context.seed, sharp=draws_sharply(plan.name))
    _warn_of_lone_classes(prepared, classes)
    steps = prepared.record or Preparation()
    schema = prepared.schema
    if table.source_rows:
        schema = schema.avoiding(frame, sampled=True).grown_to(classes.counts)
    description = Description(
        columns=tuple(name for name in frame.columns if name not in steps.dropped),
        layout=table.layout.forgetting([*steps.dropped, *steps.bins, *steps.keys]),
        codec=schema,
        classes=classes,
        preparation=prepared.record,
        periods=_periods(frame, prepared.schema, classes, recipe),
    )
    engine = labelled_engine(plan, prepared.matrix.fields, len(classes.counts))
    return Model(description, engine.fit(prepared.matrix, prepared.labels, context))


def _warn_of_lone_classes(prepared: Prepared, classes: Classes) -> None:
    for code, label in enumerate(classes.labels):
        if (people := people_in(prepared.labels == code, prepared.matrix.owners)) < CROWD:
            who = "1 person" if people == 1 else f"{people} people"
            notify(
                f"Class {label!r} holds the rows of only {who}, whom its synthetic rows will "
                "describe. Merge it with another class, or leave it out, before you share them."
            )


def _periods(
    frame: pd.DataFrame, schema: Schema, classes: Classes, recipe: Recipe
) -> Periods | None:
    if recipe.time is None:
        if recipe.prepare.period:
            notify("The fit ignored prepare.period: it needs a time column. Pass --time.")
        return None
    name = find_column(recipe.time, frame.columns, "--time")
    if name in schema.invented():
        raise SettingError(f"{name!r} is an identifier. Give --time a column of dates or periods.")
    column = schema.column(name)
    if isinstance(column, Quantity) and not column.nullable:  # no draw could be undated
        blank = column.blanks(frame[name])
        frame = frame[~blank].reset_index(drop=True) if blank.any() else frame
    times, owners = schema.comparable(name, frame[name]), schema.owners_in(frame)
    inside = _within_bounds(column, frame[name])
    holders = None if owners is None else owners[inside]
    periods = learn_periods(times[inside], recipe.prepare.period, holders, column)
    return periods.counted(times, classes.encode(frame), len(classes.counts))


def _within_bounds(column: AnyColumn, cells: pd.Series) -> Mask:
    """No draw could fill a period beyond them."""
    if not isinstance(column, Quantity):
        return np.ones(len(cells), bool)
    values = column.read(cells)
    values = column.snap(values) if column.kind == "timestamp" else values
    beyond = (values < column.low) | (values > column.high)
    if beyond.mean() > _MANY_BEYOND:
        notify(
            f"{beyond.sum():,} rows lie beyond the bounds of {column.name!r}, and are counted with "
            "its first or last period."
        )
    return ~beyond
