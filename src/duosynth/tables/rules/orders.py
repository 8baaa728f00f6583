"""Find the pairs of columns that keep an order, and choose how to keep it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.number import Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import CROWD, FREQUENT, people_in
from duosynth.tables.rules.base import Columns, quantity, settable, some_rows, strays_in
from duosynth.tables.rules.bearing import jostled
from duosynth.tables.rules.direction import is_measured_back
from duosynth.tables.rules.formula import Formula, can_be_worked_out
from duosynth.tables.rules.heaps import most_lost_by_a_class
from duosynth.tables.rules.order import Gap, Order
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.precedence import Pair, telling_pairs
from duosynth.tables.rules.unpaired import UnpairedGap, with_starts
from duosynth.tables.rules.working import Copy

_SCREEN_ROWS = (64, 1024)
_NEAREST = 4
"""The most columns below it that one column is checked against, nearest first."""
_TIGHT, _FINE, _SELDOM = 0.2, 0.02, 0.01
_MOST_UNPAIRED = 0.25
"""Rows whose target has nothing to be measured from, for each that has."""
_CHANCES_FOR_A_STRAY = 100
_LEAST_COPIED, _MOST_HEAPS_LOST = 0.05, 0.1
_FEW_TERMS, _MOST_ROWS = 12, 0.8


def scale_of(column: Column) -> str | None:
    """Columns can be compared if this is the same for both."""
    return column.storage.holds if isinstance(column, Quantity) else None


def in_two_zones(columns: Columns, names: Iterable[str]) -> bool:
    """Rules go by wall clocks, so they can keep such times close, but in no true order."""
    return len(_zones(columns, names) - {None}) > 1


def find_orders(
    frame: pd.DataFrame, columns: Columns, plan: Plan, rng: np.random.Generator
) -> None:
    groups: dict[str | None, list[str]] = {}
    for name, column in columns.items():
        groups.setdefault(scale_of(column), []).append(name)
    sample = frame.take(some_rows(frame, _SCREEN_ROWS[-1], rng))
    for scale, names in groups.items():
        if scale is None or len(names) < 2:
            continue
        read, dated = _reader(columns, names), scale == "timestamps"
        lines = {name: read(sample, name) for name in names}
        pairs = _pairs(lines, len(frame), dated)
        drawn = {name: line for name, line in lines.items() if not plan.reads_off(name)}
        if dated and 1 < len(drawn) < len(lines):
            # A time's own day can take no gap, and so must not take the time's turn.
            pairs = list(dict.fromkeys([*_pairs(drawn, len(frame), dated), *pairs]))
        first = telling_pairs(pairs, partial(read, frame), plan.labels) if dated else []
        if first:  # no order is given up for a better gap
            lost, anyway = (_keep(pairs, way, frame, columns, plan.trial()) for way in (first, []))
            first = first if lost <= anyway else []
        elif not dated and (capped := _from_the_top(pairs, plan)):
            anyway = _keep(pairs, [], frame, columns, plan.trial())
            better = anyway and _keep(pairs, capped, frame, columns, plan.trial()) < anyway
            first = capped if better else []
        _keep(pairs, first, frame, columns, plan)


def _from_the_top(pairs: list[Pair], plan: Plan) -> list[Pair]:
    """The chains under a computed column. It cannot be raised, so all of them must give way."""
    fixed, chains, known = {high for _, high in pairs if plan.reads_off(high)}, [], set(pairs)
    for low, high in reversed(pairs):
        if high in fixed and not any((low, mid) in known for mid, top in pairs if top == high):
            fixed.add(low)
            chains.append((low, high))
    return chains


def _pairs(lines: dict[str, Floats], rows: int, dated: bool) -> list[Pair]:
    names, values = list(lines), np.column_stack(list(lines.values()))
    return [(names[low], names[high]) for low, high in _candidates(values, rows, dated)]


def _keep(
    pairs: list[Pair], first: list[Pair], frame: pd.DataFrame, columns: Columns, plan: Plan
) -> set[Pair]:
    """Add each order that no others imply, and give the pairs that are left in none."""
    kept = {pair: _consider(*pair, frame, columns, plan) for pair in first}
    implied: dict[str, set[str]] = defaultdict(set)
    for low, high in pairs:
        if low in implied[high]:
            continue
        if kept[low, high] if (low, high) in kept else _consider(low, high, frame, columns, plan):
            through = set() if quantity(columns, low).nullable else implied[low]
            implied[high] |= through | {low}
    return {(low, high) for low, high in pairs if low not in implied[high]}


def add_order(
    low: str, high: str, strict: bool, frame: pd.DataFrame | None, columns: Columns, plan: Plan
) -> bool:
    """Keep `low <= high` in the way that changes least. Without rows, that is always by mending."""
    raising = Order(target=high, other=low, strict=strict)
    lowering = Order(target=low, other=high, side="below", strict=strict)
    if frame is not None and _add_gap(raising, lowering, frame, columns, plan, ordered=True):
        return True
    # A balance gives way to its round credit limit, not the limit to the balance.
    coarse = _coarseness(columns[high]) > _coarseness(columns[low])
    options = [lowering, raising] if coarse else [raising, lowering]
    options = [rule for rule in options if settable(columns[rule.target])]
    options.sort(key=lambda rule: plan.works_out(rule.target))  # mending would break its formula
    if any(add(rule) for add in (plan.add, plan.add_late) for rule in options):
        return True
    slack = frame is not None and _is_slack(low, high, frame, columns)
    return not slack and any(map(plan.add_instead, options))


def add_closeness(low: str, high: str, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    """Keep the gap between two times, whichever comes first."""
    ways = Order(target=high, other=low), Order(target=low, other=high, side="below")
    return _add_gap(*ways, frame, columns, plan, ordered=False)


def add_copy(low: str, high: str, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    return is_copy(low, high, frame, columns, plan) and plan.add(_copy(low, high))


def _copy(low: str, high: str) -> Formula:
    return Formula(target=low, workings=(Copy(a=high, b=high),))


def is_copy(low: str, high: str, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    """Whether `low` is often all of `high`, and neither a gap nor an engine would keep that.

    A gap would draw declined amounts on their own, and no engine sees a column that a rule makes.
    """
    if not can_be_worked_out(columns[low]):
        return False
    start, end = (quantity(columns, name).read(frame[name]) for name in (low, high))
    if plan.makes(high) and _are_often_equal(start, end, plan.owners):
        return True
    nothing = (start == 0) & (end > 0)
    if people_in(nothing, plan.owners) < FREQUENT or np.sum(start < end) >= 2 * nothing.sum():
        return False
    return _suits_a_gap(Order(target=high, other=low), frame, columns, plan.owners)


def _are_often_equal(start: Floats, end: Floats, owners: Codes | None) -> bool:
    """On uncommon values: an engine matches the common ones, such as small counts, by itself."""
    _, which, counts = np.unique(end, return_inverse=True, return_counts=True)
    equal = (start == end) & (counts[which] < _SELDOM * len(end))
    return bool(equal.mean() > _LEAST_COPIED) and people_in(equal, owners) >= FREQUENT


def _add_gap(
    forth: Order, back: Order, frame: pd.DataFrame, columns: Columns, plan: Plan, *, ordered: bool
) -> bool:
    if ordered and plan.sharp and _gap_costs_a_heap(forth, frame, columns, plan.labels):
        ways = [] if _gap_costs_a_heap(back, frame, columns, plan.labels) else [back]
        ways += [forth] if _is_too_fine_to_draw(forth, frame, columns) else []
    else:
        # There is no gap forwards to a few listed dates, or from a login that is often blank.
        leaning = not _suits_a_gap(forth, frame, columns, plan.owners)
        ways = [back, forth] if is_measured_back(forth, frame, columns, plan, leaning) else [forth]
    return any(
        _suits_a_gap(way, frame, columns, plan.owners)
        and plan.add(_gap(way, frame, columns, plan, ordered))
        for way in ways
    )


def _gap_costs_a_heap(order: Order, frame: pd.DataFrame, columns: Columns, labels: Codes) -> bool:
    """Frauds' round payments would be a drawn bill plus a drawn gap, and so no longer round."""
    column = columns[order.target]
    if not (isinstance(column, Numeric) and _suits_a_gap(order, frame, columns, None)):
        return False
    start, end = (
        quantity(columns, order.other).read(frame[order.other]),
        column.read(frame[column.name]),
    )
    rng, known = np.random.default_rng(0), ~np.isnan(end - start)
    each = (np.flatnonzero(known & (labels == label)) for label in np.unique(labels))
    some = (rng.permutation(rows)[: _SCREEN_ROWS[-1]] for rows in each if len(rows) >= FREQUENT)
    classes = [(end[at], start[at] + np.roll(end[at] - start[at], 1)) for at in some]
    return most_lost_by_a_class(classes, column.spacing) > _MOST_HEAPS_LOST


