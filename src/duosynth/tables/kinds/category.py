"""Categories that enough rows share."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from duosynth.recipe.model import Label
from duosynth.tables.kinds.base import Column
from duosynth.tables.matrix import MAX_LEVELS, Field, Floats
from duosynth.tables.protection import CROWD


class CategoryColumn(Column):
    kind: Literal["category"] = "category"
    categories: tuple[Label | None, ...]

    @classmethod
    def learn(cls, cells: pd.Series) -> Self:
        counts = cells.value_counts(dropna=False).head(MAX_LEVELS)
        common = [None if pd.isna(v) else v for v in counts.index[counts >= CROWD].tolist()]
        return cls(
            name=cells.name,
            dtype=str(cells.dtype),
            reason="its values are labels",
            categories=tuple(common or [None]),
        )

    def fields(self) -> tuple[Field, ...]:
        return (Field(name=self.name, levels=len(self.categories)),)

    def encode(self, cells: pd.Series, rng: np.random.Generator) -> Floats:
        codes = pd.Index(self.categories, dtype=cells.dtype).get_indexer(cells)
        rare = codes < 0
        codes[rare] = 0 if rare.all() else rng.choice(codes[~rare], rare.sum())
        return codes.astype(float)[:, None]

    def decode(self, values: Floats, rng: np.random.Generator) -> pd.Series:
        categories = pd.Series(self.categories, dtype=self.dtype)
        return categories.take(values[:, 0].astype(int)).reset_index(drop=True)
