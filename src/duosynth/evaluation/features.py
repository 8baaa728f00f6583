"""The three tables of an audit as numbers in one coding, and cheap views of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from duosynth.evaluation.results import Scope
from duosynth.recipe.model import Recipe
from duosynth.tables.matrix import Codes, Floats, Mask
from duosynth.tables.protection import CROWD, people_by_value

Array = NDArray[Any]
EXACT, PLAIN = 0, 1
"""An identifier's two spellings."""


@dataclass(frozen=True)
class Feature:
    """Numbers stand as they are, moments as seconds, and categories as codes, commonest first."""

    name: str
    kind: Literal["number", "moment", "category"]
    levels: tuple[str, ...] = ()
    """Names of the first codes, which many rows have. Fewer may be shown: see `common_codes`."""
    derived: bool = False
    """An hour, a weekday or a gap: of use to a classifier, but no column of the table."""

    @property
    def ordered(self) -> bool:
        return self.kind != "category"


@dataclass(frozen=True)
class Rows:
    """Some rows of one table. The arrays are the whole table's; read them through `at`."""

    index: Codes
    features: tuple[Array, ...]
    """NaN is a missing cell."""
    classes: Codes
    """-1 is a label that no real row has."""
    identifiers: tuple[Array, ...]
    """Each has a column of codes for its exact spelling, and one for its plain spelling."""
    groups: tuple[Mask, ...]
    times: Floats
    """In the order of time; empty if there is no time column."""
    owners: Codes | None
    """Each row's customer, if whole customers were held out."""
    stands_for: Floats | None = None
    """For each class, the rows of a very large table that one of these was sampled from."""

    def __len__(self) -> int:
        return len(self.index)

    def at(self, whole: Array) -> Array:
        return whole[self.index]

    @property
    def labels(self) -> Codes:
        return self.at(self.classes)

    @property
    def people(self) -> Codes:
        """Rows that share a number here are not independent evidence."""
        return self.index if self.owners is None else self.at(self.owners)

    def column(self, position: int) -> Floats:
        return self.at(self.features[position]).astype(np.float64, copy=False)

    def identifier(self, position: int, spelling: int = PLAIN) -> Array:
        """Its codes, with NaN for a blank."""
        return self.at(self.identifiers[position])[:, spelling]

    def matrix(self, positions: Sequence[int] | None = None, dtype: type = np.float64) -> Array:
        chosen = range(len(self.features)) if positions is None else positions
        values: Array = np.empty((len(self), len(chosen)), dtype, order="F")
        for place, position in enumerate(chosen):
            values[:, place] = self.at(self.features[position])
        return values

    def take(self, rows: Array | slice) -> Self:
        return replace(self, index=self.index[rows])

    def of_class(self, label: int) -> Self:
        return self.take(self.labels == label)

    def sample(self, most: int, rng: np.random.Generator) -> Self:
        if len(self) <= most:
            return self
        return self.take(np.sort(rng.choice(len(self), most, replace=False)))

    def sample_people(self, most: int, rng: np.random.Generator) -> Self:
        """At most `most` rows, taken customer by customer."""
        return self.take(np.sort(np.argsort(self.lots(rng), kind="stable")[:most]))

    def lots(self, rng: np.random.Generator) -> Codes:
        """For each row, its customer's place in a random order."""
        people, person = np.unique(self.people, return_inverse=True)
        return rng.permutation(len(people))[person]


@dataclass(frozen=True)
class Trace:
    """The rows of the whole real tables with such a part of an identifier in the synthetic one."""

    column: str
    part: str
    train: Mask
    holdout: Mask


@dataclass(frozen=True)
class Provenance:
    """What is known of a synthetic table that duosynth has just made."""

    owners: Codes | None
    """Each training row's person, as the model's values were protected."""
    invented: tuple[str, ...] = ()
    """The columns in which it made up categories, in place of those that few people hold."""
    unprepared: tuple[pd.DataFrame, pd.DataFrame] | None = None
    """The training and held-out rows before bins and codes, which may hide who is who."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """For a group that names a label-encoded value, the condition on its code."""


@dataclass(frozen=True)
class Tables:
    synthetic: Rows
    train: Rows
    holdout: Rows
    features: tuple[Feature, ...]
    identifiers: tuple[str, ...]
    unguessable: tuple[str, ...]
    """Those of them, such as card numbers, that no generator would hit by chance."""
    traces: tuple[Trace, ...]
    target: str | None
    labels: tuple[str, ...]
    rare: int | None
    time: str | None
    amount: str | None
    customer: str | None
    holders: Codes
    """For each row of the whole training table, its person as a model's protection counts them."""
    invented: tuple[str, ...]
    """Columns whose strange categories are known to be made up, not real ones renamed."""
    unparted: tuple[str, ...]
    """What tells people apart, if their details are in both real tables."""
    unmatched: tuple[str, ...]
    """Synthetic columns that the training table lacks, and that so cannot be audited."""
    unread: tuple[str, ...]
    """In words, what comes with the synthetic table but is in none of its cells."""
    notes: tuple[str, ...]
    recipe: Recipe
    """With the columns that it names under `audit` spelled as the tables spell them."""

    @property
    def scopes(self) -> tuple[Scope, ...]:
        return ("all",) if self.rare is None else ("all", "rare")

    @property
    def columns(self) -> list[int]:
        """Positions of the features that are columns of the table."""
        return [i for i, feature in enumerate(self.features) if not feature.derived]

    def within(self, scope: Scope) -> Self:
        return self if scope == "all" or self.rare is None else self.of_class(self.rare)

    def of_class(self, label: int) -> Self:
        parts = {"synthetic": self.synthetic, "train": self.train, "holdout": self.holdout}
        own: dict[str, Any] = {name: rows.of_class(label) for name, rows in parts.items()}
        return replace(self, **own)

    def common_codes(self, position: int) -> Codes:
        """A category's codes that enough people hold to be released, commonest first."""
        codes = pd.Series(self.train.column(position))
        people = people_by_value(codes, self.train.at(self.holders))
        named = people.reindex(range(len(self.features[position].levels)))
        return np.flatnonzero(named >= CROWD)

    def position(self, name: str) -> int:
        return [feature.name for feature in self.features].index(name)


def varies(position: int, *parts: Rows) -> bool:
    """Whether a column holds more than one value across these rows."""
    values = np.concatenate([rows.column(position) for rows in parts])
    return not (np.isnan(values).all() or (values == values[0]).all())


def some(positions: Sequence[int], most: int, rng: np.random.Generator) -> list[int]:
    """At most `most` of the positions, in their order. This is what bounds work on wide tables."""
    if len(positions) <= most:
        return list(positions)
    return [positions[i] for i in np.sort(rng.choice(len(positions), most, replace=False))]