def _is_too_fine_to_draw(order: Order, frame: pd.DataFrame, columns: Columns) -> bool:
    """As a small fee is: between two drawn amounts, it would be mostly the engine's error."""
    start, end = (quantity(columns, n).read(frame[n]) for n in (order.other, order.target))
    known = ~np.isnan(end - start)
    return _spread((end - start)[known]) < _FINE * _spread(end[known])


def _gap(order: Order, frame: pd.DataFrame, columns: Columns, plan: Plan, ordered: bool) -> Gap:
    start, end = (quantity(columns, name) for name in (order.other, order.target))
    wanted = ~np.isnan(end.read(frame[end.name])) | (not end.nullable)
    if not (wanted & start.blanks(frame[start.name])).any():
        return Gap.learn(order, frame, columns, plan.owners, plan.labels, ordered=ordered)
    stand_ins = plan.anchors_of(order.other, order.side)
    rows = with_starts((order.other, *stand_ins), frame, columns)
    rule = UnpairedGap.learn(order, rows, columns, plan.owners, plan.labels, ordered=ordered)
    return rule.model_copy(update={"stand_ins": stand_ins})


def _candidates(values: Floats, rows: int, dated: bool) -> Iterator[tuple[int, int]]:
    """Pairs that keep an order in the sample, which they would not by their ranges alone."""
    known, choose = ~np.isnan(values), _earlier if dated else _smaller
    # Each pair is compared in the rows that hold both: a refund's mean may exceed all amounts'.
    means = np.where(known, values / len(values), 0).T @ known
    means /= (known.T.astype(float) @ known / len(values)).clip(1e-9)
    over = means - means.T
    above = (over > 0) | ((over == 0) & np.tri(len(over), k=-1, dtype=bool))
    for high in np.argsort(above.sum(axis=1), kind="stable").tolist():
        below = np.flatnonzero(above[high])[::-1]
        nearest = below[np.argsort(over[high, below], kind="stable")]
        lows = choose(values, nearest, values[:, [high]], rows)
        yield from ((low, high) for low in lows[:_NEAREST].tolist())


