"""Fit a model with no formal guarantee: each step here may look at the rows freely."""

from duosynth.core.seeds import derive, stream
from duosynth.engines.base import FitContext
from duosynth.engines.labelled import labelled_engine
from duosynth.engines.registry import Blueprint
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.model import Description, Model
from duosynth.tables.classes import labelled_rows
from duosynth.tables.io.layout import Table
from duosynth.tables.schema import learn_schema


def learn_openly(table: Table, recipe: Recipe, plan: Blueprint, context: FitContext) -> Model:
    frame, classes = labelled_rows(table, recipe)
    labels = classes.encode(frame)
    features = frame if classes.target is None else frame.drop(columns=classes.target)
    schema = learn_schema(features, labels, recipe, derive(context.seed, "schema"))
    matrix = schema.encode(features, stream(context.seed, "encode"))
    engine = labelled_engine(plan, matrix.fields, len(classes.counts)).fit(matrix, labels, context)
    description = Description(
        columns=tuple(frame.columns), layout=table.layout, codec=schema, classes=classes
    )
    return Model(description, engine)
