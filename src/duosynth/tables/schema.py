"""A table's columns as one codec. Everything learned about columns goes through `learn_schema`."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from pydantic import field_validator, model_validator

from duosynth.core.progress import progress
from duosynth.core.records import Record
from duosynth.core.seeds import stream
from duosynth.recipe.columns import ColumnOptions
from duosynth.recipe.model import Recipe
from duosynth.tables.conditions import Condition
from duosynth.tables.invention.kindred import with_kindred_values
from duosynth.tables.kinds.base import ModelledColumn
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.detect import (
    AnyColumn,
    Finding,
    find_kind,
    learn_column,
    notify_of_doubt,
    profiles_of,
)
from duosynth.tables.kinds.identifier import InventedColumn, Placement
from duosynth.tables.kinds.key import KeyColumn
from duosynth.tables.kinds.likeness import grouped_by_likeness
from duosynth.tables.kinds.long_lists import kept_to_a_long_list
from duosynth.tables.kinds.lost_signal import notify_of_lost_signal
from duosynth.tables.kinds.owner_notices import (
    notify_of_few_people,
    notify_of_own_account,
    notify_of_owner,
    notify_of_uncounted,
)
from duosynth.tables.kinds.owners import keys_among, owner_columns, owners_by
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.ranking import Person
from duosynth.tables.kinds.unnamed import may_stand_for_people, notify_of_unnamed_people
from duosynth.tables.matrix import Codes, Field, Floats, Matrix
from duosynth.tables.protection import CROWD
from duosynth.tables.rules.bands import Bands
from duosynth.tables.rules.clock import Clock
from duosynth.tables.rules.curve import Curve
from duosynth.tables.rules.discovery import AnyRule, learn_rules
from duosynth.tables.rules.match import Match

__all__ = ["Placement", "Schema", "learn_schema"]

_PLACEHOLDER = Field(name="(nothing to model)", levels=1)


class Schema(Record):
    """Every column but the target."""

    columns: tuple[AnyColumn, ...]
    rules: tuple[AnyRule, ...] = ()
    """In the order in which they are applied."""
    owner: Person = ()

    @field_validator("owner", mode="before")
    @classmethod
    def _from_one_key(cls, owner: object) -> object:
        """Formats up to 7 held a name, or none."""
        return (owner,) if isinstance(owner, str) else owner or ()

    @model_validator(mode="after")
    def _decodes(self) -> Self:
        """A trial run, so that a stored schema is refused on loading and not while sampling."""
        made = [name for rule in self.rules if rule.replaces for name in rule.targets()]
        named = {name for rule in self.rules for name in rule.names()}
        modelled = {column.name for column in self.columns if isinstance(column, ModelledColumn)}
        if len(set(made)) < len(made) or not named <= modelled:
            raise ValueError("the rules do not agree with the columns")
        ends = [(0, field.levels - 1) if field.levels else (-1e18, 1e18) for field in self.fields()]
        frame = self.decode(np.array(ends, float).T, np.random.default_rng(0))
        self.complete(frame, np.zeros(2, np.int64), Placement(0, 0, (0,), (2,)))
        return self

    def column(self, name: str) -> AnyColumn:
        return self._by_name()[name]

    def fields(self) -> tuple[Field, ...]:
        return tuple(field for _, fields in self._parts() for field in fields) or (_PLACEHOLDER,)

    def sources(self) -> tuple[str, ...]:
        """The column behind each field."""
        return tuple(name for name, fields in self._parts() for _ in fields) or ("",)

    def places(self) -> dict[str, slice]:
        """Where each drawn column's fields lie."""
        places, start = {}, 0
        for name, fields in self._parts():
            places[name] = slice(start, start := start + len(fields))
        return places

    def makers(self) -> dict[str, AnyRule]:
        """By column, the rule that makes it."""
        return {name: rule for rule in self.rules if rule.replaces for name in rule.targets()}

    def encode(
        self, frame: pd.DataFrame, rng: np.random.Generator, labels: Codes | None = None
    ) -> Matrix:
        """With `labels`, a rare category or a forbidden blank takes after the row's own class."""
        fields, columns, makers = self.fields(), self._by_name(), self.makers()
        values, owners = np.zeros((len(frame), len(fields))), self.owners_in(frame)
        for name, place in self.places().items():
            if name not in makers:
                column, cells = columns[name], frame[name]
                if labels is not None and isinstance(column, CategoryColumn):
                    cells = column.without_rare(cells, labels, rng)
                values[:, place] = column.encode(cells, rng)
            elif name == makers[name].target:
                values[:, place] = makers[name].encode(frame, columns, rng)
            if isinstance(scale := columns[name], Quantity) and not scale.nullable:
                own = Matrix(fields[place], values[:, place], owners)
                scale.fill_blanks(own, frame[name], labels, rng)
        return Matrix(fields, values, owners)

    def owners_in(self, frame: pd.DataFrame) -> Codes | None:
        return owners_by(frame, self.owner)

    def decode(
        self, values: Floats, rng: np.random.Generator, conditions: Iterable[Condition] = ()
    ) -> pd.DataFrame:
        """The modelled columns, with every rule holding. Rows may still be dropped after this."""
        columns, places, made = self._by_name(), self.places(), self.makers()
        cells = {
            name: columns[name].decode(values[:, place], rng)
            for name, place in places.items()
            if name not in made
        }
        settlers = {condition.column: condition.settled for condition in conditions}
        for name in settlers.keys() & cells.keys():
            cells[name] = settlers[name](cells[name])
        for rule in self.rules:
            rule.apply(cells, columns, values[:, places[rule.target]], rng)
            if rule.bends and rule.target in settlers:
                cells[rule.target] = settlers[rule.target](cells[rule.target])
        return pd.DataFrame({name: cells[name] for name in places}, pd.RangeIndex(len(values)))

    def invented(self) -> tuple[str, ...]:
        """Columns whose values `complete` makes up."""
        return tuple(column.name for column in self.columns if isinstance(column, InventedColumn))

    def complete(self, frame: pd.DataFrame, labels: Codes, place: Placement) -> pd.DataFrame:
        """Add the invented columns to rows that are final."""
        invented = {
            column.name: column.invent(frame, labels, place).set_axis(frame.index)
            for column in self.columns
            if isinstance(column, InventedColumn)
        }
        drawn = frame.drop(columns=list(invented), errors="ignore")
        return pd.concat([drawn, pd.DataFrame(invented)], axis=1) if invented else frame

    def join(self, batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
        """Batches as one frame. Categoricals stay so, though batches invent different values."""
        frames = list(batches)
        joined = pd.concat(frames, ignore_index=True)
        for name, dtype in frames[0].dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype) and joined[name].dtype != dtype:
                # A key that outgrows its type does so only in the later batches.
                widest = frames[-1][name].cat.categories.dtype
                parts = [frame[name].cat for frame in frames]
                parts = [part.rename_categories(part.categories.astype(widest)) for part in parts]
                whole = pd.api.types.union_categoricals(parts, ignore_order=True)
                joined[name] = whole.as_ordered() if dtype.ordered else whole
        return joined

    def avoiding(self, real: pd.DataFrame, *, sampled: bool = False) -> Self:
        """This schema, inventing no value that `real` holds, even in rows it never learned from.

        `sampled` says that `real` is only a sample, so that the gaps among its keys are not free.
        """
        columns, profiles = self._by_name(), self._to_avoid(real)
        for name, profile in profiles.items():
            # The choice of free numbers is repeatable, yet unknown without the table.
            secret = int(pd.util.hash_pandas_object(profile.cells, index=False).sum())
            columns[name] = column = columns[name].avoiding(profile, stream(secret))
            if sampled and isinstance(column, InventedColumn):
                columns[name] = column.beyond_the_range()
        return self.model_copy(update={"columns": tuple(columns.values())})

    def grown_to(self, totals: tuple[int, ...]) -> Self:
        """With the keys of a table of these class sizes, of which it learned from a sample."""
        columns = (c.grown_to(totals) if isinstance(c, KeyColumn) else c for c in self.columns)
        return self.model_copy(update={"columns": tuple(columns)})

    def comparable(self, name: str, cells: pd.Series) -> pd.Series:
        """A column's cells in a dtype that orders them, where they are numbers held as text."""
        column = self._by_name().get(name)
        return column.comparable(cells) if isinstance(column, Quantity) else cells

    def possible(self, name: str) -> pd.Series | None:
        """Every category, or the two bounds, and any missing cell; None if values are invented."""
        column = self._by_name().get(name)
        return column.possible() if isinstance(column, ModelledColumn) else None

    def notes(self) -> list[str]:
        """What the recipient of a sample should know about its columns. No note holds a value."""
        keys = [column.name for column in self.columns if column.kind == "key"]
        categories = [c for c in self.columns if isinstance(c, CategoryColumn) and c.replaced]
        holders = "people" if self.owner else "rows"
        rare = f"Categories that fewer than {CROWD} real {holders} have were replaced by"
        notes = {
            "These columns are invented, and cannot be joined to real data": self.invented(),
            "These keys repeat, but are dealt out at random, so a customer's behaviour over time "
            "is not modelled": keys,
            f"{rare} common ones in": [c.name for c in categories if c.stand_in is None],
            f"{rare} invented ones in": [c.name for c in categories if c.stand_in is not None],
            "These rules hold in every row": [str(r) for r in self.rules if r.always],
        }
        return [f"{note}: {'; '.join(names)}." for note, names in notes.items() if names]

    def _to_avoid(self, real: pd.DataFrame) -> dict[str, Profile]:
        """For each column that invents values, the real ones that these must not equal."""
        profiles, owners = {}, self.owners_in(real)
        for name in (c.name for c in self.columns if c.name in real and c.invents):
            shown_in = [name, *filter(real.__contains__, self._matched_with(name))]
            cells = pd.concat([real[each] for each in shown_in]).rename(name)
            holders = None if owners is None else np.tile(owners, len(shown_in))
            profiles[name] = Profile(cells, ColumnOptions(), holders)
        return profiles | _with_kin({n: profiles[n] for n in self.invented() if n in profiles})

    def _matched_with(self, name: str) -> list[str]:
        """The columns that repeat this one's values, invented ones included, or that it repeats."""
        matches = (rule for rule in self.rules if isinstance(rule, Match) and rule.copies)
        pairs = (rule.names() for rule in matches if name in rule.names())
        return [other for pair in pairs for other in pair - {name}]

    def _by_name(self) -> dict[str, AnyColumn]:
        return {column.name: column for column in self.columns}

    def _parts(self) -> list[tuple[str, tuple[Field, ...]]]:
        """Each drawn column's fields: its own, or those of the rule that makes it."""
        columns = self._by_name()
        made = {
            name: rule.fields(columns) if name == rule.target else ()
            for name, rule in self.makers().items()
        }
        return [
            (name, made[name] if name in made else column.fields())
            for name, column in columns.items()
            if isinstance(column, ModelledColumn) or column.draws_blanks
        ]


