"""What an audit may know of rows that duosynth itself has just made."""

import pandas as pd

from duosynth.evaluation.features import Provenance
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.model import Model
from duosynth.tables.kinds.owners import find_owners


def provenance_of(model: Model, train: pd.DataFrame, recipe: Recipe) -> Provenance:
    """`recipe` is the fit's: a split's key need not be the one by which values were protected."""
    table = model.description
    invented = tuple(column.name for column in table.codec.columns if column.invents)
    return Provenance(find_owners(table.classes.features(train), recipe), invented)
