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
        cells = _in_one_coding(train, holdout, (name,))
        if not _known_share(cells, len(train)):
            return Customers(name, _owners(cells, len(train)))
    shared = [name for name in kinds if name in holdout]
    if recipe.audit.key is False or not (traits := find_traits(train[shared])):
        return Customers()
    cells = _in_one_coding(train, holdout, traits)
    if _known_share(cells, len(train)) > _COINCIDENCES:
        return Customers(unparted=traits)
    return Customers(", ".join(traits), _owners(cells, len(train)))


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
