"""Fit the preparation steps on the training rows, and give what the engine is to see."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError, holding_notices, notify
from duosynth.core.seeds import derive, stream
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.preparation.binned_rules import check_added_rules, keeping_bins
from duosynth.synthesizer.preparation.bins import Bins, declared_for_bins
from duosynth.synthesizer.preparation.made_columns import columns_behind, with_made_columns
from duosynth.synthesizer.preparation.noise import add_noise, notify_of_heaps
from duosynth.synthesizer.preparation.record import Preparation, Selection, Undersampling
from duosynth.synthesizer.quotas import apportion
from duosynth.tables.classes import Classes
from duosynth.tables.conditions import parse_condition
from duosynth.tables.io.api import find_column
from duosynth.tables.io.names import folded
from duosynth.tables.kinds.busy import judge_busyness
from duosynth.tables.kinds.detect import without_columns
from duosynth.tables.kinds.owners import find_owners
from duosynth.tables.matrix import Codes, Matrix
from duosynth.tables.protection import CROWD, people_by_value
from duosynth.tables.rules.syntax import parse_rule
from duosynth.tables.schema import Schema, learn_schema

_EVEN = 1.2


@dataclass(frozen=True)
class Prepared:
    record: Preparation | None
    schema: Schema
    matrix: Matrix
    labels: Codes
    spared: tuple[str, ...]
    """Columns that noise leaves alone: the time, and those already coarsened by binning."""


def prepare(
    frame: pd.DataFrame, classes: Classes, recipe: Recipe, seed: int, *, sharp: bool = False
) -> Prepared:
    options, labels = recipe.prepare, classes.encode(frame)
    record = plan_steps(frame, classes, recipe, seed)
    real = classes.features(frame)
    features = record.begin(real)
    spared = (*record.bins, *_time_column(features, recipe))
    declared = declared_for_bins(without_columns(recipe, record.dropped), frame, record.bins)
    schema = learn_schema(
        features, labels, declared, derive(seed, "schema"), sharp=sharp, unprepared=real
    )
    schema = keeping_bins(schema, frame, record.bins)
    matrix = schema.encode(features, stream(seed, "encode"), labels)
    if record.bins:
        matrix = replace(matrix, owners=schema.owners_in(real))
    if invented := set(schema.invented()) & {*record.keys, *record.bins}:
        raise SettingError(
            f"{min(invented)!r} is an identifier, whose values are made up anyway. "
            "Take it out of [prepare]."
        )
    if record.noise or record.category_noise:
        noisy = add_noise(matrix, schema.sources(), options, derive(seed, "noise"), spared=spared)
        notify_of_heaps(matrix, noisy, schema.sources())
        matrix = noisy
    if matrix.owners is not None:
        personal, shared, surplus = judge_busyness(
            features, labels, schema.owner, matrix.owners, stream(seed, "busy")
        )
        matrix = replace(matrix, personal=personal, shared=shared)
        if surplus.any():
            matrix, labels = matrix.take(np.flatnonzero(~surplus)), labels[~surplus]
    if options.undersample:
        rows = _undersampled(labels, classes, options.undersample, stream(seed, "undersample"))
        if len(rows) < len(labels):
            done = Undersampling(
                prevalence=options.undersample, rows_before=len(labels), rows_after=len(rows)
            )
            record = record.model_copy(update={"undersampling": done})
            matrix, labels = matrix.take(rows), labels[rows]
    return Prepared(None if record == Preparation() else record, schema, matrix, labels, spared)


def plan_steps(frame: pd.DataFrame, classes: Classes, recipe: Recipe, seed: int) -> Preparation:
    options, features, labels = recipe.prepare, classes.features(frame), classes.encode(frame)
    if classes.target is None and (options.select or options.undersample):
        raise SettingError("prepare.select and prepare.undersample need a label. Pass --target.")
    binned = _found(options.bins, features, "prepare.bins")
    coded = _found(options.label_encode, features, "prepare.label_encode")
    time = _time_column(features, recipe)
    if clash := set(time) & {*binned, *coded}:
        raise SettingError(f"{clash.pop()!r} is the time column. Take it out of [prepare].")
    ways = zip(binned, options.bins.values(), strict=True)
    owners = find_owners(features, without_columns(recipe, binned)) if binned or coded else None
    # A large class may have been sampled. The unevenness of a mere split is left out.
    each = (classes.counts / np.bincount(labels, minlength=len(classes.counts)).clip(1))[labels]
    weights = np.where(each < _EVEN * each.min(), 1, each / each.min())
    bins = {name: Bins.learn(features[name], way, owners, weights) for name, way in ways}
    check_added_rules(recipe.rules.add, features, bins)
    unbinned, features = features, Preparation(bins=bins).begin(features)
    kept, declared = [*binned, *coded, *time], without_columns(recipe, bins)
    return Preparation(
        selection=_selection(features, unbinned, labels, classes, declared, kept, seed),
        bins=bins,
        noise=options.noise,
        category_noise=options.randomised_share,
        keys={name: _key(features[name], owners, stream(seed, "key", name)) for name in coded},
    )


def _selection(
    features: pd.DataFrame,
    unbinned: pd.DataFrame,
    labels: Codes,
    classes: Classes,
    recipe: Recipe,
    kept: list[str],
    seed: int,
) -> Selection | None:
    if (options := recipe.prepare.select) is None:
        return None
    # Imported here, so that only this step pays for loading scikit-learn.
    from duosynth.synthesizer.preparation.selection import select_features

    kept = kept + _found(options.keep, features, "prepare.select.keep") + _in_use(features, recipe)
    with holding_notices():  # they are given again, for the columns that are kept
        schema = learn_schema(features, labels, recipe, derive(seed, "schema"), unprepared=unbinned)
    # Each flag of a one-hot group, and each share of a whole, is judged by itself.
    alone = tuple(rule for rule in schema.rules if len(rule.targets()) == 1)
    schema = schema.model_copy(update={"rules": alone})
    # Protection and the audit need these to tell customers apart.
    kept += [c.name for c in schema.columns if c.kind == "key" or c.name in schema.owner]
    rng = stream(seed, "encode")
    return select_features(
        with_made_columns(schema, schema.encode(features, rng), rng, features),
        columns_behind(schema),
        labels == classes.rare,
        options,
        derive(seed, "select"),
        columns=list(features.columns),
        kept=kept,
    )


def _in_use(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    """Columns that other parts of the recipe speak of, which selection must not take away."""
    audit, columns = recipe.audit, list(features.columns)
    groups = filter(None, [*audit.groups, recipe.bias.group])
    names = [parse_condition(text, columns).column for text in groups]
    names += [*audit.prevalence_by, *audit.sensitive, audit.amount or "", audit.key or ""]
    for rule in (*recipe.rules.add, *recipe.rules.drop):
        names += parse_rule(rule, columns).names
    named = set(map(folded, names))
    return [column for column in columns if folded(column) in named]


def _time_column(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    return _found([recipe.time] if recipe.time else [], features, "--time")


def _found(names: Iterable[str], features: pd.DataFrame, role: str) -> list[str]:
    return [find_column(name, features.columns, role) for name in names]


def _key(
    cells: pd.Series, owners: Codes | None, rng: np.random.Generator
) -> tuple[str | None, ...]:
    """In random order, so that a code says nothing of its value's name or frequency."""
    texts = cells.astype("string")
    counts = texts.value_counts(dropna=False).sort_index()
    if counts[counts < CROWD].sum() > len(cells) / 2:
        raise SettingError(
            f"Most values of {cells.name!r} are held by fewer than {CROWD} rows, and would share "
            "one code. Take it out of prepare.label_encode, or bin it in [prepare.bins]."
        )
    people = people_by_value(texts, owners).sort_index()
    if counts[people < CROWD].sum() > len(cells) / 2:
        notify(
            f"Most values of {cells.name!r} are held by fewer than {CROWD} people, and share one "
            "code. Bin it in [prepare.bins] to keep more of it."
        )
    values = people.index[people >= CROWD].to_numpy(object, na_value=None)
    return tuple(rng.permutation(values))


def _undersampled(
    labels: Codes, classes: Classes, prevalence: float, rng: np.random.Generator
) -> Codes:
    """All of the rare class, and as many other rows as leave it this share."""
    counts = np.bincount(labels, minlength=len(classes.counts))
    rare = int(counts[classes.rare])
    others = np.where(np.arange(len(counts)) == classes.rare, 0, counts)
    allowed = np.maximum(apportion(round(rare / prevalence) - rare, others.tolist()), CROWD)
    allowed[classes.rare] = rare
    rows = [rng.permutation(np.flatnonzero(labels == i))[:n] for i, n in enumerate(allowed)]
    return np.sort(np.concatenate(rows))
