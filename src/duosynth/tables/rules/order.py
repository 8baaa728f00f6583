"""One date or number that is never before another."""

from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from duosynth.recipe.columns import ColumnOptions
from duosynth.tables.kinds.number import NumberColumn, Numeric
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.time_numbers import DAY, HOUR, WEEK
from duosynth.tables.kinds.timestamp import TimestampColumn, weekday
from duosynth.tables.matrix import Codes, Field, Floats
from duosynth.tables.protection import FREQUENT
from duosynth.tables.rules.base import Cells, Columns, Rule, hidden_column, of_kind, quantity
from duosynth.tables.rules.months import Shortfall, find_term, term_ends
from duosynth.tables.rules.syntax import quoted

_UNEVEN_WEEK = 22.5  # chi-squared on six degrees of freedom, at one in a thousand


class Order(Rule):
    """Moves the target past the other column in the rows where an engine drew it too short."""

    rule: Literal["order"] = "order"
    other: str
    side: Literal["above", "below"] = "above"
    strict: bool = False
    replaces: ClassVar[bool] = False

    def sources(self) -> tuple[str, ...]:
        return (self.other,)

    def __str__(self) -> str:
        low, high = (self.other, self.target)[:: self._sign]
        return f"{quoted(low)} {'<' if self.strict else '<='} {quoted(high)}"

    def meaning(self) -> str:
        return f"{self.target} is moved in the rows that would break it"

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = quantity(columns, self.target)
        limits = quantity(columns, self.other).read(cells[self.other])
        values = column.read(cells[self.target])
        if self.strict:  # mirrored, so that no heap forms where real rows have none
            short = self._sign * (values - limits) < 0
            values = np.where(short, column.protect(_mirrored(column, values, limits)), values)
        cells[self.target] = self._written(
            column, column.past(values, limits, self._sign, self.strict)
        )

    @property
    def pushes(self) -> bool:
        """Whether the other column can carry the target past its bounds."""
        return True

    def _written(self, column: Quantity, values: Floats) -> pd.Series:
        """A time in the hour that clocks skip is written after it, which may undo the order."""
        if self.side == "below" and column.storage.zone is not None:
            skipped = column.read(column.write(values)) > values + 1e-5
            values = np.where(skipped, values - HOUR, values)
        return column.write(values)

    @property
    def _sign(self) -> int:
        return 1 if self.side == "above" else -1


