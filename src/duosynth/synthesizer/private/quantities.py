"""Numbers and timestamps: their precision, bounds and bins, declared or measured."""

from dataclasses import replace

import numpy as np

from duosynth.core.errors import SettingError
from duosynth.engines.dp.vault import Noisy, Vault
from duosynth.recipe.columns import MAX_DECIMALS, section_of
from duosynth.synthesizer.private.allowance import SMALL_QUERY, Allowance
from duosynth.synthesizer.private.bins import PURPOSE, Limits, even_bins, find_bins
from duosynth.synthesizer.private.findings import (
    REASON,
    Finding,
    Reading,
    empty,
    unsupported,
)
from duosynth.synthesizer.private.headings import Heading
from duosynth.synthesizer.private.views import (
    CALENDAR_UNITS,
    DECIMALS,
    RESOLUTIONS,
    TIME_UNITS,
    Binned,
    Decimals,
    Resolutions,
    Steps,
    TimeUnits,
)
from duosynth.tables.kinds.grid import decimals_of
from duosynth.tables.kinds.number import NumberColumn
from duosynth.tables.kinds.quantity import declared_bounds
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.kinds.time_numbers import DAY, HOUR, WEEK, TimeUnit
from duosynth.tables.kinds.timestamp import SECONDS, TimestampColumn
from duosynth.tables.protection import CROWD

_WIDEST = 9e18
"""Numbers are cut off here, just inside a 64-bit integer."""
_FIRST_DAY, _LAST_DAY = -9e9, 9e9
"""The years 1684 to 2255, which a timestamp of any unit can hold."""
_A_MONDAY = -3 * DAY
_MORNING = 6 * HOUR
"""Durations that all end sooner are waits, rather than times of day."""
_LOST = "it has too few values to locate through the noise, so it is left empty"


def find_numbers(
    vault: Vault, heading: Heading, allowance: Allowance, frequent: dict[float, float] | None = None
) -> Finding:
    """`frequent` has the counts of the common numbers, if a threshold has found them already."""
    options, storage = heading.options, heading.storage
    if storage.holds == "labels":  # the recipe says that this text holds numbers
        storage = storage.model_copy(update={"inside": "Float64"})
    unit = options.step or 10.0 ** -_decimals(vault, heading, storage, allowance)
    decimals = decimals_of(unit)
    low, high = _bounds(
        heading, storage, unit, (0, DAY - unit) if heading.clock else _widest(storage)
    )
    draft = NumberColumn(
        name=heading.name, storage=storage, reason=REASON, low=low, high=high, nullable=True
    )
    steps = Steps(draft, 0, unit)
    bounded = options.min is not None and options.max is not None
    limits = Limits(np.rint(low / unit), np.rint(high / unit), bounded, options.missing)
    frequent = frequent and {np.rint(value / unit): rows for value, rows in frequent.items()}
    bins = find_bins(vault, steps, limits, allowance, frequent)
    if bins is None:
        return empty(heading, unsupported(heading, _LOST, "min and max"))
    reading = Reading.of_bins(steps, bins, decimals)
    whole = not decimals or not bins.spans.any()
    found = {
        "storage": heading.whole(whole).storage if storage.inside is None else storage,
        "low": round(float(bins.spans[0, 0] * unit), decimals),
        "high": round(float(bins.spans[-1, 1] * unit), decimals),
        "decimals": decimals if decimals < MAX_DECIMALS else None,
        "step": unit if round(unit * 10**decimals) > 1 else None,
        "nullable": bins.nullable,
    }
    return Finding(draft.model_copy(update=found), (reading,))


