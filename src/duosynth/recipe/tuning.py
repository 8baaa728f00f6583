"""How a search over settings is run."""

from typing import Annotated, Literal

from pydantic import Field

from duosynth.core.records import Record

Criterion = Literal["synthetic-real", "synthetic-synthetic"]


class TuneOptions(Record):
    """The recipe's `[tune]` section."""

    trials: int | None = Field(default=None, ge=1, le=10_000)
    minutes: float | None = Field(default=None, gt=0)
    criterion: Criterion = "synthetic-real"
    parallel: int = Field(default=4, ge=1, le=1000)
    """Trials proposed together. It is not the worker count, so that a seed fixes the search."""
    classifier_trials: int = Field(default=0, ge=0, le=10_000)
    noise_loss: float | None = Field(default=None, ge=0, le=1)
    noise_scales: tuple[Annotated[float, Field(gt=0, le=100)], ...] = Field(
        default=(0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0), min_length=1
    )
