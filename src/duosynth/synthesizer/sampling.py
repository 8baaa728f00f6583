"""Draw a sample from a model in batches, so that any size streams in constant memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from duosynth.core.errors import notify
from duosynth.core.executor import run_tasks
from duosynth.core.progress import progress
from duosynth.core.seeds import derive, stream
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.quotas import apportion, class_counts
from duosynth.tables.matrix import Codes
from duosynth.tables.schema import Placement

_BATCH_ROWS = 16_384


@dataclass(frozen=True)
class _Shard:
    counts: list[int]
    seed: int


def sample_frame(
    model: Model, seed: int, *, rows: int | None = None, rate: float | None = None
) -> pd.DataFrame:
    return pd.concat(sample_batches(model, seed, rows=rows, rate=rate), ignore_index=True)


def sample_batches(
    model: Model, seed: int, *, rows: int | None = None, rate: float | None = None
) -> Iterator[pd.DataFrame]:
    table = model.description
    wanted = class_counts(table.classes, rows, rate)
    made = np.zeros(len(wanted), np.int64)
    with progress("Sampling", sum(wanted)) as advance:
        for frame, labels in run_tasks(partial(_draw, model), _shards(wanted, seed)):
            place = Placement(seed, int(made.sum()), tuple(made.tolist()), tuple(wanted))
            frame = table.codec.complete(frame, labels, place)
            if table.classes.target is not None:
                frame[table.classes.target] = table.classes.decode(labels)
            made += np.bincount(labels, minlength=len(wanted))
            advance(len(frame))
            frame = frame[list(table.columns)]
            yield frame if table.preparation is None else table.preparation.finish(frame)
    for label, asked, got in zip(table.classes.labels, wanted, made, strict=False):
        if got < asked:
            notify(f"The model made only {got:,} of the {asked:,} rows of class {label!r}.")


def _shards(counts: list[int], seed: int) -> Iterator[_Shard]:
    left = counts
    while total := sum(left):
        taken = apportion(min(total, _BATCH_ROWS), left)
        yield _Shard(taken, derive(seed, "shard", total))
        left = [a - b for a, b in zip(left, taken, strict=True)]


def _draw(model: Model, shard: _Shard) -> tuple[pd.DataFrame, Codes]:
    parts = [model.engine.sample(i, n, derive(shard.seed, i)) for i, n in enumerate(shard.counts)]
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    rng = stream(shard.seed, "decode")
    order = rng.permutation(len(labels))
    return model.description.codec.decode(np.vstack(parts)[order], rng), labels[order]
