"""Typed columns back to text, in the spelling that they came with."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from duosynth.tables.io.cells.spellings import (
    FIRST_SHORT_YEAR,
    MONTHS,
    WEEKDAYS,
    BooleanSpelling,
    Calendar,
    Clock,
    DurationSpelling,
    MomentSpelling,
    NumberSpelling,
    Spelling,
)
from duosynth.tables.io.cells.words import lengths, places_of
from duosynth.tables.io.layout import Layout, family_of, plain_values

_MOST_DECIMALS_SNAPPED = 9


class Speller:
    """Spells the batches of one table alike. Missing cells come out as nulls."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._decimal = layout, layout.usual_decimal()
        self._widest: dict[str, Spelling] = {}

    def spell(self, name: str, cells: pd.Series) -> pa.Array:
        if not cells.count():  # such a batch may have lost its type
            return pa.nulls(len(cells), pa.string())
        cells = plain_values(cells)
        spelling = self._layout.form_of(name, cells).spelling or self._usual(cells)
        spelling = self._widest.get(name, spelling)
        if isinstance(spelling, MomentSpelling):
            spelling = self._widest[name] = _widened(spelling, cells)
        elif isinstance(spelling, DurationSpelling):
            spelling = self._widest[name] = _widened_duration(spelling, cells)
        return spell(cells, spelling)

    def _usual(self, cells: pd.Series) -> Spelling | None:
        family = family_of(cells)
        if family in ("integer", "number"):
            decimals = int(family == "number")
            return NumberSpelling(decimals=decimals, decimal=self._decimal)
        if family == "timestamp":
            order = self._layout.date_order or "ymd"
            mark = "-" if order == "ymd" else "/"
            return MomentSpelling(calendar=Calendar(order=order, first_mark=mark, second_mark=mark))
        return BooleanSpelling() if family == "boolean" else None


def spell(cells: pd.Series, spelling: Spelling | None) -> pa.Array:
    known = cells.notna().to_numpy()
    present = cells if known.all() else cells[known]
    if isinstance(spelling, NumberSpelling):
        text = _numbers(present, spelling)
    elif isinstance(spelling, MomentSpelling):
        text = _moments(present, spelling)
    elif isinstance(spelling, DurationSpelling):
        text = _durations(present, spelling)
    elif isinstance(spelling, BooleanSpelling):
        case = getattr(str, spelling.case)
        text = pc.if_else(present.to_numpy(bool), case("true"), case("false"))
    else:
        text = pa.chunked_array(pa.array(present.astype("str"))).combine_chunks().cast(pa.string())
    return text if known.all() else text.take(pa.array(np.cumsum(known) - 1, mask=~known))


