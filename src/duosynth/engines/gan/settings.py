"""What a user may set. Upper limits keep a typing slip or a forged file from exhausting memory."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.engines.search import Choice, Dimension, Layers, Range

MAX_EPOCHS = 10_000
MAX_MODES = 30
MAX_SEGMENTS = 1_000

Width = Annotated[int, Field(ge=1, le=2048)]
Widths = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
Epochs = Annotated[int, Field(ge=1, le=MAX_EPOCHS)]
BatchSize = Annotated[int, Field(ge=2, le=20_000)]
Steps = Annotated[int, Field(ge=1, le=10_000)]
CriticSteps = Annotated[int, Field(ge=1, le=20)]
Rate = Annotated[float, Field(gt=0, le=1)]
Share = Annotated[float, Field(ge=0, lt=1)]
ValidationShare = Annotated[float, Field(ge=0, le=0.5)]
Modes = Annotated[int, Field(ge=1, le=MAX_MODES)]
Group = Annotated[int, Field(ge=1, le=500)]
Penalty = Annotated[float, Field(ge=0, le=1000)]
Temperature = Annotated[float, Field(ge=0.01, le=10)]


class GanSettings(Record):
    """Those without a default here take theirs from each engine's paper."""

    epochs: Epochs
    batch_size: BatchSize
    min_steps: Steps
    critic_steps: CriticSteps
    learning_rate: Rate
    critic_learning_rate: Rate
    weight_decay: Share
    noise_size: Width
    critic_layers: Widths
    modes: Modes = 10
    dropout: Share = 0.5
    temperature: Temperature = 0.2
    averaging: Share = 0.999
    validation_share: ValidationShare = 0.1
    loss_threshold: float | None = Field(default=None, ge=0)
    time_limit: float | None = Field(default=None, gt=0)
    snapshots: tuple[Epochs, ...] = Field(default=(), max_length=50)
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @property
    def spread(self) -> float:
        """Standard deviations from a mode's mean to an offset of 1."""
        return 4

    @property
    def most_segments(self) -> int:
        return 1

    @model_validator(mode="after")
    def _snapshots_are_reached(self) -> Self:
        if max(self.snapshots, default=0) > self.epochs:
            raise ValueError(f"A snapshot lies past epoch {self.epochs}, the last. Raise `epochs`")
        return self


class RecurrentSettings(GanSettings):
    """What TGAN and WTGAN share: table 5.1 of the Duo-GAN thesis, and what it leaves open."""

    epochs: Epochs = 50
    batch_size: BatchSize = 200
    min_steps: Steps = 40
    critic_steps: CriticSteps = 2
    learning_rate: Rate = 1e-3
    critic_learning_rate: Rate = 1e-3
    noise_size: Width = 200
    critic_layers: Widths = (100, 100)
    lstm_size: Width = 50
    feature_size: Width = 64
    diversity_rows: int = Field(default=5, ge=2, le=50)
    segments: int = Field(default=256, ge=1, le=MAX_SEGMENTS)
    plain: bool = False
    """The papers' vectors: plain softmax, noisy real rows, no whole values for the critic."""

    @property
    def spread(self) -> float:
        return 2 if self.plain else 4

    @property
    def most_segments(self) -> int:
        return 1 if self.plain else self.segments


RECURRENT_SEARCH: Mapping[str, Dimension] = {
    "epochs": Range(10, 200, log=True),
    "batch_size": Choice((100, 200, 500)),
    "learning_rate": Range(2e-4, 3e-3, log=True),
    "critic_learning_rate": Range(2e-4, 3e-3, log=True),
    "critic_steps": Range(1, 5),
    "critic_layers": Layers(Range(1, 3), Range(64, 256)),
    "lstm_size": Range(32, 128),
    "dropout": Range(0.0, 0.5),
    "modes": Range(2, 15),
}
