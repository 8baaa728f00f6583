"""Find the tariffs that give a fee in most rows that have one, such as 2.9% + 0.30 of an amount."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import FREQUENT, people_in
from duosynth.tables.rules.base import Columns, is_plain_number, quantity, some_rows
from duosynth.tables.rules.curve import guesses, is_scaled
from duosynth.tables.rules.formula import MAX_WORKINGS, Formula, can_be_worked_out
from duosynth.tables.rules.leads import MOST_COLUMNS
from duosynth.tables.rules.working import Tariff, leeway

_SCREEN_ROWS, _TRIAL_ROWS = 10_000, 3_000
_TRIOS, _LEAST_IN_LINE = 400, 0.03  # a sixteenth are, under four equally common tariffs
_TRIED, _PAIRS = 3, 100
_STEEPEST = 0.5  # past this, either column might be the one that follows
_LEAST_SHARE = 0.5
_BESIDE = 4  # leeways
_SCALES = 1, 10, 100, 1_000


def tariffs_among(
    names: Sequence[str],
    fees: Collection[str],
    frame: pd.DataFrame,
    columns: Columns,
    owners: Codes | None,
) -> Iterator[list[Formula]]:
    """For each of `fees` that has any, a formula for each source, the most exact first."""
    names = [name for name in names if is_plain_number(columns[name])][:MOST_COLUMNS]
    rng = np.random.default_rng(0)  # its own, so that it sways no later search
    sample = frame[names].take(some_rows(frame, _SCREEN_ROWS, rng))
    lines = np.array([quantity(columns, name).read(sample[name]) for name in names])
    for name, line in zip(names, lines, strict=True):
        if name in fees and can_be_worked_out(fee := quantity(columns, name)):
            sources = (quantity(columns, names[at]) for at in _screened(fee, line, lines, rng))
            found = filter(None, (_learned(fee, source, frame, owners) for source in sources))
            if ranked := sorted(found, key=lambda each: -each[1]):
                yield [rule for rule, _ in ranked]


def charged_on(names: Collection[str], frame: pd.DataFrame, columns: Columns) -> set[str]:
    """Those on which another is a fee with a fixed part. They cannot be computed from that fee."""
    own = tariffs_among([name for name in columns if name in names], names, frame, columns, None)
    if not (fees := [rules[0].target for rules in own]):
        return set()
    # A fee is nearly a tariff on its total too, but a column outside may give it exactly.
    best = (rules[0] for rules in tariffs_among(list(columns), fees, frame, columns, None))
    return {rule.sources()[0] for rule in best if has_a_fixed_part(rule)}


def has_a_fixed_part(rule: Formula) -> bool:
    """A plain share might as well be read the other way round."""
    return any(isinstance(working, Tariff) and working.shift for working in rule.workings)


def _screened(fee: Quantity, line: Floats, lines: Floats, rng: np.random.Generator) -> list[int]:
    """The few columns against which three fees lie in a line most often, and not just near one."""
    rows = _distinct(line, np.arange(len(line)))
    if len(rows) < FREQUENT:
        return []
    low, middle, high = (rng.choice(third, _TRIOS) for third in np.array_split(rows, 3))
    with np.errstate(all="ignore"):
        slopes = (line[high] - line[low]) / (lines[:, high] - lines[:, low])
        off = np.abs(line[low] + slopes * (lines[:, middle] - lines[:, low]) - line[middle])
        off = np.where(_is_gentle(slopes), off / leeway(fee, line[high]), np.inf)
    excess = 2 * (off <= 1).mean(axis=1) - (off <= 2).mean(axis=1)
    likeliest = np.argsort(-excess, kind="stable")[:_TRIED]
    return sorted(likeliest[excess[likeliest] >= _LEAST_IN_LINE].tolist())


def _distinct(fees: Floats, rows: Codes) -> Codes:
    """A row for each fee, rising, so that a minimum fee or a price point counts once."""
    rows = rows[np.nan_to_num(fees[rows]) != 0][:_TRIAL_ROWS]
    return rows[np.unique(fees[rows], return_index=True)[1]]


def _is_gentle(slopes: Floats) -> Mask:
    return np.abs(slopes) <= _STEEPEST * 1.01  # rounding tilts a line a little


@dataclass(frozen=True)
class _Points:
    fee: Quantity
    source: str
    given: Floats
    wanted: Floats

    def off(self, made: Floats, *, apart: bool = True) -> Floats:
        """In leeways."""
        return np.abs(made - self.wanted) / leeway(self.fee, self.wanted, apart=apart)

    def off_tariff(self, tariff: Tariff, *, apart: bool = True) -> Floats:
        return self.off(tariff.result({self.source: self.given}), apart=apart)


def _learned(
    fee: Quantity, source: Quantity, frame: pd.DataFrame, owners: Codes | None
) -> tuple[Formula, float] | None:
    """With the share of the fees that it gives to the last digit."""
    given, wanted = source.read(frame[source.name]), fee.read(frame[fee.name])
    rows = _distinct(wanted, np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(given))))
    points = _Points(fee, source.name, given[rows], wanted[rows])
    # Each of several groups may have been divided by its own maximum, and so have a row at the top.
    scaled = any(is_scaled(np.abs(n), owners, asked=False, few=FREQUENT) for n in (given, wanted))
    tariffs = list(_tariffs(points, scaled))
    if any(_divides_by_the_top(tariff, given) for tariff in tariffs):
        return None
    kept = _shared(tariffs, points, None if owners is None else owners[rows])
    if not kept or _share(kept, points, apart=True) < _LEAST_SHARE:
        return None
    return Formula(target=fee.name, workings=tuple(kept)), _share(kept, points, apart=False)


def _divides_by_the_top(tariff: Tariff, given: Floats) -> bool:
    """As `100 * x / max(x)` does, even if it is blank or zero in the one row that would tell."""
    top = abs(tariff.factor) * np.nanmax(np.abs(given))
    return bool(np.isclose(top, _SCALES, rtol=0.01, atol=0).any())


def _share(tariffs: list[Tariff], points: _Points, *, apart: bool) -> float:
    return float(np.any([points.off_tariff(t, apart=apart) <= 1 for t in tariffs], axis=0).mean())


def _tariffs(points: _Points, scaled: bool) -> Iterator[Tariff]:
    """Each gives the most fees that the earlier do not, and more than lie just beside it."""
    left = np.ones(len(points.wanted), bool)
    for _ in range(MAX_WORKINGS):
        if len(rows := _most_in_line(points, left)) < FREQUENT:
            return
        name, given, wanted = points.source, points.given[rows], points.wanted[rows]
        curves = guesses(name, points.fee.name, given, wanted, scaled=scaled, shapes=["x"])
        # Less than the fee's last digit is no fixed sum, but the noise of its rounding.
        curves = (curve for curve in curves if not 0 < abs(curve.shift) < (points.fee.spacing or 0))
        best = max(
            (Tariff(a=name, b=name, factor=curve.factor, shift=curve.shift) for curve in curves),
            key=lambda t: [np.sum(points.off_tariff(t, apart=a)[rows] <= 1) for a in (True, False)],
            default=None,
        )
        if best is None or np.sum((off := points.off_tariff(best)) <= _BESIDE) >= 2 * sum(off <= 1):
            return
        left &= off > 1
        yield best


def _most_in_line(points: _Points, among: Mask) -> Codes:
    """The rows on the fullest of some lines through two of them."""
    rows, given, wanted = np.flatnonzero(among), points.given, points.wanted
    if len(rows) < FREQUENT:
        return rows
    rng = np.random.default_rng(0)
    low, high = (rng.choice(half, (_PAIRS, 1)) for half in np.array_split(rows, 2))
    with np.errstate(all="ignore"):
        slopes = (wanted[high] - wanted[low]) / (given[high] - given[low])
        on = (points.off(wanted[low] + slopes * (given - given[low])) <= 1) & _is_gentle(slopes)
    return rows[on[on[:, rows].sum(axis=1).argmax(), rows]]


def _shared(tariffs: list[Tariff], points: _Points, owners: Codes | None) -> list[Tariff]:
    """Those that many people pay. Others' fees cross one customer's own tariff by chance."""
    offs = [points.off_tariff(tariff) for tariff in tariffs]
    giving = np.sum([off <= 1 for off in offs], axis=0)

    def payers(off: Floats) -> int:
        own, beside = (off <= 1) & (giving == 1), (off <= _BESIDE) & (giving == 0)
        return people_in(own, owners) - people_in(beside, owners)

    return [tariff for tariff, off in zip(tariffs, offs, strict=True) if payers(off) >= FREQUENT]
