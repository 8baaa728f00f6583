"""How the bias variants differ from the base table. The defaults are the BAF paper's."""

from typing import Annotated

from pydantic import Field

from duosynth.core.records import Record

Share = Annotated[float, Field(gt=0, lt=1)]


class BiasOptions(Record):
    """The recipe's `[bias]` section."""

    group: str | None = None
    """The condition that the minority group meets."""
    minority_share: Share = 0.1
    """The minority's share of the rows in variant I."""
    balanced_share: Share = 0.5
    """Its share in variants II to V."""
    prevalence_ratio: float = Field(default=5.0, gt=0)
    """The minority's prevalence over the majority's, in variants II and IV."""
    majority_tpr: Share = 0.9
    """The TPR at 5% FPR that the two added columns alone give, in variants III and V."""
    minority_tpr: Share = 0.05
    test_share: Share = 0.25
    """The share of the periods, counted from the last, that are for testing."""
    variants: tuple[Annotated[int, Field(ge=0, le=5)], ...] = Field(
        default=(0, 1, 2, 3, 4, 5), min_length=1
    )
    """Which tables to write. 0 is the base."""