def join(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _numbers(cells: pd.Series, spelling: NumberSpelling) -> pa.Array:
    values = cells.to_numpy(getattr(cells.dtype, "numpy_dtype", cells.dtype))
    if values.dtype.kind == "f":
        text = _float_digits(values + 0, spelling)  # adding 0 turns -0.0 into 0.0
    else:
        text = pa.array(values).cast(pa.string())
    if spelling.unadorned:
        return text
    digits = pc.ascii_lpad(pc.ascii_ltrim(text, "-"), spelling.width, "0")
    if spelling.thousands or spelling.decimal != ".":
        parts = pc.extract_regex(digits, r"^(?P<whole>\d*)(?P<rest>.*)$")
        rest = pc.replace_substring(parts.field("rest"), ".", spelling.decimal)
        digits = join(_grouped(parts.field("whole"), spelling), rest)
    text = join(spelling.prefix, digits, spelling.suffix)
    if spelling.negative_suffix:
        return pc.if_else(values < 0, join(spelling.prefix, digits, spelling.negative_suffix), text)
    before, _, after = spelling.negative.partition("x")
    if before.startswith("$"):
        signed = join(spelling.prefix, before[1:], digits, spelling.suffix, after)
        return pc.if_else(values < 0, signed, text)
    if after == "-":
        return pc.if_else(values < 0, join(spelling.prefix, digits, "-", spelling.suffix), text)
    return pc.if_else(values < 0, join(before, text, after), text)


def _float_digits(values: np.ndarray, spelling: NumberSpelling) -> pa.Array:
    if spelling.exponent:
        pattern = f"%.{spelling.decimals}{spelling.exponent}"
        text = pa.array(np.char.mod(pattern, values), pa.string())
    else:
        text = _positional(np.where(np.isfinite(values), values, 0), spelling.decimals)
    if (infinite := np.isinf(values)).any():
        signed = pc.if_else(values < 0, f"-{spelling.infinity}", spelling.infinity)
        return pc.if_else(infinite, signed, text)
    return text


def _positional(values: np.ndarray, decimals: int) -> pa.Array:
    """The shortest digits that give each value back, filled up with zeros. Nothing is cut off."""
    values = values.astype(np.promote_types(values.dtype, np.float32))
    sizes = np.abs(values)
    if 1 < decimals <= _MOST_DECIMALS_SNAPPED and values.dtype == np.float64:
        # Arithmetic leaves 0.1 + 0.2 a hair away from the 0.30 that the column would show.
        reach = 10.0 ** (15 - decimals)
        rounded = values.clip(-reach, reach).round(decimals)
        values = np.where(np.abs(values - rounded) <= 1e-15 * sizes, rounded, values)
    text = pa.array(values).cast(pa.string())
    powers = places_of(text, "e") >= 0
    if (needless := powers & (sizes > 1e-16) & (sizes < 1e16)).any():
        in_full = [np.format_float_positional(value, trim="-") for value in values[needless]]
        text = pc.replace_with_mask(text, needless, pa.array(in_full))
    if not decimals:
        return text
    point = places_of(text, ".")
    shown = np.where(point < 0, -1, lengths(text) - point - 1)
    shown[powers & ~needless] = decimals
    if (shown >= decimals).all():
        return text
    endings = ["." + "0" * decimals, *("0" * lacking for lacking in range(decimals, -1, -1))]
    return join(text, pa.array(endings).take(shown.clip(max=decimals) + 1))


def _grouped(whole: pa.Array, spelling: NumberSpelling) -> pa.Array:
    if not (mark := spelling.thousands):
        return whole
    group = r"(^\d{3}|\d\d)" if spelling.lakhs else r"(\d{3})"
    backwards = pc.replace_substring_regex(pc.utf8_reverse(whole), group, rf"\1{mark}")
    return pc.utf8_reverse(pc.utf8_rtrim(backwards, mark))


def _widened(spelling: MomentSpelling, cells: pd.Series) -> MomentSpelling:
    """The spelling, with whatever it must gain so that writing these cells loses nothing."""
    moments = _as_timestamps(cells.dropna())
    nanoseconds, zoned = _since_midnight(moments), moments.dt.tz is not None
    calendar, clock = spelling.calendar, spelling.clock
    if calendar and not moments.dt.year.between(FIRST_SHORT_YEAR, FIRST_SHORT_YEAR + 99).all():
        calendar = calendar.model_copy(update={"short_year": False})
    if clock or zoned or nanoseconds.any():
        clock = clock or Clock()
        decimals = _decimals(nanoseconds, clock.decimals)
        seconds = clock.seconds or bool((nanoseconds % (60 * 10**9)).any())
        zone = (clock.zone or "+00:00") if zoned else ""
        clock = clock.model_copy(update={"seconds": seconds, "decimals": decimals, "zone": zone})
    return spelling.model_copy(update={"calendar": calendar, "clock": clock})


def _widened_duration(spelling: DurationSpelling, cells: pd.Series) -> DurationSpelling:
    nanoseconds = _since_midnight(_as_timestamps(cells.dropna()))
    style = "clock" if spelling.style == "days" and nanoseconds.any() else spelling.style
    return DurationSpelling(style=style, decimals=_decimals(nanoseconds, spelling.decimals))


def _decimals(nanoseconds: np.ndarray, decimals: int) -> int:
    """At least that many, and enough to show every fraction of a second."""
    while (nanoseconds % 10 ** (9 - decimals)).any():
        decimals += 3 - decimals % 3
    return decimals


def _as_timestamps(cells: pd.Series) -> pd.Series:
    return cells + pd.Timestamp(0, unit="s") if cells.dtype.kind == "m" else cells


def _since_midnight(moments: pd.Series) -> np.ndarray:
    local = moments.dt.tz_localize(None).to_numpy()
    return (local - local.astype("M8[D]")).astype("m8[ns]").astype(np.int64)


def _moments(cells: pd.Series, spelling: MomentSpelling) -> pa.Array:
    moments = _as_timestamps(cells)
    pieces = [_dates(moments, spelling.calendar)] if spelling.calendar else []
    pieces += [_times(moments, spelling.clock)] if spelling.clock else []
    return pc.binary_join_element_wise(*pieces, spelling.joint)


def _durations(cells: pd.Series, spelling: DurationSpelling) -> pa.Array:
    """Only the days have a sign, so a minute less than none is `-1 days +23:59:00`."""
    days, moments = cells.dt.days.to_numpy(), _as_timestamps(cells)
    if spelling.style == "days":
        return join(_digits(days, 1), " days")
    if spelling.style == "clock":
        clock = _times(moments, Clock(decimals=spelling.decimals))
        return join(_digits(days, 1), pc.if_else(days < 0, " days +", " days "), clock)
    clock = _times(moments, Clock(decimals=9))
    clock = pc.replace_substring_regex(clock, r"\.0+$|(?:000)+$", "")
    clock = pc.replace_substring_regex(clock, r"^0?(\d+):0?(\d+):0?(\d)", r"\1H\2M\3")
    return join("P", _digits(days, 1), "DT", clock, "S")


def _dates(moments: pd.Series, calendar: Calendar) -> pa.Array:
    width = 2 if calendar.padded else 1
    year, month, day = (getattr(moments.dt, part).to_numpy() for part in ("year", "month", "day"))
    names = [name if calendar.month == "January" else name[:3] for name in MONTHS]
    names = [name.upper() for name in names] if calendar.month == "JAN" else names
    fields = {
        "y": _digits(year % 100, 2) if calendar.short_year else _digits(year, 4),
        "m": _digits(month, width) if calendar.month == "1" else pa.array(names).take(month - 1),
        "d": _digits(day, width),
    }
    first, second, third = (fields[letter] for letter in calendar.order)
    dates = join(first, calendar.first_mark, second, calendar.second_mark, third)
    if calendar.weekday:
        return join(pa.array(WEEKDAYS).take(moments.dt.day_of_week.to_numpy()), ", ", dates)
    return dates


def _times(moments: pd.Series, clock: Clock) -> pa.Array:
    seconds, fraction = np.divmod(_since_midnight(moments), 10**9)
    hour = seconds // 3600
    shown = (hour + 11) % 12 + 1 if clock.half else hour
    pieces = [_digits(shown, 2 if clock.padded else 1), clock.mark, _digits(seconds // 60 % 60, 2)]
    if clock.seconds:
        pieces += [clock.mark, _digits(seconds % 60, 2)]
    if clock.decimals:
        pieces += [".", _digits(fraction // 10 ** (9 - clock.decimals), clock.decimals)]
    if clock.half:
        afternoon = clock.half.replace("A", "P").replace("a", "p")
        pieces.append(pc.if_else(hour < 12, clock.half, afternoon))
    if clock.zone:
        pieces.append(_zones(moments, clock.zone))
    return join(*pieces)


def _zones(moments: pd.Series, at_zero: str) -> pa.Array:
    ahead = (moments.dt.tz_localize(None) - moments.dt.tz_convert(None)).to_numpy()
    offsets, places = np.unique(ahead.astype("m8[m]").astype(np.int64), return_inverse=True)
    return pa.array([_zone(int(offset), at_zero) for offset in offsets], pa.string()).take(places)


def _zone(offset: int, at_zero: str) -> str:
    if not offset:
        return at_zero
    hours, minutes = divmod(abs(offset), 60)
    text = f"{' ' * at_zero.count(' ')}{'-' if offset < 0 else '+'}{hours:02}"
    if at_zero.endswith("+00") and not minutes:
        return text
    return f"{text}{'' if at_zero.endswith('0000') else ':'}{minutes:02}"


def _digits(numbers: np.ndarray, width: int) -> pa.Array:
    return pc.ascii_lpad(pa.array(numbers).cast(pa.string()), width, "0")
