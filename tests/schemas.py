"""Drive a schema as a fit and a sample do, with no engine between them."""

import json

import numpy as np

from duosynth.recipe.model import load_recipe
from duosynth.tables.schema import Placement, Schema, learn_schema


def learned(frame, labels=None, **recipe):
    """The schema as it comes back from a model file."""
    labels = np.zeros(len(frame), np.int64) if labels is None else np.asarray(labels, np.int64)
    schema = learn_schema(frame, labels, load_recipe(recipe), seed=0, sharp=True)
    return Schema.model_validate(json.loads(schema.model_dump_json()))


def finished(schema, values, labels=None, *, batch=10**9):
    """Decode and complete a matrix, in batches."""
    labels = np.zeros(len(values), np.int64) if labels is None else np.asarray(labels, np.int64)
    totals, rng, frames = np.bincount(labels), np.random.default_rng(1), []
    for start in range(0, len(values), batch):
        rows = slice(start, start + batch)
        earlier = np.bincount(labels[:start], minlength=len(totals))
        place = Placement(7, start, tuple(earlier.tolist()), tuple(totals.tolist()))
        frames.append(schema.complete(schema.decode(values[rows], rng), labels[rows], place))
    return schema.join(frames)[[column.name for column in schema.columns]]


def round_trip(frame, labels=None, *, batch=10**9, **recipe):
    """What a perfect engine would give: each real row, encoded and decoded."""
    schema = learned(frame, labels, **recipe)
    values = schema.encode(frame, np.random.default_rng(0)).values
    return schema, finished(schema, values, labels, batch=batch)


def scrambled_trip(frame, **recipe):
    """What a poor engine would give: fields drawn independently, and numbers off their grid."""
    schema, rng = learned(frame, **recipe), np.random.default_rng(0)
    matrix = schema.encode(frame, rng)
    values = rng.permuted(matrix.values, axis=0)
    for at, field in enumerate(matrix.fields):
        known = values[:, at][~np.isnan(values[:, at])]
        if field.levels:
            values[: field.levels, at] = np.arange(field.levels)[: len(values)]
        elif len(known):
            values[:, at] += rng.normal(0, 0.1, len(values)) * np.ptp(
                np.quantile(known, [0.1, 0.9])
            )
    return schema, finished(schema, values)


def kinds(schema):
    return {column.name: column.kind for column in schema.columns}
