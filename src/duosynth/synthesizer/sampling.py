"""Draw a sample from a model in batches, so that any size streams in constant memory."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from duosynth.core.errors import SamplingError, notify
from duosynth.core.executor import run_tasks
from duosynth.core.progress import progress
from duosynth.core.seeds import derive
from duosynth.synthesizer.drawing import Rows, batch_rows, fill, shuffled
from duosynth.synthesizer.model import Description, Model
from duosynth.synthesizer.planning import Where, plan_quotas
from duosynth.synthesizer.quotas import Quotas, apportion
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.schema import Placement

Admit = Callable[[Rows], Mask]
"""Says which rows may stay. Every row that it admits is handed over."""

_SHARD_DRAWS = 250_000
_REDRAWS_PER_ROW, _REDRAW_ROUNDS = 30, 300


def sample_frame(
    model: Model,
    seed: int,
    *,
    rows: int | None = None,
    rate: float | None = None,
    where: Where = None,
) -> pd.DataFrame:
    batches = sample_batches(model, seed, rows=rows, rate=rate, where=where)
    return model.description.codec.join(list(batches))


def sample_batches(
    model: Model,
    seed: int,
    *,
    rows: int | None = None,
    rate: float | None = None,
    where: Where = None,
) -> Iterator[pd.DataFrame]:
    return fill_quotas(model, plan_quotas(model, seed, rows=rows, rate=rate, where=where), seed)


def fill_quotas(
    model: Model, quotas: Quotas, seed: int, *, admit: Admit | None = None
) -> Iterator[pd.DataFrame]:
    """Finished rows. Each batch has its share of every quota, so the first are a fair sample."""
    table = model.description
    wanted = quotas.counts.sum(axis=1)
    made, retimed = np.zeros_like(wanted), 0
    shards = partial(_shards, model, quotas, seed)
    with progress("Sampling", int(wanted.sum())) as advance:
        filled = run_tasks(partial(fill, model, quotas), shards())
        for rows, (needed, shard_seed) in zip(filled, shards(), strict=True):
            _check_filled(model, quotas, needed - rows.tally(needed.shape))
            if admit is not None:
                rows = _sifted(model, quotas, rows, admit, shard_seed)
            starts, totals = tuple(made.tolist()), tuple(wanted.tolist())
            yield _finished(table, rows, Placement(seed, sum(starts), starts, totals))
            made += np.bincount(rows.labels, minlength=len(made))
            retimed += rows.retimed
            advance(len(rows))
    for label, asked, got in zip(table.classes.labels, wanted, made, strict=False):
        if got < asked:
            notify(f"The model made only {got:,} of the {asked:,} rows of class {label!r}.")
    if retimed:
        notify(
            f"{retimed:,} rows lie in periods of which their class had too few to learn from. "
            "They were drawn from the class as a whole, and given a time in that period."
        )


def _shards(model: Model, quotas: Quotas, seed: int) -> Iterator[tuple[Codes, int]]:
    """Pieces of about equal work. They depend on the model and the quotas, never on the workers."""
    size = int(np.clip(_SHARD_DRAWS / quotas.draws_per_row, 1, batch_rows(model)))
    left = quotas.counts
    while total := int(left.sum()):
        shard = np.reshape(apportion(min(total, size), left.ravel().tolist()), left.shape)
        yield shard, derive(seed, "shard", total)
        left = left - shard


def _check_filled(model: Model, quotas: Quotas, missing: Codes) -> None:
    """A `--single` model may fall short, and the shortfall is its result. No other may."""
    if model.engine.blueprint.single or not missing.any():
        return
    label, stratum = np.argwhere(missing)[0].tolist()
    labels = model.description.classes.labels
    raise SamplingError(
        f"The model makes no rows {f'of class {labels[label]!r} ' if labels else ''}with "
        f"{quotas.strata.describe(stratum)}: {quotas.patience:,} draws in a row gave none. "
        "Ask for wider periods or groups, or fit a better model (more epochs, another engine)."
    )


def _sifted(model: Model, quotas: Quotas, rows: Rows, admit: Admit, seed: int) -> Rows:
    """These rows, with each one that is refused replaced by a new draw from the same stratum."""
    parts, allowance = [], _REDRAWS_PER_ROW * len(rows) + _REDRAW_ROUNDS
    for attempt in count():
        admitted = admit(rows)
        parts.append(rows.take(admitted))
        needed = rows.take(~admitted).tally(quotas.counts.shape)
        allowance -= int(needed.sum())
        if not needed.any():
            break
        if allowance < 0 or attempt == _REDRAW_ROUNDS:
            raise SamplingError(
                "This table's rows cannot avoid repeating: nearly every new draw equals a real "
                "row or an earlier one. Turn off drop_duplicates and drop_copies under [filters] "
                "(the audit still counts copies), or ask for fewer rows."
            )
        rows = fill(model, quotas, (needed, derive(seed, "redraw", attempt)))
        _check_filled(model, quotas, needed - rows.tally(needed.shape))
    return shuffled(model, parts, derive(seed, "sifted"))


def _finished(table: Description, rows: Rows, place: Placement) -> pd.DataFrame:
    frame = table.codec.complete(rows.frame, rows.labels, place)
    if table.classes.target is not None:
        labels = pd.DataFrame({table.classes.target: table.classes.decode(rows.labels)})
        frame = pd.concat([frame, labels.set_axis(frame.index)], axis=1)
    return frame[list(table.columns)]
