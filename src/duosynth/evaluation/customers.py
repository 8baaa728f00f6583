"""Whether whole people were held out, and so which real rows belong together."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from duosynth.evaluation.cells import as_codes
from duosynth.recipe.model import Recipe
from duosynth.tables.io.api import find_column
from duosynth.tables.kinds.owners import keys_among, owner_codes
from duosynth.tables.kinds.ranking import Person, chosen_person, is_somebody, ranked_people
from duosynth.tables.kinds.traits import codes_of, find_traits, fixed_by, is_detail, own_details
from duosynth.tables.matrix import Codes

_COINCIDENCES = 0.1
"""The share of held-out rows whose traits may be a training row's too. Unlike keys, they can be."""


@dataclass(frozen=True)
class Customers:
    key: str | None = None
    """The column or columns whose rows were kept together."""
    owners: tuple[Codes | None, ...] = (None, None)
    """Of the training rows, and of the held-out ones."""
    unparted: Person = ()
    """The key or the traits of people whose details are in both real tables."""


def find_customers(
    train: pd.DataFrame, holdout: pd.DataFrame, kinds: dict[str, str], recipe: Recipe
) -> Customers:
    named, features = recipe.audit.key, train[[name for name in kinds if name in holdout]]
    traits = () if named is False else find_traits(features)
    keys = keys_among(features, {name: kinds[name] for name in features}, recipe)
    real = _RealTables(train, holdout, features, traits)
    likely = ranked_people(features, keys, traits, recipe)
    if not isinstance(named, str):
        return real.first_parted(likely, waived=named is False)
    key = find_column(named, holdout.columns.intersection(train.columns), "audit.key")
    chosen = chosen_person(features.assign(**{key: train[key]}), key, keys, recipe)
    found = real.first_parted([chosen, traits] if traits else [chosen], vouched=True)
    if found.unparted or not likely or likely[0][0] == key or not real.is_personal(likely[0]):
        return found
    # A split by terminals, say, leaves each customer on both sides.
    return replace(found, unparted=real.first_parted(likely[:1]).unparted)


@dataclass(frozen=True)
class _RealTables:
    train: pd.DataFrame
    holdout: pd.DataFrame
    features: pd.DataFrame
    """Of the training rows."""
    traits: Person

    def is_personal(self, person: Person) -> bool:
        """By its details, for a name alone is too little to overrule the recipe's key."""
        details = codes_of(self.features[[name for name in self.features if is_detail(name)]])
        key = pd.factorize(self.features[person[0]])[0]
        return person is self.traits or bool(fixed_by(key, details))

    def first_parted(
        self, people: list[Person], *, vouched: bool = False, waived: bool = False
    ) -> Customers:
        """Unless `waived`, the first must be parted if it is somebody or is `vouched` for."""
        trained = len(self.train)
        for person in people:
            cells = _in_one_coding(self.train, self.holdout, person)
            if person is self.traits and _known_share(cells, trained) > _COINCIDENCES:
                return Customers(unparted=person)
            if person is self.traits or not _known_share(cells.iloc[:, :1], trained):
                return Customers(", ".join(person), _owners(cells, trained))
            if person is people[0] and not waived:
                details = _details_on_both_sides(cells.iloc[:, :1], self.features)
                if details and (vouched or is_somebody(person[0], details)):
                    return Customers(unparted=person[:1])
        return Customers()


def _details_on_both_sides(key: pd.DataFrame, train: pd.DataFrame) -> tuple[str, ...]:
    """Held-out rows then know those details as well as a generator that copied them would."""
    if _known_share(key, len(train)) <= _COINCIDENCES:
        return ()
    people = pd.factorize(key.iloc[: len(train), 0])[0]
    return own_details(people, codes_of(train.drop(columns=key.columns, errors="ignore")))


def _in_one_coding(train: pd.DataFrame, holdout: pd.DataFrame, person: Person) -> pd.DataFrame:
    """The training rows, then the held-out ones."""
    return pd.DataFrame({n: np.hstack(as_codes([train[n], holdout[n]])[0]) for n in person})


def _known_share(cells: pd.DataFrame, trained: int) -> float:
    """Of the held-out rows, the share with just the cells of some training row."""
    prints = pd.util.hash_pandas_object(cells, index=False).to_numpy()
    filled = cells[trained:].notna().any(axis=1).to_numpy()
    return float(np.mean(filled & np.isin(prints[trained:], prints[:trained])))


def _owners(cells: pd.DataFrame, trained: int) -> tuple[Codes, ...]:
    return tuple(np.split(owner_codes(cells), [trained]))
