"""Checks that the three tables can be compared, and puts them into one coding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError, TableError
from duosynth.evaluation.cells import (
    ROLES,
    Coded,
    as_category,
    as_codes,
    as_identifiers,
    as_numbers,
    is_unguessable,
    lists_protected,
    time_features,
    unseen_excess,
)
from duosynth.evaluation.customers import find_customers
from duosynth.evaluation.features import Array, Feature, Provenance, Rows, Tables
from duosynth.evaluation.labels import Labels, read_labels
from duosynth.evaluation.traces import find_traces
from duosynth.recipe.model import Recipe
from duosynth.tables.conditions import parse_condition
from duosynth.tables.io.api import find_column
from duosynth.tables.io.names import folded
from duosynth.tables.kinds.detect import column_kinds, without_columns
from duosynth.tables.kinds.owners import keys_among, owner_columns, owners_by
from duosynth.tables.matrix import Codes
from duosynth.tables.time_order import in_time_order

_INVENTED = ("identifier", "key")
_AMOUNT_WORDS = ("amount", "amt")
_NOISY_CODES = 0.05


@dataclass(frozen=True)
class _Columns:
    features: list[Coded]
    identifiers: dict[str, list[Array]]

    def find(self, name: str, role: str) -> Coded:
        by_name = {coded[0].name: coded for coded in self.features}
        return by_name[find_column(name, by_name, f"{role} that is not an identifier")]


def encode_tables(
    synthetic: pd.DataFrame,
    train: pd.DataFrame,
    holdout: pd.DataFrame,
    recipe: Recipe,
    known: Provenance | None = None,
) -> Tables:
    """Real rows with no label are left out. Every synthetic row is kept, in its order."""
    frames = _checked(train, holdout, synthetic)
    labels = read_labels(frames, recipe)
    if recipe.prepare.select:
        kept = set(map(folded, frames[0]))
        recipe = without_columns(recipe, [n for n in recipe.columns if folded(n) not in kept])
    kinds = column_kinds(frames[0], recipe)
    kinds.pop(labels.target or "", None)
    absent = _absent(frames, kinds, recipe)
    known = known or Provenance(_likely_owners(frames[0], kinds, recipe))
    columns = _coded(frames, {k: v for k, v in kinds.items() if k not in absent}, recipe, known)
    time = _time_column(columns, recipe)
    customers = find_customers(*(known.unprepared or (frames[0], frames[1])), kinds, recipe)
    owners = [*customers.owners, None]
    times = _times(frames, columns, time)
    texts = (known.groups.get(text, text) for text in recipe.audit.groups)
    groups = [parse_condition(text).on(frames[0].columns) for text in texts]
    parts = [
        Rows(
            index=labels.rows[i],
            features=tuple(values[i] for _, values in columns.features),
            classes=labels.codes[i],
            identifiers=tuple(values[i] for values in columns.identifiers.values()),
            groups=tuple(group.mask(frame) for group in groups),
            times=times[i],
            owners=owners[i],
        )
        for i, frame in enumerate(frames)
    ]
    notes = [f"The synthetic table has no column {name!r}." for name in absent]
    if customers.key is None and (keys := keys_among(frames[0], kinds, recipe)):
        notes.append(
            f"The same {keys[0]!r} occurs in both real tables, so the checks are about single "
            "rows. To test whole customers, hold them out together."
        )
    return Tables(
        train=parts[0],
        holdout=parts[1],
        synthetic=parts[2],
        features=tuple(feature for feature, _ in columns.features),
        identifiers=tuple(columns.identifiers),
        unguessable=tuple(name for name in columns.identifiers if is_unguessable(frames[0][name])),
        traces=find_traces({name: [f[name] for f in frames] for name in columns.identifiers}),
        target=labels.target,
        labels=labels.names,
        rare=labels.rare,
        time=time,
        amount=_amount_column(columns, recipe),
        customer=customers.key,
        holders=np.arange(len(train)) if known.owners is None else known.owners,
        invented=known.invented,
        unparted=customers.unparted,
        unmatched=tuple(name for name in frames[2] if name not in frames[0]),
        unread=_unused_categories(frames[2], frames[0], kinds, recipe),
        notes=(*labels.notes, *notes),
        recipe=_respelled(recipe, columns, labels),
    )


def _checked(*frames: pd.DataFrame) -> list[pd.DataFrame]:
    named = [frame.rename(columns=str) for frame in frames]
    for role, frame in zip(ROLES, named, strict=True):
        if not frame.columns.is_unique:
            raise TableError(f"The {role} has two columns of the same name. Rename one.")
        if frame.empty:
            raise TableError(f"The {role} has no rows. Check the file.")
    return named


def _likely_owners(train: pd.DataFrame, kinds: dict[str, str], recipe: Recipe) -> Codes | None:
    keys = keys_among(train, kinds, recipe)
    return owners_by(train, owner_columns(train[list(kinds)], keys, recipe))


def _absent(frames: Sequence[pd.DataFrame], kinds: dict[str, str], recipe: Recipe) -> list[str]:
    """Columns that the synthetic table may lack: identifiers, and what selection left out."""
    absent = [name for name in kinds if name not in frames[2]]
    excused = {name for name in absent if kinds[name] in _INVENTED or recipe.prepare.select}
    for role, frame in zip(ROLES, frames, strict=True):
        if missing := [name for name in kinds if name not in frame and name not in excused]:
            raise TableError(
                f"The {role} lacks the training table's column {missing[0]!r}"
                f"{f' and {len(missing) - 1} more' if len(missing) > 1 else ''}. "
                "Give all three tables the same columns."
            )
    return absent


def _unused_categories(
    synthetic: pd.DataFrame, train: pd.DataFrame, kinds: dict[str, str], recipe: Recipe
) -> tuple[str, ...]:
    """A list of categories in the recipe is public."""
    public = {folded(name) for name, own in recipe.columns.items() if own.categories}
    return tuple(
        f"real values of {name!r} among its unused categories"
        for name, kind in kinds.items()
        if name in synthetic and folded(name) not in public
        if lists_protected(synthetic[name], train[name], kind in _INVENTED)
    )


def _coded(
    frames: Sequence[pd.DataFrame], kinds: dict[str, str], recipe: Recipe, known: Provenance
) -> _Columns:
    features, identifiers = [], {}
    declared = {folded(name) for name, own in recipe.columns.items() if own.possible_kinds()}
    for name, kind in kinds.items():
        cells = [frame[name] for frame in frames]
        if kind in _INVENTED:
            identifiers[name] = as_identifiers(cells)
        elif kind == "timestamp":
            features.append((Feature(name, "moment"), as_numbers(cells, moments=True)))
        elif kind in ("number", "money") or _as_measures(cells, folded(name) in declared, known):
            features.append((Feature(name, "number"), as_numbers(cells)))
        else:
            features.append(as_category(cells))
    derived = time_features([coded for coded in features if coded[0].kind == "moment"])
    features += [coded for coded in derived if coded[0].name not in kinds]
    return _Columns(features, identifiers)


def _as_measures(cells: Sequence[pd.Series], declared: bool, known: Provenance) -> bool:
    """Codes such as 0 and 1 are measured as numbers, so that noise on them hides no copy.

    A declared category stays one for as long as the synthetic table keeps to its values.
    """
    if not all(column.dtype.kind in "iuf" for column in cells):
        return False
    if not declared:
        return True
    return cells[0].name not in known.invented and unseen_excess(as_codes(cells)[0]) > _NOISY_CODES


def _time_column(columns: _Columns, recipe: Recipe) -> str | None:
    """The recipe's, or else the timestamp that runs latest, as a purchase follows a sign-up."""
    if recipe.time is not None:
        return columns.find(recipe.time, "the time")[0].name
    means = {f.name: pd.Series(v[0]).mean() for f, v in columns.features if f.kind == "moment"}
    return max(means, key=means.__getitem__, default=None)


