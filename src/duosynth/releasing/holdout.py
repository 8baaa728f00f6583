"""Set aside real rows that the model never sees. Every figure in the audit is read against them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError, TableError, listed, notify
from duosynth.core.seeds import stream
from duosynth.recipe.model import Recipe
from duosynth.tables.classes import Classes, labelled_rows
from duosynth.tables.io.api import TableSource, load_table
from duosynth.tables.io.layout import Table
from duosynth.tables.io.names import folded
from duosynth.tables.kinds.detect import column_kinds, without_columns
from duosynth.tables.kinds.owners import customer_keys, owner_codes
from duosynth.tables.kinds.ranking import FEWEST_PEOPLE, Person
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import CROWD

_SLACK = 1 / 3
"""How far a class's held-out rows may stray from their share before a key is passed over."""


@dataclass(frozen=True)
class Parts:
    whole: Table
    train: Table
    holdout: pd.DataFrame
    person: Person | None
    """The columns by which rows were kept together, if any. None if the user made the split."""

    def keyed(self, recipe: Recipe) -> Recipe:
        """The recipe for the fit. A private one may owe nothing to the rows."""
        return recipe

    def audited(self, recipe: Recipe) -> Recipe:
        """The recipe for the audit, which sees for itself whether people were parted."""
        return recipe


@dataclass(frozen=True)
class Split(Parts):
    """`train` carries the whole table's class totals, so a model of it samples those by default."""

    classes: Classes
    makeshift: bool = False
    """Whether the likeliest key had to be passed over, which the audit must then see for itself."""

    def keyed(self, recipe: Recipe) -> Recipe:
        """With this split's key declared, if the training rows alone do not show it to be one."""
        for key in (self.person or ())[:1]:
            if folded(key) in map(folded, recipe.prepare.label_encode):
                continue  # its codes are hidden anyway
            alone = without_columns(recipe, [n for n in recipe.columns if folded(n) != folded(key)])
            whole, part = (
                column_kinds(t.frame[[key]], alone)[key] for t in (self.whole, self.train)
            )
            if whole == "key" and part not in ("key", "identifier"):
                return recipe.updated(columns={next(iter(alone.columns), key): {"kind": "key"}})
        return recipe

    def audited(self, recipe: Recipe) -> Recipe:
        """With this split's key. The audit finds a person of several columns again itself."""
        if self.person is not None and len(self.person) < 2 and not self.makeshift:
            recipe = recipe.updated(audit={"key": next(iter(self.person), False)})
        # Between classes of nearly one size, the training part alone might call another one rare.
        return recipe.updated(positive=self.classes.labels[self.classes.rare])


def split_table(table: Table, recipe: Recipe, seed: int) -> Split:
    """A random split within each class, of whole customers where a key repeats."""
    frame, classes = labelled_rows(table, recipe)
    keys = [] if recipe.audit.key is False else customer_keys(classes.features(frame), recipe)
    held, person = _held_rows(frame, classes.encode(frame), keys, recipe, seed)
    if not held.any():
        raise TableError(
            f"No row is left for the audit once each class keeps {CROWD} for training. "
            "Use a larger table."
        )
    totals = pd.Series(classes.counts, index=list(classes.labels) or None)
    return Split(
        whole=replace(table, frame=frame),
        train=Table(_rows(frame, ~held), table.layout, totals),
        holdout=_rows(frame, held),
        classes=classes,
        person=person,
        makeshift=bool(keys) and person != keys[0],
    )


def split_as_given(table: Table, holdout: TableSource, recipe: Recipe) -> Split:
    """The user's own holdout, such as a later period. All of `table` is for training."""
    frame, classes = labelled_rows(table, recipe)
    held = load_table(holdout, recipe, capped=True, like=table).frame
    if missing := [name for name in frame if name not in held]:
        raise TableError(f"The holdout has no column {missing[0]!r}. Give it the table's columns.")
    labels = classes.encode(held)
    if classes.rare not in labels or set(labels) <= {classes.rare, -1}:
        raise TableError(
            f"The holdout needs rows whose {classes.target!r} is {classes.labels[classes.rare]!r}, "
            "and rows of another of the table's classes."
        )
    if unknown := np.count_nonzero(labels < 0):
        notify(f"Left out {unknown:,} holdout rows that are in none of the table's classes.")
    train, held = replace(table, frame=frame), _rows(held[list(frame)], labels >= 0)
    return Split(whole=train, train=train, holdout=held, classes=classes, person=None)


