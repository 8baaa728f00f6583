"""Optional steps applied to the training rows before fitting."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.recipe.audit import Names

Period = Literal["hour", "day", "week", "month", "quarter", "year"]


class SelectOptions(Record):
    """The recipe's `[prepare.select]` section."""

    trials: int = Field(default=20, ge=1, le=1000)
    best_models: int = Field(default=5, ge=1)
    top_features: int = Field(default=30, ge=1)
    keep: Names = ()
    overlap: bool = True


class BinOptions(Record):
    """One entry of the recipe's `[prepare.bins]` section."""

    width: float | None = Field(default=None, gt=0)
    edges: tuple[float, ...] | None = Field(default=None, min_length=2)
    quantiles: int | None = Field(default=None, ge=2, le=1000)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.width, self.edges, self.quantiles].count(None) != 2:
            raise ValueError("give one of width, edges and quantiles")
        if any(a >= b for a, b in pairwise(self.edges or ())):
            raise ValueError("the edges must rise")
        return self


class PrepareOptions(Record):
    """The recipe's `[prepare]` section."""

    select: SelectOptions | None = None
    noise: float = Field(default=0, ge=0, le=100)
    category_noise: float | None = Field(default=None, ge=0, le=1)
    bins: dict[str, BinOptions] = Field(default_factory=dict)
    undersample: float = Field(default=0, ge=0, lt=1)
    label_encode: Names = ()
    period: Period | None = None

    @property
    def randomised_share(self) -> float:
        """Categories follow the noise on numbers unless they have a share of their own."""
        return min(self.noise, 1) if self.category_noise is None else self.category_noise
