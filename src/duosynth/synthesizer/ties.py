"""The columns that rules tie together. Such a set decodes apart from the rest."""

from collections.abc import Collection

import numpy as np

from duosynth.tables.matrix import Mask
from duosynth.tables.schema import Schema


def tied_to(columns: Collection[str], schema: Schema) -> set[str]:
    tied, links = set(columns), [rule.names() for rule in schema.rules]
    while reached := [link for link in links if link & tied and link - tied]:
        tied.update(*reached)
    return tied


def fields_of(columns: set[str], schema: Schema) -> Mask:
    return np.array([source in columns for source in schema.sources()])


def part_of(schema: Schema, columns: set[str]) -> Schema:
    own = {
        "columns": tuple(column for column in schema.columns if column.name in columns),
        "rules": tuple(rule for rule in schema.rules if rule.target in columns),
    }
    return schema.model_copy(update=own)