def split_by_coin(table: Table, share: float, key: pd.Series | None = None) -> Parts:
    """The split under differential privacy, where no row's place may depend on another's.

    Rows with one value of `key` share a coin. The coins ignore the seed: with a known sequence,
    adding one row would move all later ones.
    """
    groups = np.arange(len(table.frame)) if key is None else owner_codes(key.to_frame())
    held = (np.random.default_rng().random(groups.max(initial=0) + 1) < share)[groups]
    if key is not None and (held.all() or not held.any()):
        raise _too_few_values(str(key.name))
    train = replace(table, frame=_rows(table.frame, ~held))
    return Parts(table, train, _rows(table.frame, held), () if key is None else (str(key.name),))


def _too_few_values(key: str) -> SettingError:
    return SettingError(
        f"Too few values of {key!r} to hold some out and keep every class on both sides. "
        "Name another column in [audit] key, or set key = false."
    )


def _held_rows(
    frame: pd.DataFrame, labels: Codes, keys: list[Person], recipe: Recipe, seed: int
) -> tuple[Mask, Person]:
    named = recipe.audit.key
    by_row = _held_groups(np.arange(len(frame)), labels, recipe.holdout_share, seed)
    sizes, ideal = np.bincount(labels), np.bincount(labels, by_row)
    for key in keys:
        held = _held_groups(owner_codes(frame[list(key)]), labels, recipe.holdout_share, seed)
        taken = np.bincount(labels, held)
        on_both_sides = (sizes - taken >= CROWD) & (taken >= np.minimum(ideal, 1))
        if on_both_sides.all() and (named or (np.abs(taken - ideal) <= _SLACK * ideal).all()):
            _notify_of_rival(frame, key, keys)
            return held, key
    if named:
        raise _too_few_values(named)
    if keys:
        notify(f"Held out single rows: a class has too few values of {listed(keys[0])} to split.")
    return by_row, ()


def _notify_of_rival(frame: pd.DataFrame, chosen: Person, people: list[Person]) -> None:
    """A split by a few clerks leaves each customer on both sides, where a leak cannot show."""
    if (count := frame[chosen[0]].nunique()) >= FEWEST_PEOPLE:
        return
    firsts = (person[0] for person in people if person[0] not in chosen)
    if rival := next((name for name in firsts if frame[name].nunique() >= FEWEST_PEOPLE), None):
        notify(
            f"Held out by {chosen[0]!r}, which has only {count} values. If {rival!r} names the "
            "people, the audit can miss a leak: set [audit] key to the right column."
        )


def _held_groups(groups: Codes, labels: Codes, share: float, seed: int) -> Mask:
    """Hold out whole groups, those of the smallest class first so that it gets its share."""
    rng = stream(seed, "holdout")
    held = np.zeros(groups.max() + 1, bool)
    settled = held.copy()
    for label in np.argsort(np.bincount(labels), kind="stable"):
        rows = np.bincount(groups[labels == label], minlength=len(held))
        queue = rng.permutation(np.flatnonzero((rows > 0) & ~settled))
        reached = rows[held].sum() + np.concatenate([[0], np.cumsum(rows[queue])])
        # However small a class is, the model must still see a crowd of it.
        allowed = max(np.count_nonzero(reached <= rows.sum() - CROWD), 1)
        wanted = max(share * rows.sum(), 1)
        held[queue[: np.argmin(np.abs(reached[:allowed] - wanted))]] = True
        settled[queue] = True
    return held[groups]


def _rows(frame: pd.DataFrame, chosen: Mask) -> pd.DataFrame:
    return frame[chosen].reset_index(drop=True)
