"""Give a release as many customers as the whole table has, though its model saw only some."""

from duosynth.releasing.holdout import Parts
from duosynth.synthesizer.model import Model
from duosynth.tables.kinds.detect import AnyColumn
from duosynth.tables.kinds.key import KeyColumn

_FEW_SHARED = 0.1


def with_held_out_keys(model: Model, split: Parts) -> Model:
    """Otherwise the held-out customers' rows would be dealt to the others, and make them busier."""
    table = model.description
    if table.guarantee is not None:
        return model
    columns = tuple(_grown(column, split) for column in table.codec.columns)
    codec = table.codec.model_copy(update={"columns": columns})
    sampled = split.whole.source_rows is not None
    return model.with_codec(codec.grown_to(table.classes.counts) if sampled else codec)


def _grown(column: AnyColumn, split: Parts) -> AnyColumn:
    if not isinstance(column, KeyColumn):
        return column
    trained, held = split.train.frame[column.name], split.holdout[column.name].dropna()
    parted = held.isin(trained).mean() < _FEW_SHARED
    return column.multiplied(len(split.whole.frame) / len(trained)) if parted else column
