"""The engine contract. The base checks, seeds and handles missing values; a subclass does maths."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from duosynth.core.archive import State
from duosynth.core.errors import SamplingError, SettingError
from duosynth.core.records import Record
from duosynth.core.seeds import stream
from duosynth.engines.missing import flag_fields, from_flags, to_flags
from duosynth.engines.search import Dimension
from duosynth.tables.matrix import Codes, Field, Floats, Matrix

Settings = TypeVar("Settings", bound=Record)
Scorer = Callable[[Matrix, Matrix], float]
"""Scores generated rows (first) against validation rows (second). Higher is better."""


@dataclass(frozen=True)
class Traits:
    takes_missing: bool = False
    """If not, a nullable number reaches the engine filled in, with a flag field of its own."""
    splits_own_work: bool = False
    """It calls `run_tasks` itself, so its classes are fitted in turn. It may `set_aside` work."""
    has_epochs: bool = False
    """It has `epochs` and `snapshots` settings, and `at_epoch` works."""
    private: bool = False
    """It is differentially private: nothing else may learn from the rows, and no seed fixes it."""


@dataclass(frozen=True)
class FitContext:
    seed: int
    name: str = "all"
    """Which rows these are, as in "class-1". Safe in a file name."""
    label: int | None = None
    """The class that these rows are, when each class has a generator of its own."""
    findings: Any = None
    """What `survey` returned."""
    score: Scorer | None = None
    checkpoints: Path | None = None
    """A folder in which long training may save itself, and from which it resumes."""


class Engine(ABC, Generic[Settings]):
    """A generator of rows of numbers and category codes."""

    settings_type: ClassVar[type[Record]]
    traits: ClassVar[Traits] = Traits()
    search_space: ClassVar[Mapping[str, Dimension]] = {}

    def __init__(self, fields: tuple[Field, ...], settings: Settings) -> None:
        self.settings = settings
        self.outer_fields = fields
        self.fields = fields if self.traits.takes_missing else flag_fields(fields)

    def survey(self, table: Matrix, labels: Codes | None, context: FitContext) -> Any:
        """Look once at the whole table. Every fit gets the result as `context.findings`."""
        return self._survey(self._inner(table, context), labels, context) if self.fields else None

    def fit(self, table: Matrix, context: FitContext) -> Self:
        if self.fields:
            self._fit(self._inner(table, context), context)
        return self

    def sample(self, rows: int, seed: int) -> Floats:
        if not rows or not self.fields:
            return np.empty((rows, len(self.outer_fields)))
        values = np.asarray(self._sample(rows, stream(seed, "sample")), dtype=np.float64)
        _check_rows(values, self.fields)
        return values if self.traits.takes_missing else from_flags(values, self.outer_fields)

    def state(self) -> State:
        return self._state() if self.fields else State()

    def restore(self, state: State) -> Self:
        if self.fields:
            self._restore(state)
        return self

    def details(self) -> dict[str, Any]:
        """What a user may want to see of the fitted model, as JSON data."""
        return {}

    def at_epoch(self, epoch: int) -> Self:
        """This engine as it stood after one of the epochs in its `snapshots` setting."""
        raise SettingError("This engine does not train in epochs.")

    def _survey(self, table: Matrix, labels: Codes | None, context: FitContext) -> Any:
        return None

    @abstractmethod
    def _fit(self, table: Matrix, context: FitContext) -> None: ...

    @abstractmethod
    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        """Rows in no meaningful order. Several threads may call this at once."""

    @abstractmethod
    def _state(self) -> State: ...

    @abstractmethod
    def _restore(self, state: State) -> None:
        """The state is untrusted: raise ValueError (see `ensure`) unless it is safe to sample."""

    def _inner(self, table: Matrix, context: FitContext) -> Matrix:
        if self.traits.takes_missing:
            return table
        filled = to_flags(table, stream(context.seed, "fill"))
        return replace(table, fields=self.fields, values=filled)


def _check_rows(values: Floats, fields: tuple[Field, ...]) -> None:
    for field, column in zip(fields, values.T, strict=True):
        if field.levels is not None:
            valid = (column >= 0) & (column < field.levels) & (column == np.floor(column))
        else:
            valid = ~np.isinf(column) if field.nullable else np.isfinite(column)
        if not valid.all():
            raise SamplingError(f"The model gave impossible values for {field.name!r}. Refit it.")
