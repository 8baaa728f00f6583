"""A number that is a plain function of one other: its logarithm, say, or a fee of 2.9% + 0.30."""

from collections.abc import Callable, Collection, Iterator
from typing import Literal

import numpy as np
import pandas as pd

from duosynth.tables.kinds.money import MoneyColumn
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT, people_in
from duosynth.tables.rules.base import (
    Cells,
    Columns,
    OneSourceRule,
    borrowed,
    holds,
    is_plain_number,
    misses,
    numeric,
    quantity,
    some_rows,
)
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.working import leeway

Shape = Literal["x", "ln(x)", "ln(1 + x)", "log10(x)", "log10(1 + x)", "x * x", "sqrt(x)", "1 / x"]

_SHAPES: dict[Shape, Callable[[Floats], Floats]] = {
    "x": np.positive,
    "ln(x)": np.log,
    "ln(1 + x)": np.log1p,
    "log10(x)": np.log10,
    "log10(1 + x)": lambda x: np.log10(1 + x),
    "x * x": np.square,
    "sqrt(x)": np.sqrt,
    "1 / x": np.reciprocal,
}
_FACTOR_DIGITS, _SAFE_DIGITS = 4, 2
_DAYS, _LARGE_SCALE = 365, 1000
_YEARS = range(1900, 2100)
_SCREEN_ROWS = 500
_MOST_TURNS = 0.1  # strays and rounding make a few
_TRIED = 3
_MORE_ENDINGS = 0.1  # of the rows
_FINE_STRIDE = 0.05
_COARSER = 1.5


class Curve(OneSourceRule):
    """The target is `factor` times the `shape` of the source, plus `shift`."""

    rule: Literal["curve"] = "curve"
    shape: Shape
    factor: float
    shift: float

    @property
    def bends(self) -> bool:
        return True

    def meaning(self) -> str:
        return f"{self.target} is computed from {self.shape.replace('x', self.source)}"

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = numeric(columns, self.target)
        source = quantity(columns, self.source).read(cells[self.source])
        values = self.compute(source if column.nullable else borrowed(source))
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
    names = [name for name, column in columns.items() if is_plain_number(column)]
    rows = some_rows(frame, _SCREEN_ROWS, rng.spawn(1)[0])
    sample = np.array([quantity(columns, name).read(frame[name].take(rows)) for name in names])
    # A derived column usually comes after its source.
    for later, earlier in _in_step(sample):
        ways = (names[earlier], names[later]), (names[later], names[earlier])
        found = (
            learn_curve(*way, frame, columns, plan.owners) for way in ways if not plan.sets(way[1])
        )
        harms = (_rounds_off, _loses_endings)
        for rule in sorted(filter(None, found), key=lambda r: [harm(r, columns) for harm in harms]):
            if plan.add(rule):
                break


def _rounds_off(rule: Curve, columns: Columns) -> bool:
    """A yearly sum in hundreds that is computed from a monthly one is no longer twelve of it."""
    fine, coarse = numeric(columns, rule.source).spacing, numeric(columns, rule.target).step
    return rule.shape == "x" and (coarse or 0) > max(_COARSER * abs(rule.factor) * (fine or 0), 1)


def _loses_endings(rule: Curve, columns: Columns) -> bool:
    """A price that is computed from its conversion no longer ends in 99.

    Half of a whole sum ends in 00 or 50 by itself.
    """
    stride = abs(rule.factor) * (numeric(columns, rule.source).spacing or 0)
    source, target = (
        column.ended_share if isinstance(column, MoneyColumn) else 0
        for column in (columns[rule.source], columns[rule.target])
    )
    return rule.shape == "x" and stride < _FINE_STRIDE and target > source + _MORE_ENDINGS


def _in_step(lines: Floats) -> Iterator[tuple[int, int]]:
    """Each line with the first few earlier ones that only rise, or only fall, as it rises."""
    for later, line in enumerate(lines):
        steps = np.diff(lines[:later].take(np.unique(line, return_index=True)[1], axis=1))
        ups, downs = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        steady = np.minimum(ups, downs) < _MOST_TURNS * (ups + downs)
        yield from ((later, earlier) for earlier in np.flatnonzero(steady)[:_TRIED].tolist())


def learn_curve(
    source: str,
    target: str,
    frame: pd.DataFrame,
    columns: Columns,
    owners: Codes | None,
    *,
    asked: bool = False,
) -> Curve | None:
    """The plainest that gives many people's targets, to within their rounding."""
    column = quantity(columns, target)
    given, wanted = quantity(columns, source).read(frame[source]), column.read(frame[target])
    rising = np.unique(given, return_index=True)[1]
    rising = rising[~np.isnan(given + wanted)[rising]]
    firsts = np.isin(np.arange(len(frame)), rising)
    if min(len(np.unique(wanted[rising])), people_in(firsts, owners)) < FREQUENT:
        return None
    # Not a whole step: a payment that is one cent short may be what marks a fraud.
    allowed = leeway(column, wanted, apart=False)
    few = rising[:: len(rising) // _SCREEN_ROWS + 1]
    scaled = any(is_scaled(np.abs(line), owners, asked) for line in (given, wanted))

    def missed(guess: Curve) -> int:
        return misses(guess.compute(given[few]), wanted[few], allowed[few])

    curves = guesses(source, target, given[few], wanted[few], scaled=scaled)
    best = min(curves, key=missed, default=None)
    return best if best and holds(best.compute(given), wanted, allowed) else None


def is_scaled(sizes: Floats, owners: Codes | None, asked: bool, few: int = CROWD) -> bool:
    """Whether it may have been divided by its maximum. The rarer scales may be mere chance."""
    top = np.nanmax(sizes)
    # A large round number is sooner an amount than a scale, unless it is a power of ten.
    scale = top == _shortened(top, 1) and (top < _LARGE_SCALE or np.log10(top) % 1 == 0)
    lone = scale and people_in(sizes == top, owners) < few
    return bool(top <= 1 or top == 100 or (lone and not asked))


def guesses(
    source: str,
    target: str,
    given: Floats,
    wanted: Floats,
    *,
    scaled: bool,
    shapes: Collection[Shape] = tuple(_SHAPES),
) -> Iterator[Curve]:
    """With the fewest digits first. `given` rises. Medians ignore a stray row.

    A long shift may be one person's extreme, and so may the factor of a column `scaled` up to 1,
    or of an inverse.
    """
    half = len(given) // 2
    for digits in range(1, 1 + (_SAFE_DIGITS if scaled else _FACTOR_DIGITS)):
        for shape in shapes:
            with np.errstate(all="ignore"):
                line = _SHAPES[shape](given)
                slope = np.median((wanted[-half:] - wanted[:half]) / (line[-half:] - line[:half]))
                factors = _shortened(slope, digits), 1 / _shortened(1 / slope, digits)
                rests = [float(np.median(wanted - factor * line)) for factor in factors]
            for factor, rest in zip(factors, rests, strict=True):
                safe = shape != "1 / x" or digits <= _SAFE_DIGITS or factor == _DAYS
                if safe and np.isfinite([factor, rest]).all():
                    curve = Curve(target=target, source=source, shape=shape, factor=factor, shift=0)
                    shift = rest if rest in _YEARS else float(_shortened(rest, _SAFE_DIGITS))
                    yield from (curve, curve.model_copy(update={"shift": shift}))


def _shortened(number: float, digits: int) -> np.float64:
    return np.float64(f"{number:.{digits}g}")
