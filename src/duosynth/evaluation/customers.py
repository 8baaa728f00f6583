"""Whether whole people were held out, and so which real rows belong together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.evaluation.cells import as_codes
from duosynth.recipe.model import Recipe
from duosynth.tables.io.api import find_column
from duosynth.tables.kinds.owners import Person, owner_codes
from duosynth.tables.kinds.traits import find_traits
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
    """Traits of people who have rows in both real tables."""


def find_customers(
    train: pd.DataFrame, holdout: pd.DataFrame, kinds: dict[str, str], recipe: Recipe
) -> Customers:
    keys = [name for name, kind in kinds.items() if kind == "key" and name in holdout]
    if isinstance(recipe.audit.key, str):
        keys = [find_column(recipe.audit.key, holdout.columns, "audit.key")]
    for name in keys:
        owners = _owners(train, holdout, (name,))
        if not np.isin(owners[1], owners[0]).any():
            return Customers(name, owners)
    shared = [name for name in kinds if name in holdout]
    if recipe.audit.key is False or not (traits := find_traits(train[shared])):
        return Customers()
    owners = _owners(train, holdout, traits)
    if np.isin(owners[1], owners[0]).mean() > _COINCIDENCES:
        return Customers(unparted=traits)
    return Customers(", ".join(traits), owners)


def _owners(train: pd.DataFrame, holdout: pd.DataFrame, person: Person) -> tuple[Codes, ...]:
    cells = {name: np.hstack(as_codes([train[name], holdout[name]])[0]) for name in person}
    return tuple(np.split(owner_codes(pd.DataFrame(cells)), [len(train)]))
