"""Point out a `COL!=VALUE` whose value the model does not have, since it excludes nothing."""

import re

import numpy as np
import pandas as pd

from duosynth.core.errors import notify, suggest
from duosynth.synthesizer.model import Description
from duosynth.tables.conditions import Condition
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.cells import opened
from duosynth.tables.kinds.quantity import Quantity

_SEVERAL_IN_ONE = re.compile(r"[,;&|]|\s(and|or)\s", re.IGNORECASE)


def notify_of_idle_exclusion(condition: Condition, table: Description) -> None:
    """It reads only what the model releases, so a held-back value is answered as a typo is."""
    if condition.operator != "!=" or condition.value is None:
        return
    known = _values_by_name(condition, table)
    if known is None or not condition.test(known).all():
        return
    advice = suggest(condition.value, map(str, known))
    if _SEVERAL_IN_ONE.search(condition.value):
        advice += " A condition takes one value: give --where once for each."
    notify(
        f"The condition {condition.text!r} excludes none of the model's values of "
        f"{condition.column!r}. {advice}"
    )


def _values_by_name(condition: Condition, table: Description) -> pd.Series | None:
    """The classes, the categories, or the words among numbers. None for values on a scale."""
    if condition.column == table.classes.target:
        return table.classes.decode(np.arange(len(table.classes.counts)))
    if table.preparation and condition.column in table.preparation.keys:
        return None
    column = table.codec.column(condition.column)
    if isinstance(column, CategoryColumn):
        listed = pd.Series([*map(opened, column.categories)], dtype=object)
        return column.storage.restore(listed, listed).dropna()
    among_text = column.storage.holds == "numbers" and column.storage.inside == "Float64"
    if isinstance(column, Quantity) and among_text and condition.names_a_word:
        return pd.Series([*map(opened, column.specials)], dtype="string")
    return None