def _with_kin(identifiers: dict[str, Profile]) -> dict[str, Profile]:
    """Those that have kin, with the kin's values among the texts that a form is learned from."""
    found = with_kindred_values({name: profile.texts for name, profile in identifiers.items()})
    for name, texts in found.items():
        identifiers[name].texts = texts
    return {name: identifiers[name] for name in found}


def _judged(profile: Profile, labels: Codes) -> Finding:
    profile.labels = labels
    finding = find_kind(profile)
    notify_of_doubt(profile, finding)
    if finding.kind == "key":
        notify_of_lost_signal(profile, labels)
    return finding


def learn_schema(
    features: pd.DataFrame,
    labels: Codes,
    recipe: Recipe,
    seed: int,
    *,
    sharp: bool = False,
    unprepared: pd.DataFrame | None = None,
) -> Schema:
    """For a `sharp` engine, alike categories share levels, and more flags are looked up.

    People are told apart in the `unprepared` features: bins and selection may hide who is who.
    """
    details = features if unprepared is None else unprepared
    profiles = dict(profiles_of(features, recipe))
    findings, columns, suspects, identifiers, listed = {}, {}, [], {}, {}
    with progress("Studying the columns", 2 * len(profiles)) as advance:
        for name, profile in profiles.items():
            findings[name] = _judged(profile, labels)
            if may_stand_for_people(profile, findings[name]):
                suspects.append(name)
            profile.forget()
            advance(1)
        kinds = {name: finding.kind for name, finding in findings.items()}
        owner = owner_columns(details, keys_among(features, kinds, recipe), recipe)
        owners = owners_by(details, owner)
        for name, finding in findings.items():
            rng = stream(seed, "column", name)
            profile = profiles.pop(name).owned_by(owners)
            columns[name] = learn_column(profile, finding, labels, rng)
            if isinstance(columns[name], InventedColumn):
                identifiers[name] = profile
            elif sharp and (narrowed := kept_to_a_long_list(columns[name], profile)):
                listed[name] = narrowed
            advance(1)
    for name, profile in _with_kin(identifiers).items():
        columns[name] = columns[name].avoiding(profile, stream(seed, "kin", name))
    notify_of_owner(owner, findings, recipe)
    notify_of_uncounted(features, owner, kinds, recipe)
    notify_of_own_account(features, columns, owner, owners)
    ruled, rules = learn_rules(
        features, labels, owners, columns, recipe, stream(seed, "rules"), sharp=sharp
    )
    if not owner and recipe.audit.key is None:
        notify_of_few_people(features, findings)
        if suspects:
            derived = [rule.target for rule in rules if isinstance(rule, Bands | Clock | Curve)]
            notify_of_unnamed_people(features.drop(columns=derived), suspects)
    if sharp:
        # Only now, since rules cannot compute a column that keeps to a list.
        tied = {name for rule in rules for name in rule.names()}
        ruled = {n: c if n in tied else listed.get(n, c) for n, c in ruled.items()}
        made = {name for rule in rules if rule.replaces for name in rule.targets()}
        ruled = grouped_by_likeness(features, labels, owners, ruled, made, seed)
    schema = Schema.model_validate(
        {"columns": tuple(ruled.values()), "rules": rules, "owner": owner}
    )
    copied = any(
        ruled[n].invents for rule in rules if isinstance(rule, Match) for n in rule.names()
    )
    return schema.avoiding(features) if copied else schema