def _times(frames: Sequence[pd.DataFrame], columns: _Columns, time: str | None) -> list[Array]:
    if time is None:
        return [np.empty(0)] * len(frames)
    feature, values = columns.find(time, "the time")
    if feature.ordered:
        return values
    periods = pd.Index(in_time_order(pd.Index(frames[0][time].dropna().unique())))
    places = [periods.get_indexer(frame[time].astype(str)) for frame in frames]
    return [np.where(place < 0, np.nan, place) for place in places]


def _amount_column(columns: _Columns, recipe: Recipe) -> str | None:
    if recipe.audit.amount is None:
        numbers = [f.name for f, _ in columns.features if f.kind == "number" and not f.derived]
        named = [name for name in numbers if any(w in name.casefold() for w in _AMOUNT_WORDS)]
        return named[0] if len(named) == 1 else None
    feature = columns.find(recipe.audit.amount, "audit.amount")[0]
    if feature.kind != "number":
        raise SettingError(f"audit.amount must name a column of numbers, not {feature.name!r}.")
    return feature.name


def _respelled(recipe: Recipe, columns: _Columns, labels: Labels) -> Recipe:
    names = [feature.name for feature, _ in columns.features if not feature.derived]
    names += [labels.target] if labels.target else []
    sensitive = [
        find_column(name, names, "audit.sensitive that is not an identifier")
        for name in recipe.audit.sensitive
    ]
    along = [
        columns.find(name, "audit.prevalence_by")[0].name for name in recipe.audit.prevalence_by
    ]
    return recipe.updated(audit={"sensitive": sensitive, "prevalence_by": along})
