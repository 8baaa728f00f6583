"""What a training run leaves behind: its losses and the generators worth keeping."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from duosynth.core.archive import State, ensure
from duosynth.core.errors import SettingError
from duosynth.core.records import Record
from duosynth.engines.gan.settings import MAX_EPOCHS

Frozen = NDArray[np.float32]
Stop = Literal["epochs", "loss_threshold", "time_limit"]


class Epoch(Record):
    generator_loss: float
    critic_loss: float
    score: float | None = None


class Log(Record):
    device: Literal["cpu", "cuda"]
    steps_per_epoch: int
    validation_rows: int
    stopped_by: Stop = "epochs"
    kept_epoch: int = 0
    history: tuple[Epoch, ...] = Field(default=(), max_length=MAX_EPOCHS)


@dataclass(frozen=True)
class Outcome:
    log: Log
    generators: dict[int, Frozen] = field(default_factory=dict)
    """By epoch: the kept one and the snapshots."""

    def at_epoch(self, epoch: int) -> Self:
        """That epoch's generator alone, or the last one if training stopped before it."""
        reached = min(epoch, len(self.log.history))
        if reached not in self.generators:
            raise SettingError(f"Epoch {epoch} was not kept. Add it to `snapshots` and fit again.")
        log = self.log.model_copy(update={"kept_epoch": reached})
        return type(self)(log, {reached: self.generators[reached]})

    def state(self) -> State:
        arrays = {str(epoch): self.generators[epoch] for epoch in sorted(self.generators)}
        return State(self.log.model_dump(mode="json"), arrays)

    @classmethod
    def restore(cls, state: State, size: int) -> Self:
        log = Log.model_validate(state.data)
        generators = {int(name): state.array(name, np.float32, size) for name in state.arrays}
        reached = range(1, len(log.history) + 1)
        ensure(all(epoch in reached for epoch in generators), "a generator has no epoch")
        ensure(log.kept_epoch in (0, *generators), "the kept generator is missing")
        return cls(log, generators)