def find_durations(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    """Times of day are held as durations, and must stay within the day."""
    if not (
        _are_clock_times(vault, heading, allowance) if heading.clock is None else heading.clock
    ):
        return find_numbers(vault, heading, allowance)
    options = heading.options
    if options.step is None and options.decimals is None:
        sorter = Resolutions(heading.name, heading.storage)
        finest = _finest(vault.histogram("precision", sorter, allowance.rho * SMALL_QUERY))
        step = 1 if finest is None else min(SECONDS.get(RESOLUTIONS[finest], DAY), 60)
        options = options.model_copy(update={"step": step})
    found = find_numbers(vault, replace(heading, options=options, clock=True), allowance)
    return replace(found, clock=True)


def _are_clock_times(vault: Vault, heading: Heading, allowance: Allowance) -> bool:
    low, high = declared_bounds(heading.options, heading.storage)
    if (low or 0) < 0 or (high is not None and not _MORNING < high < DAY):
        return False
    if low is not None and high is not None:
        return True
    if heading.reckoned:  # a sum may pass midnight, which a clock would not show
        return False
    draft = NumberColumn(
        name=heading.name, storage=heading.storage, reason=REASON, low=-1, high=DAY, nullable=True
    )
    sorter = Binned(Steps(draft, 0, 1e-6), np.array([-1, 0, _MORNING, DAY]) * 1e6, nullable=False)
    measured = vault.histogram(PURPOSE, sorter, allowance.rho * SMALL_QUERY)
    before, _, late, after = measured.counts > CROWD + 4 * measured.sigma
    return bool(late and not before and not after)


def find_timestamps(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    if heading.storage.holds == "numbers":
        if (unit := next(filter(None, _time_units(vault, heading, allowance)), None)) is None:
            return empty(heading, unsupported(heading, _LOST, 'kind = "number", min and max'))
        heading = heading.timed(unit)
    options, storage, resolution = heading.options, heading.storage, heading.options.resolution
    if resolution is None:
        sorter = Resolutions(heading.name, storage)
        finest = _finest(vault.histogram("precision", sorter, allowance.rho * SMALL_QUERY))
        resolution = "second" if finest is None else RESOLUTIONS[finest]
    low, high = _bounds(heading, storage, 1, (_FIRST_DAY, _LAST_DAY))
    draft = TimestampColumn(
        name=heading.name,
        storage=storage,
        reason=REASON,
        low=low,
        high=high,
        resolution=resolution,
        nullable=True,
    )
    periods = Steps(draft, 0)
    first, last = periods(storage.from_numbers(np.array([low, high])))
    bounded = options.min is not None and options.max is not None
    bins = find_bins(vault, periods, Limits(first, last, bounded, options.missing), allowance)
    if bins is None:
        return empty(heading, unsupported(heading, _LOST, "min and max"))
    readings = [Reading.of_bins(periods, bins)]
    if not draft.monthly:
        low = max(low, _A_MONDAY + bins.spans[0, 0] * WEEK)
        high = min(high, _A_MONDAY + (bins.spans[-1, 1] + 1) * WEEK - draft.spacing)
        readings.append(Reading.of_levels(Steps(draft, 1), len(draft.weekdays)))
    if draft.timed:
        hours = even_bins(0, round(DAY / draft.spacing) - 1, 24, nullable=False)
        readings.append(Reading.of_bins(Steps(draft, 2, draft.spacing), hours))
    column = draft.spanning(low, high, options).model_copy(update={"nullable": bins.nullable})
    return Finding(column, tuple(readings))


def find_date_unit(vault: Vault, heading: Heading, allowance: Allowance) -> TimeUnit | None:
    """How a column's numbers spell dates, if they do. Only as numbers would 0 and 99991231 stay."""
    match _time_units(vault, heading, allowance):
        case [unit] if unit in CALENDAR_UNITS:
            return unit
    return None


def _time_units(vault: Vault, heading: Heading, allowance: Allowance) -> list[TimeUnit | None]:
    """Those that show through the noise, commonest first. None stands for placeholders."""
    sorter = TimeUnits(heading.name, heading.storage)
    measured = vault.histogram("precision", sorter, allowance.rho * SMALL_QUERY)
    units: tuple[TimeUnit | None, ...] = (*TIME_UNITS, None)
    clear = measured.counts > CROWD + 4 * measured.sigma
    return [units[at] for at in np.argsort(-measured.counts) if clear[at]]


def _decimals(vault: Vault, heading: Heading, storage: Storage, allowance: Allowance) -> int:
    """How many decimals the numbers have. Negative: they are round to so many digits."""
    if heading.options.decimals is not None:
        return 0 if storage.integral else heading.options.decimals
    sorter = Decimals(heading.name, storage)
    measured = vault.histogram("precision", sorter, allowance.rho * SMALL_QUERY)
    most = 0 if storage.integral else 6 if storage.holds == "durations" else MAX_DECIMALS
    finest = _finest(Noisy(measured.counts[: DECIMALS.index(most) + 1], measured.sigma))
    if finest is None:
        return most
    # A coarse grid is believed only when finer values could not have hidden in the noise.
    sure = measured.counts[finest] > 10 * max(measured.sigma, CROWD)
    return DECIMALS[finest] if sure else max(DECIMALS[finest], 0)


def _finest(measured: Noisy) -> int | None:
    """The last cell that clearly holds rows, or failing that the fullest if it may."""
    counts = measured.counts - CROWD
    clear = np.flatnonzero(counts > 4 * measured.sigma)
    if len(clear):
        return int(clear[-1])
    return int(counts.argmax()) if counts.max() > 2.5 * measured.sigma else None


def _widest(storage: Storage) -> tuple[float, float]:
    if storage.holds == "durations":
        return _FIRST_DAY, _LAST_DAY
    if storage.integral and storage.inside is None:
        narrow = np.iinfo(storage.dtype.lower().removesuffix("[pyarrow]"))
        return max(narrow.min, -_WIDEST), min(narrow.max, _WIDEST)
    return -_WIDEST, _WIDEST


def _bounds(
    heading: Heading, storage: Storage, unit: float, widest: tuple[float, float]
) -> tuple[float, float]:
    """The declared bounds, or else the widest, drawn in to multiples of `unit`."""
    low, high = declared_bounds(heading.options, storage)
    first = np.ceil(max(widest[0], -np.inf if low is None else low) / unit - 1e-9)
    last = np.floor(min(widest[1], np.inf if high is None else high) / unit + 1e-9)
    if first > last:
        raise SettingError(
            f"No value of {heading.name!r} lies between the min and max under "
            f"{section_of(heading.name)}. Widen them."
        )
    return float(first * unit), float(last * unit)