def _smaller(values: Floats, lows: Codes, high: Floats, rows: int) -> Codes:
    """Those without strays first."""
    for size in _SCREEN_ROWS:
        broken = (values[:size, lows] > high[:size]).sum(axis=0)
        lows = np.append(lows[broken == 0], lows[(broken > 0) & (broken <= strays_in(rows))])
    both = (~np.isnan(values[:, lows]) & ~np.isnan(high)).mean(axis=0)
    by_chance = (np.roll(values[:, lows], 1, axis=0) > high).mean(axis=0)
    return lows[(by_chance >= 0.02 * both) & (by_chance * rows >= 25) & (both * rows >= 25)]


def _earlier(values: Floats, lows: Codes, high: Floats, rows: int) -> Codes:
    """A time is modelled as its gap from the first: a policy's end from its start, not a claim."""
    known = {low: ~np.isnan(high[:, 0] - values[:, low]) for low in lows[:20].tolist()}
    gaps = {
        low: (high[:, 0] - values[:, low])[both]
        for low, both in known.items()
        if both.mean() * rows >= FREQUENT and _related(values[both, low], high[both, 0])
    }
    anchor = min(gaps, key=lambda low: _looseness(gaps[low]), default=None)
    return np.array(sorted(gaps, key=lambda low: low != anchor), np.int64)


