"""What every kind of column can do."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError
from duosynth.core.records import Record
from duosynth.recipe.columns import section_of
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.storage import Storage
from duosynth.tables.matrix import Codes, Field, Floats


class Verdict(NamedTuple):
    """A kind's answer to a column. The reason never quotes a cell."""

    accepted: bool
    reason: str


class Column(Record, ABC):
    """What was learned about one column. It is stored in the model file as it stands."""

    name: str
    storage: Storage
    reason: str

    @classmethod
    @abstractmethod
    def judge(cls, profile: Profile) -> Verdict:
        """Whether the column is of this kind, given that the kinds before it declined."""

    @classmethod
    @abstractmethod
    def learn(cls, profile: Profile, reason: str, labels: Codes, rng: np.random.Generator) -> Self:
        """Raises SettingError if the column was declared as this kind and cannot be one."""

    @property
    def invents(self) -> bool:
        return False

    def avoiding(self, real: Profile, rng: np.random.Generator) -> Self:
        """This column, with whatever it invents kept apart from `real` too."""
        return self


class ModelledColumn(Column):
    """A column that engines learn, as fields."""

    @abstractmethod
    def fields(self) -> tuple[Field, ...]: ...

    @abstractmethod
    def encode(self, cells: pd.Series, rng: np.random.Generator) -> Floats:
        """One row for each cell and one column for each field, with rare values removed.

        No row's result depends on another row.
        """

    @abstractmethod
    def decode(self, values: Floats, rng: np.random.Generator) -> pd.Series: ...

    @abstractmethod
    def possible(self) -> pd.Series | None:
        """Every category, or the two bounds; then a missing cell if there can be one."""


def cannot_be(kind: str, profile: Profile, why: str) -> SettingError:
    return SettingError(
        f"The recipe makes {profile.name!r} {kind}, but {why}. "
        f"Change or remove {section_of(profile.name)}."
    )
