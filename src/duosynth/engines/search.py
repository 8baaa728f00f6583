"""How an engine declares the settings worth tuning, without importing a tuner."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Range:
    """From `low` to `high`: whole numbers if both are ints."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Choice:
    options: tuple[Any, ...]


@dataclass(frozen=True)
class Layers:
    """A list of `depth` layer widths, each from `width`."""

    depth: Range
    width: Range


Dimension = Range | Choice | Layers
