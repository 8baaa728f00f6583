"""Decide each column's kind: the first that accepts it, unless the recipe says otherwise."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from duosynth.core.errors import SettingError, notify
from duosynth.recipe.columns import ColumnOptions, section_of
from duosynth.recipe.model import Recipe
from duosynth.tables.io.api import find_column
from duosynth.tables.io.names import folded
from duosynth.tables.kinds.category import CategoryColumn, judge_constant
from duosynth.tables.kinds.identifier import IdentifierColumn
from duosynth.tables.kinds.key import KeyColumn
from duosynth.tables.kinds.key_values import hides_people, may_name_people, resembles_a_key
from duosynth.tables.kinds.money import MoneyColumn
from duosynth.tables.kinds.number import NumberColumn
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.timestamp import TimestampColumn
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD, people_in
from duosynth.tables.rules.syntax import mentions

AnyColumn = Annotated[
    TimestampColumn | IdentifierColumn | KeyColumn | MoneyColumn | NumberColumn | CategoryColumn,
    Field(discriminator="kind"),
]

_KINDS: dict[str, type[AnyColumn]] = {
    "timestamp": TimestampColumn,
    "identifier": IdentifierColumn,
    "key": KeyColumn,
    "money": MoneyColumn,
    "number": NumberColumn,
    "category": CategoryColumn,
}
_DECLARED = "the recipe says so"


@dataclass(frozen=True)
class Finding:
    kind: str
    reason: str


def column_kinds(frame: pd.DataFrame, recipe: Recipe) -> dict[str, str]:
    """Each column's kind, without learning anything else about it."""
    return {name: find_kind(profile).kind for name, profile in profiles_of(frame, recipe)}


def profiles_of(frame: pd.DataFrame, recipe: Recipe) -> Iterator[tuple[str, Profile]]:
    declared, audit = declared_columns(recipe, frame.columns), recipe.audit
    in_rules = [name for rule in recipe.rules.add for name in mentions(rule)]
    asked = [*recipe.prepare.label_encode, *audit.sensitive, *audit.prevalence_by, *in_rules]
    used = set(map(folded, asked))
    for name, cells in frame.items():
        options = declared.get(name, ColumnOptions())
        yield name, Profile(cells, options, used_as_category=folded(name) in used, table=frame)


def declared_columns(recipe: Recipe, names: Iterable[str]) -> dict[str, ColumnOptions]:
    """The recipe's column sections under the table's own names. The target's is passed over."""
    names, declared = list(names), {}
    for name, options in recipe.columns.items():
        if name not in names and folded(name) == folded(recipe.target or ""):
            continue
        found = find_column(name, names, f"the recipe's {section_of(name)}")
        if found in declared:
            raise SettingError(f"The recipe has two sections for the column {found!r}. Keep one.")
        declared[found] = options
    return declared


def without_columns(recipe: Recipe, dropped: Iterable[str]) -> Recipe:
    """The recipe without what it declares of columns that are gone, or now hold bins."""
    gone = set(map(folded, dropped))
    columns = {name: how for name, how in recipe.columns.items() if folded(name) not in gone}
    return recipe.model_copy(update={"columns": columns})


def find_kind(profile: Profile) -> Finding:
    options = profile.options
    constant = judge_constant(profile)
    if (
        constant.accepted
        and options.categories is None
        and (options.kind is None or profile.known < CROWD)
    ):
        return Finding("constant" if profile.known >= CROWD else "empty", constant.reason)
    if options.kind is not None:
        return Finding(options.kind, _DECLARED)
    open_kinds = [kind for kind in _KINDS if kind in (options.possible_kinds() or _KINDS)]
    for kind in open_kinds:
        accepted, reason = _KINDS[kind].judge(profile)
        if accepted:
            return Finding(kind, reason)
    return Finding(open_kinds[-1], _DECLARED)


def notify_of_doubt(profile: Profile, finding: Finding) -> None:
    """Only the user can tell some keys from measurements, and a missed key comes back real."""
    drawn = finding.kind in ("number", "category") and finding.reason != _DECLARED
    meant = profile.used_as_category or profile.options.categories is not None
    if not drawn or meant:
        return
    if resembles_a_key(profile):
        doubt = "they are phone, account or customer numbers, or number plates"
    elif hides_people(profile):
        doubt = "some are people's names, as they seem to be"
    elif may_name_people(profile):
        doubt = "they are people's names or logins"
    else:
        return
    notify(
        f"{profile.name!r} is read as a {finding.kind}, so its common values come back as they "
        f'are. If {doubt}, set kind = "key" in the recipe\'s {section_of(profile.name)}.'
    )


def learn_column(
    profile: Profile, finding: Finding, labels: Codes, rng: np.random.Generator
) -> AnyColumn:
    cells, owners = profile.cells, profile.owners
    if owners is not None:
        profile, finding = _by_people(profile, finding)
    column = _KINDS.get(finding.kind, CategoryColumn).learn(profile, finding.reason, labels, rng)
    if isinstance(column, CategoryColumn):
        column = column.favouring(cells, labels, owners)
    return column.model_copy(update={"kind": finding.kind})


def _by_people(profile: Profile, finding: Finding) -> tuple[Profile, Finding]:
    """What is left to learn once one customer's rows count as one."""
    filled = profile.cells.notna().to_numpy()
    nobody = Finding("empty", f"fewer than {CROWD} people have a value")
    if people_in(filled, profile.owners) < CROWD and profile.nullable and filled.any():
        return profile.only(~filled), nobody
    if finding.kind in ("identifier", "key"):
        return profile, finding
    scaled = finding.kind in ("number", "money", "timestamp")
    if scaled and 0 < people_in(np.isfinite(profile.numbers), profile.owners) < CROWD:
        scaled, finding = False, Finding("category", f"fewer than {CROWD} people have a number")
    profile = profile.once_for_each(scaled=scaled)
    return profile, nobody if 0 < profile.known < CROWD else finding
