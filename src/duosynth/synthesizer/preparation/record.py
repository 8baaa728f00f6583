"""What the preparation steps did."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from duosynth.core.records import Record
from duosynth.synthesizer.preparation.bins import Bins


class Overlap(Record):
    """What one family of models would have selected, against LightGBM and the final columns."""

    models: str
    features: tuple[str, ...]
    shared_with_lightgbm: int
    jaccard_with_lightgbm: float
    shared_with_final: int
    jaccard_with_final: float
    best_tpr_at_5pct: float


class Selection(Record):
    dropped: tuple[str, ...]
    overlap: tuple[Overlap, ...]


class Undersampling(Record):
    prevalence: float
    rows_before: int
    rows_after: int


class Preparation(Record):
    """Stored in the model file, and copied to the private manifest."""

    selection: Selection | None = None
    bins: dict[str, Bins] = Field(default_factory=dict)
    noise: float = 0
    category_noise: float = 0
    undersampling: Undersampling | None = None
    keys: dict[str, tuple[str | None, ...]] = Field(default_factory=dict)
    """For each label-encoded column, the value behind each code. Any other gets the next code."""

    @model_validator(mode="after")
    def _keys_are_unique(self) -> Self:
        if any(len(set(key)) < len(key) for key in self.keys.values()):
            raise ValueError("a label-encoding key repeats a value")
        return self

    @property
    def dropped(self) -> tuple[str, ...]:
        return self.selection.dropped if self.selection else ()

    def view(self, real: pd.DataFrame) -> pd.DataFrame:
        """Real rows in the output's form (its columns, bins and codes), for comparing the two."""
        return self.finish(self.begin(real))

    def begin(self, real: pd.DataFrame) -> pd.DataFrame:
        """Real rows as the schema learns them: selected and binned."""
        frame = real.drop(columns=list(self.dropped))
        for name, bins in self.bins.items():
            frame[name] = bins.apply(frame[name])
        return frame

    def finish(self, sampled: pd.DataFrame) -> pd.DataFrame:
        """The last change to sampled rows before they are handed over."""
        frame = sampled.copy(deep=False)
        for name in sampled.columns.intersection(list(self.keys)):
            key = self.keys[name]
            codes = pd.Index(key, dtype="string").get_indexer(frame[name].astype("string"))
            frame[name] = np.where(codes < 0, len(key), codes)
        return frame

    def sentences(self) -> list[str]:
        """What the recipient should know. It holds no key, no cut and no dropped column's name."""
        said = []
        if self.dropped:
            said.append(f"Feature selection left out {len(self.dropped)} of the real columns.")
        if self.noise or self.category_noise:
            said.append(
                f"Before fitting, numbers got Laplace noise of {self.noise:g} standard deviations "
                f"and a share of {self.category_noise:g} of the categories was redrawn. "
                "This is not differential privacy."
            )
        for name, bins in self.bins.items():
            meaning = "the lower edge of a bin"
            if bins.options.quantiles:
                meaning = f"one of {bins.options.quantiles} quantiles, from 0 for the lowest"
            said.append(f"Column {name!r} holds {meaning}.")
        if self.undersampling:
            said.append(
                f"The model saw rows undersampled to {self.undersampling.prevalence:.0%} of the "
                "rare class. That does not change the class counts of these rows."
            )
        if self.dropped or self.bins:
            said.append(
                "The real rows were selected and binned alike before any comparison, so no figure "
                "shows what those steps cost."
            )
        return said + [
            f"Column {name!r} holds codes with no order, which match no other column's."
            for name in self.keys
        ]
