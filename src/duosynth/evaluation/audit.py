"""The whole audit of a synthetic table, from any tool."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.features import Provenance, Rows, Tables
from duosynth.evaluation.fidelity import measure_fidelity
from duosynth.evaluation.neighbours import MOST_COLUMNS
from duosynth.evaluation.privacy import measure_privacy
from duosynth.evaluation.results import Evaluation, Size, Split
from duosynth.evaluation.utility import measure_utility
from duosynth.recipe.model import Recipe
from duosynth.tables.matrix import Floats

_ALIKE = 1.25


def audit(
    synthetic: pd.DataFrame,
    train: pd.DataFrame,
    holdout: pd.DataFrame,
    recipe: Recipe,
    seed: int,
    known: Provenance | None = None,
    weights: tuple[Floats, Floats] | None = None,
    unread: Sequence[str] = (),
) -> Evaluation:
    """`train` is what the generator saw, and `holdout` a random part that it did not.

    Where large classes were sampled, `weights` say how many rows each one of `synthetic` and of
    `train` stands for. `unread` names what the synthetic file holds beside its table.
    """
    tables = encode_tables(synthetic, train, holdout, recipe, known)
    tables = replace(tables, unread=(*unread, *tables.unread))
    tables = tables if weights is None else _weighted(tables, *weights)
    return Evaluation(
        target=tables.target,
        rare_label=None if tables.rare is None else tables.labels[tables.rare],
        train=_size(tables.train, tables),
        holdout=_size(tables.holdout, tables),
        synthetic=_size(tables.synthetic, tables),
        prevalence=None if tables.rare is None else _prevalence(tables.holdout, tables.rare),
        identifiers=tables.identifiers,
        customer=tables.customer,
        privacy=measure_privacy(tables, seed),
        utility=tuple(measure_utility(tables, seed, split=split) for split in _splits(tables)),
        fidelity=measure_fidelity(tables, seed),
        notes=(*tables.notes, *_notes(tables)),
    )


def _weighted(tables: Tables, synthetic: Floats, train: Floats) -> Tables:
    def by_class(rows: Rows, weights: Floats) -> Floats:
        classes = range(len(tables.labels))
        return np.array([rows.of_class(label).at(weights).max(initial=1) for label in classes])

    real = by_class(tables.train, train)
    return replace(
        tables,
        synthetic=replace(tables.synthetic, stands_for=by_class(tables.synthetic, synthetic)),
        train=replace(tables.train, stands_for=real),
        holdout=replace(tables.holdout, stands_for=real),
    )


def _size(rows: Rows, tables: Tables) -> Size:
    rare_rows = None if tables.rare is None else len(rows.of_class(tables.rare))
    return Size(rows=len(rows), rare_rows=rare_rows)


def _prevalence(rows: Rows, rare: int) -> float:
    weights = None if rows.stands_for is None else rows.stands_for[rows.labels]
    return float(np.average(rows.labels == rare, weights=weights))


def _splits(tables: Tables) -> list[Split]:
    if tables.rare is None:
        return []
    return ["random", "time"] if tables.time else ["random"]


def _notes_on_shares(tables: Tables, rare: int) -> list[str]:
    both = tables.synthetic, tables.train
    audited = [float((rows.labels == rare).mean()) for rows in both]
    if not audited[0]:
        return ["The synthetic table has no row of the rare class."]
    whole = [_prevalence(rows, rare) for rows in both]
    resemblance = "every measure of resemblance over all rows"
    cases = [("audited ", audited, f"F1, and {resemblance}")]
    if whole != audited:
        cases = [("", whole, "F1"), ("sampled ", audited, resemblance)]
    return [
        f"The rare class is {made:.2%} of the {which}synthetic rows and {real:.2%} of the "
        f"real ones. That alone can move {what}."
        for which, (made, real), what in cases
        if max(made, real) > _ALIKE * min(made, real)
    ]


def _notes(tables: Tables) -> list[str]:
    notes = [] if tables.rare is None else _notes_on_shares(tables, tables.rare)
    if unknown := len(tables.synthetic.of_class(-1)):
        notes.append(
            f"{unknown:,} synthetic rows have no label, or one that no real row has. They were "
            "attacked, but not trained on."
        )
    if len(tables.columns) > MOST_COLUMNS:
        notes.append(
            f"Attacks that measure distances used a random {MOST_COLUMNS} of the "
            f"{len(tables.columns):,} columns. Copies and rare values were sought in all."
        )
    return notes
