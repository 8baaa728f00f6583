"""What every kind of column can do."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from duosynth.core.records import Record
from duosynth.tables.matrix import Field, Floats


class Column(Record, ABC):
    """What was learned about one column. It is stored in the model file as it stands."""

    name: str
    dtype: str
    reason: str

    @abstractmethod
    def fields(self) -> tuple[Field, ...]: ...

    @abstractmethod
    def encode(self, cells: pd.Series, rng: np.random.Generator) -> Floats:
        """One row for each cell and one column for each field, with rare values removed."""

    @abstractmethod
    def decode(self, values: Floats, rng: np.random.Generator) -> pd.Series: ...
