"""What an audit may know of rows that duosynth itself has just made."""

from collections.abc import Iterator

import pandas as pd

from duosynth.evaluation.features import Provenance
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.preparation.record import Preparation
from duosynth.tables.conditions import Condition, parse_condition
from duosynth.tables.kinds.owners import find_owners


def provenance_of(
    model: Model, train: pd.DataFrame, holdout: pd.DataFrame, recipe: Recipe
) -> Provenance:
    """`recipe` is the fit's: a split's key need not be the one by which values were protected."""
    table = model.description
    invented = tuple(column.name for column in table.codec.columns if column.invents)
    owners = find_owners(table.classes.features(train), recipe)
    if table.preparation is None:
        return Provenance(owners, invented)
    conditions = [parse_condition(text).on(train.columns) for text in recipe.audit.groups]
    groups = {group.text: _on_codes(group, table.preparation) for group in conditions}
    return Provenance(owners, invented, (train, holdout), groups)


def regrouped(model: Model, train: pd.DataFrame, recipe: Recipe) -> Iterator[str]:
    """A note for each group that would part the real numbers, but parts their bins otherwise."""
    steps = model.description.preparation or Preparation()
    for group in (parse_condition(text).on(train.columns) for text in recipe.audit.groups):
        if bins := steps.bins.get(group.column):
            meant, taken = (
                group.test(c) for c in (train[group.column], bins.apply(train[group.column]))
            )
            if 0 < meant.sum() < train[group.column].count() and (meant != taken).any():
                yield (
                    f"The group {group.text!r} goes by the bins of {group.column!r}, and so has "
                    f"{taken.mean():.0%} of the rows. By the real numbers it would have "
                    f"{meant.mean():.0%}."
                )


def _on_codes(group: Condition, steps: Preparation) -> str:
    """A user cannot know the codes before the fit, so a word means a value. A number is a code."""
    key = steps.keys.get(group.column, ())
    words = (group.value, str(group.value).title()) if group.names_a_word else ()  # `true`, say
    codes = [key.index(word) for word in words if word in key]
    return f"{group.column}{group.operator}{codes[0]}" if codes else group.text
