"""A number that is a plain function of one other: its logarithm, say, or a fee of 2.9% + 0.30."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.matrix import Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    Rule,
    misses,
    of_kind,
    quantity,
    settable,
    strays_in,
)
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.syntax import quoted
from duosynth.tables.rules.working import leeway

Shape = Literal["x", "ln(x)", "ln(1 + x)", "log10(x)", "log10(1 + x)", "x * x", "sqrt(x)"]

_SHAPES: dict[Shape, Callable[[Floats], Floats]] = {
    "x": np.positive,
    "ln(x)": np.log,
    "ln(1 + x)": np.log1p,
    "log10(x)": np.log10,
    "log10(1 + x)": lambda x: np.log10(1 + x),
    "x * x": np.square,
    "sqrt(x)": np.sqrt,
}
_MOST_DIGITS = 4  # a longer factor is no price or unit, and may be one row's extreme
_SCREEN_ROWS = 500
_JUST_OVER_HALF = 0.501
_MOST_TURNS = 0.1  # strays and rounding make a few
_TRIED = 3


class Curve(Rule):
    """The target is `factor` times the `shape` of the source, plus `shift`."""

    rule: Literal["curve"] = "curve"
    source: str
    shape: Shape
    factor: float
    shift: float

    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def __str__(self) -> str:
        return f"{quoted(self.source)} -> {quoted(self.target)}"

    def meaning(self) -> str:
        return f"{self.target} is computed from {self.shape.replace('x', self.source)}"

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = of_kind(columns, self.target, Numeric)  # type: ignore[type-abstract]
        values = self.compute(quantity(columns, self.source).read(cells[self.source]))
        # A rare source may give a number that is not in the column's list.
        values = column.model_copy(update={"values": ()}).snap(values)
        values = values if column.nullable else np.where(np.isnan(values), column.low, values)
        cells[self.target] = column.write(values)

    def compute(self, source: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = self.factor * _SHAPES[self.shape](source) + self.shift
        return np.where(np.isfinite(values), values, np.nan)


def find_curves(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    names = [name for name, column in columns.items() if can_curve(column)]
    rows = rng.spawn(1)[0].choice(len(frame), min(len(frame), _SCREEN_ROWS), replace=False)
    sample = np.array([quantity(columns, name).read(frame[name].take(rows)) for name in names])
    # A derived column usually comes after its source.
    for later, earlier in _in_step(sample):
        for source, target in ((names[earlier], names[later]), (names[later], names[earlier])):
            rule = None if plan.sets(target) else learn_curve(source, target, frame, columns)
            if rule and plan.add(rule):
                break


def _in_step(lines: Floats) -> Iterator[tuple[int, int]]:
    """Each line with the first few earlier ones that only rise, or only fall, as it rises."""
    for later, line in enumerate(lines):
        steps = np.diff(lines[:later].take(np.unique(line, return_index=True)[1], axis=1))
        ups, downs = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        steady = np.minimum(ups, downs) < _MOST_TURNS * (ups + downs)
        yield from ((later, earlier) for earlier in np.flatnonzero(steady)[:_TRIED].tolist())


def can_curve(column: Column) -> bool:
    return isinstance(column, Numeric) and settable(column)


def learn_curve(source: str, target: str, frame: pd.DataFrame, columns: Columns) -> Curve | None:
    """The plainest that gives a varied target to within its rounding."""
    given, wanted = (quantity(columns, name).read(frame[name]) for name in (source, target))
    _, distinct = np.unique(given, return_index=True)
    distinct = distinct[~np.isnan(given + wanted)[distinct]]
    if len(np.unique(wanted[distinct])) < FREQUENT:
        return None
    few = distinct[:: len(distinct) // _SCREEN_ROWS + 1]
    column = quantity(columns, target)
    allowed = leeway(column, wanted)

    def badness(rule: Curve) -> tuple[int, int]:
        made = rule.compute(given[few])
        return misses(made, wanted[few], allowed[few]), misses(made, wanted[few], exact)

    exact = np.minimum(allowed[few], _JUST_OVER_HALF * (column.spacing or np.inf))
    best = min(_guesses(source, target, given[few], wanted[few]), key=badness, default=None)
    holds = best and misses(best.compute(given), wanted, allowed) <= strays_in(len(frame))
    return best if holds else None


def _guesses(source: str, target: str, given: Floats, wanted: Floats) -> Iterator[Curve]:
    """With the fewest digits first. `given` rises. Medians ignore a stray row."""
    half = len(given) // 2
    for digits in range(1, _MOST_DIGITS + 1):
        for shape, function in _SHAPES.items():
            with np.errstate(all="ignore"):
                line = function(given)
                slope = np.median((wanted[-half:] - wanted[:half]) / (line[-half:] - line[:half]))
                factor = float(f"{slope:.{digits}g}")
                shift = float(f"{np.median(wanted - factor * line):.{digits}g}")
            if np.isfinite([factor, shift]).all():
                curve = Curve(target=target, source=source, shape=shape, factor=factor, shift=0)
                yield from (curve, curve.model_copy(update={"shift": shift}))