def _looseness(gaps: Floats) -> tuple[bool, float]:
    commonest = np.sort(np.unique(gaps, return_counts=True)[1])[-_FEW_TERMS:]
    return bool(commonest.sum() < _MOST_ROWS * len(gaps)), _spread(gaps)


def _related(start: Floats, end: Floats) -> bool:
    if len(start) < 2:
        return False
    broken, by_chance = (start > end).sum(), (np.roll(start, 1) > end).sum()
    return bool(by_chance >= 5 + 10 * broken) or _spread(end - start) < 0.5 * _spread(end)


def _consider(low: str, high: str, frame: pd.DataFrame, columns: Columns, plan: Plan) -> bool:
    read = _reader(columns, (low, high))
    start, end = read(frame, low), read(frame, high)
    gaps, by_chance = end - start, (np.roll(start, len(start) // 2) > end).sum()
    in_order = (gaps < 0).sum() <= min(strays_in(len(frame)), by_chance // _CHANCES_FOR_A_STRAY)
    if in_order and not in_two_zones(columns, (low, high)):
        if is_copy(low, high, frame, columns, plan):
            plan.add_tentatively(_copy(low, high))
        return add_order(low, high, not (gaps == 0).any(), frame, columns, plan)
    if isinstance(columns[high], TimestampColumn):
        add_closeness(low, high, frame, columns, plan)
    return False


def _suits_a_gap(order: Order, frame: pd.DataFrame, columns: Columns, owners: Codes | None) -> bool:
    first, second = quantity(columns, order.other), quantity(columns, order.target)
    start, end = first.read(frame[order.other]), second.read(frame[order.target])
    if first.specials or second.specials or (known := ~np.isnan(end - start)).sum() < FREQUENT:
        return False
    most = _MOST_UNPAIRED * known.sum() if isinstance(second, TimestampColumn) else 0
    if np.sum(np.isnan(start) & ~np.isnan(end)) > most:
        return False
    gaps = (end - start if order.side == "above" else start - end)[known]
    if gaps.max() < 0 or people_in(known, owners) < CROWD:
        return False
    if isinstance(second, TimestampColumn):
        return not second.numbered
    # Otherwise the engine learns the order well enough, and the column keeps its own shape.
    tight = _spread(gaps) < _TIGHT * _spread(end[known])
    return tight and _coarseness(second) <= _coarseness(first)


def _is_slack(low: str, high: str, frame: pd.DataFrame, columns: Columns) -> bool:
    """Whether rows that are only nearly right still keep the order, so it is worth no formula."""
    rng = np.random.default_rng(0)
    lines = np.array([quantity(columns, name).read(frame[name]) for name in (low, high)])
    start, end = (jostled(line, rng) for line in lines[:, ~np.isnan(lines).any(axis=0)])
    return bool(np.sum(start > end) < _SELDOM * len(start))


def _reader(columns: Columns, names: Iterable[str]) -> Callable[[pd.DataFrame, str], Floats]:
    """Times of one zone are read as instants: wall clocks lose their order when they go back."""
    zones = _zones(columns, names)

    def read(frame: pd.DataFrame, name: str) -> Floats:
        values = quantity(columns, name).read(frame[name])
        if None in zones or len(zones) > 1:
            return values
        return Storage(dtype="datetime64[us, UTC]").numbers(frame[name]) + values * 0

    return read


def _zones(columns: Columns, names: Iterable[str]) -> set[str | None]:
    zones = (quantity(columns, name).storage.zone for name in names)
    return {None if zone is None else str(zone) for zone in zones}


def _spread(values: Floats) -> float:
    return float(np.subtract(*np.quantile(values, [0.9, 0.1])))


def _coarseness(column: Column) -> float:
    if isinstance(column, Numeric):
        return np.inf if column.values else column.spacing or 0.0
    return np.inf if isinstance(column, TimestampColumn) and column.numbered else 0.0
