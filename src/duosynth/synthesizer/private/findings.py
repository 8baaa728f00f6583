"""What the budget found out about one column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.engines.dp.axes import Axis
from duosynth.engines.dp.vault import Sorter
from duosynth.recipe.columns import section_of
from duosynth.synthesizer.guarantee import Unsupported
from duosynth.synthesizer.private.bins import Bins
from duosynth.synthesizer.private.headings import Heading
from duosynth.synthesizer.private.views import Binned, Steps
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.detect import AnyColumn
from duosynth.tables.matrix import Floats

REASON = "found under differential privacy"


@dataclass(frozen=True)
class Reading:
    """One field: its cells, and how the vault is to sort rows into them."""

    axis: Axis
    sorter: Sorter

    @classmethod
    def of_bins(cls, steps: Steps, bins: Bins, decimals: int = 12) -> Self:
        sorter = Binned(steps, bins.spans[:, 0], bins.nullable)
        spans = (bins.spans * steps.unit).round(decimals)
        return cls(Axis.of(sorter.size, bins.counts, spans), sorter)

    @classmethod
    def of_levels(cls, steps: Steps, levels: int, counts: Floats | None = None) -> Self:
        return cls(Axis.of(levels, counts), Binned(steps, np.arange(float(levels)), False))


@dataclass(frozen=True)
class Finding:
    record: AnyColumn
    readings: tuple[Reading, ...] = ()
    """One for each of the record's fields."""
    unsupported: Unsupported | None = None
    clock: bool = False
    """Whether its durations are to be written as times of day."""


def empty(heading: Heading, unsupported: Unsupported | None = None) -> Finding:
    record = CategoryColumn(
        name=heading.name, storage=heading.storage, reason=REASON, kind="empty", categories=(None,)
    )
    return Finding(record, unsupported=unsupported)


def unsupported(heading: Heading, outcome: str, keys: str) -> Unsupported:
    remedy = f"Declare {keys} under {section_of(heading.name)} in the recipe, or raise epsilon"
    return Unsupported(column=heading.name, outcome=outcome, remedy=remedy)
