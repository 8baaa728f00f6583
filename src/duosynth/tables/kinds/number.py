"""Numbers, on the grid and within the range that many real rows support."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from duosynth.tables.kinds.base import Column
from duosynth.tables.matrix import Field, Floats
from duosynth.tables.protection import CROWD


class NumberColumn(Column):
    kind: Literal["number"] = "number"
    low: float
    high: float
    decimals: int | None
    nullable: bool

    @classmethod
    def learn(cls, cells: pd.Series) -> Self | None:
        if cells.dtype.kind not in "iuf" or cells.isna().all():
            return None
        known = np.sort(cells.dropna().to_numpy(float))
        return cls(
            name=cells.name,
            dtype=str(cells.dtype),
            reason="every value is a number",
            low=known[:CROWD].mean(),
            high=known[-CROWD:].mean(),
            decimals=next((d for d in range(9) if (known.round(d) == known).all()), None),
            nullable=len(known) < len(cells),
        )

    def fields(self) -> tuple[Field, ...]:
        step = None if self.decimals is None else 10.0**-self.decimals
        return (Field(name=self.name, step=step, nullable=self.nullable),)

    def encode(self, cells: pd.Series, rng: np.random.Generator) -> Floats:
        return self._on_grid(cells.to_numpy(float, na_value=np.nan))[:, None]

    def decode(self, values: Floats, rng: np.random.Generator) -> pd.Series:
        return pd.Series(self._on_grid(values[:, 0])).astype(self.dtype)

    def _on_grid(self, values: Floats) -> Floats:
        values = values.clip(self.low, self.high)
        return values if self.decimals is None else values.round(self.decimals) + 0.0
