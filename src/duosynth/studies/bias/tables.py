"""Stream one variant from a model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from duosynth.core.errors import SamplingError, SettingError
from duosynth.core.executor import run_tasks
from duosynth.core.seeds import derive, stream
from duosynth.recipe.model import Recipe
from duosynth.studies.bias.design import Variant
from duosynth.synthesizer.drawing import batch_rows
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.periods import Periods, learn_periods
from duosynth.synthesizer.planning import read_condition, with_effort
from duosynth.synthesizer.quotas import Quotas, Strata, class_counts, spread
from duosynth.synthesizer.sampling import fill_quotas
from duosynth.synthesizer.screening import draw
from duosynth.tables.io.api import find_column
from duosynth.tables.matrix import Codes, Mask


@dataclass(frozen=True)
class Source:
    """A model, and what all of its variants share."""

    model: Model
    strata: Strata
    periods: Periods
    late: Mask
    """Which periods are for testing."""
    base: Codes
    """Rows by class and period."""
    trial: Codes
    """How trial draws fell, by class, period and group."""

    @classmethod
    def of(cls, model: Model, recipe: Recipe, seed: int) -> Self:
        table = model.description
        if table.classes.target is None:
            raise SettingError("Bias variants need a label. Fit the model again with --target.")
        named = recipe.time or (table.periods.column if table.periods else None)
        if recipe.bias.group is None or named is None:
            raise SettingError(
                'Name the minority and the time column, as in --group "age>50" --time month.'
            )
        group = read_condition(recipe.bias.group, table)
        time = find_column(named, table.columns, "--time")
        if {time, group.column} & {table.classes.target, *table.codec.invented()}:
            raise SettingError("--group and --time cannot name the target or an identifier.")
        if group.column == time:
            raise SettingError("Every period needs both groups. Give --group another column.")
        classes = range(len(table.classes.counts))
        frames = list(run_tasks(partial(_trial_rows, model, {time, group.column}, seed), classes))
        periods = _periods(model, frames, time, recipe)
        strata = Strata(periods, group)
        found = [strata.locate(frame, table.codec) for frame in frames]
        trial = np.array([np.bincount(places, minlength=len(strata)) for places in found])
        _check_both_groups(trial, strata, model)
        count = len(periods.names)
        tested = np.clip(round(count * recipe.bias.test_share), 1, count - 1)
        base = spread(class_counts(table.classes, recipe.rows, recipe.rate), periods.counts)
        return cls(model, strata, periods, np.arange(count) >= count - tested, base, trial)

    def quotas(self, variant: Variant) -> Quotas:
        counts = variant.counts(self.base, self.model.description.classes.rare, self.late)
        if variant.share is None:
            return Quotas(replace(self.strata, group=None), counts)
        return with_effort(Quotas(self.strata, counts), self.trial, self.trial.sum(axis=1))

    def batches(self, variant: Variant, seed: int) -> Iterator[pd.DataFrame]:
        table, shifts = self.model.description, variant.shifts(self.late)
        for number, frame in enumerate(fill_quotas(self.model, self.quotas(variant), seed)):
            if shifts is not None:
                rare = table.classes.is_rare(frame)
                means = rare * shifts[self.strata.locate(frame, table.codec)]
                for name in _added_columns(table.columns):
                    frame[name] = stream(seed, name, number).normal(means).round(6)
            yield frame


def _trial_rows(model: Model, columns: set[str], seed: int, label: int) -> pd.DataFrame:
    return draw(model, label, batch_rows(model), derive(seed, "trial", label), columns).shown


def _periods(model: Model, frames: list[pd.DataFrame], time: str, recipe: Recipe) -> Periods:
    """The real periods if the model was fitted with them, and otherwise those that it makes."""
    table = model.description
    if table.periods and table.periods.column == time:
        return table.periods
    cells = pd.concat([frame[time] for frame in frames], ignore_index=True)
    times = table.codec.comparable(time, cells)
    labels = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    periods = learn_periods(times, recipe.prepare.period, column=table.codec.column(time))
    return periods.counted(times, labels, len(frames))


def _check_both_groups(trial: Codes, strata: Strata, model: Model) -> None:
    by_group = trial.reshape(len(trial), -1, 2).sum(axis=1)
    for label, inside in np.argwhere(by_group == 0).tolist():
        raise SamplingError(
            f"{'None' if inside else 'All'} of the model's rows of class "
            f"{model.description.classes.labels[label]!r} have {strata.group}, and the variants "
            "need both groups in every class. Choose another --group."
        )


def _added_columns(columns: tuple[str, ...]) -> list[str]:
    names = ["x1", "x2"]
    while set(names) & set(columns):
        names = [f"_{name}" for name in names]
    return names
