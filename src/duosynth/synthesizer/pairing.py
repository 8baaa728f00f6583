"""What `kde-shift` paired, in the real table and in a synthetic one. It holds no real row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from duosynth.core.records import Record
from duosynth.core.seeds import derive, stream
from duosynth.engines.base import FitContext
from duosynth.engines.kde.engine import KdeShiftEngine
from duosynth.engines.kde.structure import Structure, correlations
from duosynth.engines.labelled import Single
from duosynth.engines.missing import to_flags
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.sampling import sample_frame
from duosynth.tables.matrix import Codes, Field, Floats, Mask, Matrix
from duosynth.tables.protection import CROWD

_MOST_ROWS = 50_000
_MOST_PICTURES = 8
_POINTS_PER_GROUP = 200
_MOST_CELLS = 24

Points = tuple[tuple[float, float], ...]


class NamedPair(Record):
    y: str
    x: str
    real: float
    synthetic: float
    """Pearson's correlation in each table."""


class Arrangement(Record):
    """What selection and pairing find in one table."""

    selected: tuple[str, ...]
    unpaired: tuple[str, ...]
    pairs: tuple[NamedPair, ...]


class Axis(Record):
    name: str
    coded: bool
    edges: tuple[float, ...]


class Picture(Record):
    x: Axis
    y: Axis
    real_rows: tuple[tuple[int, ...], ...]
    """In each cell, by y and then x. A cell that few rows share reads 0."""
    rare_points: Points
    other_points: Points
    """Synthetic rows, as (x, y)."""


class PairedFeatures(Record):
    real: Arrangement
    synthetic: Arrangement
    pictures: tuple[Picture, ...]
    """Of the model's first pairs."""


def paired_features(model: Model, train: pd.DataFrame, seed: int) -> PairedFeatures | None:
    """`train` is as the model was given it. None for any other engine."""
    engine = model.engine.members[0]
    if not isinstance(engine, KdeShiftEngine) or not engine.fields:
        return None
    steps, classes = model.description.preparation, model.description.classes
    # Both tables are read as the engine sees them, so before any final recoding.
    bare = replace(model, description=model.description.model_copy(update={"preparation": None}))
    rows = sample_frame(bare, derive(seed, "pairing"), rows=min(len(train), _MOST_ROWS))
    if len(rows) < CROWD:
        return None
    rng = stream(seed, "pairing")
    real, _ = _matrix(model, train if steps is None else steps.begin(train), rng)
    synthetic, labels = _matrix(model, rows, rng)
    selecting = len(model.engine.members) > 1
    found = engine.survey(synthetic, labels if selecting else None, FitContext(seed))
    matrices = [correlations(to_flags(table, rng)) for table in (real, synthetic)]
    # A picture has the flags for missing values, but not the values that fill them in.
    nullable = [field.nullable for field in real.fields]
    shown = [np.hstack([t.values, np.isnan(t.values[:, nullable])]) for t in (real, synthetic)]
    rare = (labels == classes.rare) & (classes.target is not None)
    return PairedFeatures(
        real=_arrangement(engine.structure, engine.fields, *matrices),
        synthetic=_arrangement(found, engine.fields, *matrices),
        pictures=tuple(
            _picture(engine.fields, [pair.x, pair.y], shown[0], shown[1], rare)
            for pair in engine.structure.pairs[:_MOST_PICTURES]
        ),
    )


def _matrix(model: Model, frame: pd.DataFrame, rng: np.random.Generator) -> tuple[Matrix, Codes]:
    labels = model.description.classes.encode(frame)
    values = model.description.codec.encode(frame, rng).values
    if isinstance(model.engine, Single):
        values = np.column_stack([values, labels])
    return Matrix(model.engine.members[0].outer_fields, values), labels


def _arrangement(
    structure: Structure, fields: tuple[Field, ...], real: Floats, synthetic: Floats
) -> Arrangement:
    names = [field.name for field in fields]
    return Arrangement(
        selected=tuple(names[index] for index in structure.selected),
        unpaired=tuple(names[index] for index in structure.unpaired),
        pairs=tuple(
            NamedPair(
                y=names[p.y], x=names[p.x], real=real[p.y, p.x], synthetic=synthetic[p.y, p.x]
            )
            for p in structure.pairs
        ),
    )


def _picture(
    fields: tuple[Field, ...],
    sides: list[int],
    real: Floats,
    synthetic: Floats,
    rare: Mask,
) -> Picture:
    real, synthetic = real[:, sides], synthetic[:, sides]
    x, y = (_axis(fields[side], column) for side, column in zip(sides, real.T, strict=True))
    known = real[~np.isnan(real).any(axis=1)]
    counts = np.histogram2d(known[:, 1], known[:, 0], bins=(y.edges, x.edges))[0].astype(int)
    whole = ~np.isnan(synthetic).any(axis=1)
    return Picture(
        x=x,
        y=y,
        real_rows=np.where(counts >= CROWD, counts, 0).tolist(),
        rare_points=synthetic[whole & rare][:_POINTS_PER_GROUP].tolist(),
        other_points=synthetic[whole & ~rare][:_POINTS_PER_GROUP].tolist(),
    )


def _axis(field: Field, values: Floats) -> Axis:
    if field.levels is not None:
        edges = np.arange(field.levels + 1) - 0.5
        return Axis(name=field.name, coded=True, edges=edges.tolist())
    ordered = np.sort(values[~np.isnan(values)])
    # The ends are averages of the outer rows, never one row's value.
    outer = max(len(ordered) // 100, CROWD)
    low, high = (
        (ordered[:outer].mean(), ordered[-outer:].mean()) if len(ordered) > outer else (0, 0)
    )
    cells = np.clip(int(np.sqrt(len(ordered) / 2)), 3, _MOST_CELLS)
    width = (high - low) / cells or max(abs(low), 1.0)
    if field.step:  # whole steps in each cell, or the picture would show stripes
        width = np.ceil(width / field.step) * field.step
        low = (np.floor(low / field.step) - 0.5) * field.step
    edges = low + width * np.arange((high - low) // width + 2)
    return Axis(name=field.name, coded=False, edges=edges.tolist())