class Gap(Order):
    """Models the target as its distance from the other column."""

    rule: Literal["gap"] = "gap"  # type: ignore[assignment]
    gap: NumberColumn
    ordered: bool = True
    """False for two times that are close but may come either way round."""
    own_clock: bool = False
    """Whether a gap of a day or more counts calendar days, and the time of day has a field."""
    own_weekday: bool = False
    own_decimals: bool = False
    """Whether a last field says how many decimals the target has."""
    on_grid: bool = False
    """Whether it counts from the other time as the target would hold it: a date from a date."""
    short_of_term: Shortfall | None = None
    """Where times end a term of whole months: by how many seconds they precede the anniversary."""
    follows: bool = False
    """Whether the other column has blanks, and the target is filled wherever that is."""
    replaces: ClassVar[bool] = True

    @classmethod
    def learn(
        cls,
        order: Order,
        frame: pd.DataFrame,
        columns: Columns,
        owners: Codes | None,
        labels: Codes,
        *,
        ordered: bool = True,
    ) -> Self:
        column = quantity(columns, order.target)
        end = column.read(frame[order.target])
        on_grid = isinstance(column, TimestampColumn)
        start = _start_of(order, frame, columns, on_grid)
        earlier, later = (start, end)[:: order._sign]
        own_clock = own_weekday = False
        short_of_term = None
        if isinstance(column, TimestampColumn):
            known = ~np.isnan(end - start)
            gaps, counts = np.unique((later - earlier)[known], return_counts=True)
            long = gaps >= DAY
            fixed = counts[long & (counts >= FREQUENT)].sum() > 0.5 * counts[long].sum()
            exact = column.timed and (fixed or not (gaps % DAY).any())
            free = counts[long].sum() >= 0.1 * counts.sum() and not exact
            own_clock = bool(free and column.timed)
            days = np.bincount(weekday(end[known]), minlength=7)
            uneven = ((days - days.mean()) ** 2).sum() > _UNEVEN_WEEK * days.mean()
            own_weekday = bool(free and uneven and long.sum() > 3)
            short_of_term = find_term(start, end, owners) if order.side == "above" else None
        blanks = column.nullable or bool(np.isnan(start).any())
        options = ColumnOptions(missing=blanks, min=0 if ordered else None)
        gap = hidden_column(
            order.target, "gap", _gaps(earlier, later, own_clock), options, owners, labels
        )
        return cls(
            target=order.target,
            other=order.other,
            side=order.side,
            strict=order.strict,
            ordered=ordered,
            gap=gap,
            own_clock=own_clock,
            own_weekday=own_weekday,
            own_decimals=isinstance(column, NumberColumn)
            and bool(column.shorter)
            and not gap.values,
            on_grid=on_grid,
            short_of_term=short_of_term,
            follows=quantity(columns, order.other).nullable
            and not np.isnan(end[~np.isnan(start)]).any(),
        )

    @property
    def pushes(self) -> bool:
        """A date may never precede a time's own day, though its midnight precedes the time."""
        return self.ordered or (self.on_grid and self.gap.low >= 0)

    @property
    def always(self) -> bool:
        return self.ordered

    def __str__(self) -> str:
        pair = (self.other, self.target)[:: self._sign]
        return super().__str__() if self.ordered else " ~ ".join(map(quoted, pair))

    def meaning(self) -> str:
        return f"{self.target} is modelled as its gap from {self.other}"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        if self.own_decimals:
            decimals = of_kind(columns, self.target, NumberColumn).decimals_field()
            return (*self.gap.fields(), decimals)
        if not self._calendar:
            return self.gap.fields()
        calendar = of_kind(columns, self.target, TimestampColumn).calendar_fields()
        return (*self.gap.fields(), *(calendar[at] for at in self._calendar))

    def leading_numbers(self, columns: Columns) -> tuple[Numeric, ...]:
        return (self.gap,) if isinstance(columns[self.target], Numeric) else ()

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        end = quantity(columns, self.target).read(frame[self.target])
        earlier, later = (_start_of(self, frame, columns, self.on_grid), end)[:: self._sign]
        gaps = self.gap.protect(_gaps(earlier, later, self.own_clock))
        if self.own_decimals:
            target = of_kind(columns, self.target, NumberColumn)
            return np.column_stack([gaps, target.decimals_codes(end)])
        if not self._calendar:
            return gaps[:, None]
        column = of_kind(columns, self.target, TimestampColumn)
        calendar = column.calendar(column.snap(end), rng)
        return np.column_stack([gaps, *(calendar[at] for at in self._calendar)])

    def apply(self, cells: Cells, columns: Columns, own: Floats, rng: np.random.Generator) -> None:
        column = quantity(columns, self.target)
        start = _start_of(self, cells, columns, self.on_grid)
        gaps = self.gap.protect(self._filled(own[:, 0]) if self.follows else own[:, 0])
        end = start + self._sign * gaps
        if isinstance(column, TimestampColumn):
            end = self._on_calendar(column, start, gaps, own[:, 1:], rng)
        if len(self.gap.values) != 1:  # a constant gap outranks the bounds
            end = end.clip(*_open_bounds(column))
        if self.short_of_term is not None:
            due = term_ends(start, gaps, self.short_of_term)
            end = np.where((due >= column.low) & (due <= column.high), due, end)
        if self.own_decimals:
            rounded = column.read(column.decode(np.column_stack([end, own[:, 1]]), rng))
            end = np.where(self._sign * (rounded - start) > 0, rounded, end)
        end = column.snap(end)
        if not column.nullable:
            end = np.where(np.isnan(end), column.low, end)
        if self.ordered:
            limits = quantity(columns, self.other).read(cells[self.other])
            end = column.past(end, limits, self._sign, self.strict)
        elif self.pushes:
            end = column.past(end, start, self._sign, False)
        cells[self.target] = self._written(column, end)

    def _filled(self, gaps: Floats) -> Floats:
        """An engine may draw a blank gap beside a start. Another drawn row's then serves."""
        return pd.Series(gaps).ffill().bfill().fillna(self.gap.low).to_numpy()

    @property
    def _calendar(self) -> list[int]:
        """Which of the target's calendar fields follow the gap's."""
        return [at for at, kept in enumerate((self.own_weekday, self.own_clock)) if kept]

    def _listed(self, gaps: Floats, room: Floats, landing: Floats) -> Floats:
        """A term that would pass the bound gives way to a shorter one, if one fits."""
        terms = np.array(self.gap.values)
        if len(terms) == 1:
            return gaps
        fitting = np.searchsorted(terms, room, side="right") - 1
        return np.where(gaps > room, np.where(fitting < 0, landing, terms[fitting]), gaps)

    def _on_calendar(
        self,
        column: TimestampColumn,
        start: Floats,
        gaps: Floats,
        drawn: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        sign = self._sign
        bound = column.high if sign > 0 else column.low
        landing = _landing(column, start, gaps, sign, rng)
        gaps = self._listed(gaps, sign * (bound - start), landing) if self.gap.values else landing
        end, long = start + sign * gaps, gaps >= DAY
        if not self._calendar:
            return _on_open_day(column, end, sign)
        calendar = np.zeros((len(end), 2))
        calendar[:, self._calendar] = drawn
        day, time = column.from_calendar(calendar)
        if self.own_clock:
            end = np.where(long, (start // DAY + sign * np.rint(gaps / DAY)) * DAY + time, end)
        if self.own_weekday:
            now = weekday(np.nan_to_num(end))
            end += np.where(gaps >= 3 * WEEK, (day - now + 3) % 7 - 3, 0) * DAY
        end = _on_open_day(column, end, sign)
        stride = WEEK if self.own_weekday else DAY
        back = end - sign * np.ceil((sign * (end - bound)).clip(0) / stride) * stride
        return np.where(sign * (back - start) >= 0, back, end)


def _mirrored(column: Quantity, values: Floats, limits: Floats) -> Floats:
    """By ratio where a size would pass zero: a refund that is far too large stays one."""
    far = (column.low >= 0) & (limits > 0) & (values >= 2 * limits)
    return np.divide(limits * limits, values, out=2 * limits - values, where=far)


def _start_of(order: Order, cells: Cells | pd.DataFrame, columns: Columns, on_grid: bool) -> Floats:
    """What a gap is measured from. Before format 13, only a gap backwards was on the grid."""
    start = quantity(columns, order.other).read(cells[order.other])
    on_grid |= order.side == "below"
    return quantity(columns, order.target).snap(start) if on_grid else start


def _landing(
    column: TimestampColumn, start: Floats, gaps: Floats, sign: int, rng: np.random.Generator
) -> Floats:
    """Gaps that end between the column's bounds. Clipped, the others would heap on those dates."""
    least, room = ((sign * (bound - start)).clip(0) for bound in (column.low, column.high)[::sign])
    gaps = np.where(gaps > room + DAY, room * rng.random(len(room)), gaps)
    mirrored = least + (least - gaps) % np.maximum(room - least, DAY)
    return np.where((least > 0) & (gaps < least - DAY), mirrored, gaps)


def _on_open_day(column: TimestampColumn, times: Floats, sign: int) -> Floats:
    """Each moved by whole days, if need be, to a weekday that the column has."""
    waits = [min(sign * (day - at) % 7 for day in column.weekdays) for at in range(7)]
    return times + sign * np.take(waits, weekday(np.nan_to_num(times))) * DAY


def _open_bounds(column: Quantity) -> tuple[float, float]:
    """A bound is seldom a real value, and so may fall on a weekday that no real one does."""
    if not isinstance(column, TimestampColumn):
        return column.low, column.high
    low, high = (
        _on_open_day(column, np.array(b), s) for b, s in [(column.low, 1), (column.high, -1)]
    )
    return (low.item(), high.item()) if low <= high else (column.low, column.high)


def _gaps(start: Floats, end: Floats, calendar_days: bool) -> Floats:
    gaps = (end - start).round(6)
    return np.where(gaps >= DAY, (end // DAY - start // DAY) * DAY, gaps) if calendar_days else gaps
