"""Which columns stand for a person, and so which rows belong to one."""

import numpy as np
import pandas as pd

from duosynth.core.errors import listed, notify
from duosynth.recipe.columns import ColumnOptions, section_of
from duosynth.recipe.model import Recipe
from duosynth.tables.io.names import find_column, folded
from duosynth.tables.kinds.detect import Finding, column_kinds, find_kind
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.ranking import (
    FEWEST_PEOPLE,
    Person,
    chosen_person,
    is_somebody,
    ranked_people,
)
from duosynth.tables.kinds.traits import codes_of, find_traits, fixed_by, is_detail
from duosynth.tables.matrix import Codes
from duosynth.tables.protection import CROWD, people_by_value

_RECURRING = 0.05  # of the values: a few duplicated rows or a common "none" make no key


def keys_among(features: pd.DataFrame, kinds: dict[str, str], recipe: Recipe) -> list[str]:
    """A key that is declared an identifier gets no repeats, but still tells people apart."""
    declared = _declared_as("identifier", recipe)
    return [
        name
        for name, kind in kinds.items()
        if kind == "key"
        or (folded(name) in declared and (features[name].value_counts() > 1).mean() > _RECURRING)
    ]


def _declared_as(kind: str, recipe: Recipe) -> set[str]:
    return {folded(name) for name, said in recipe.columns.items() if said.kind == kind}


def customer_keys(features: pd.DataFrame, recipe: Recipe) -> list[Person]:
    """The ways to tell people apart, likeliest first, or the one that the recipe names."""
    keys = _keys(features, recipe)
    if isinstance(named := recipe.audit.key, str):
        return [chosen_person(features, find_column(named, features, "audit.key"), keys, recipe)]
    return ranked_people(features, keys, find_traits(features), recipe)


def owner_columns(features: pd.DataFrame, keys: list[str], recipe: Recipe) -> Person:
    """Those by which protection counts people rather than rows, if there are any."""
    wanted = recipe.audit.key
    named = [key for key in keys if wanted and folded(key) == folded(wanted)]
    if named and features[key := find_column(str(wanted), named, "audit.key")].nunique() >= CROWD:
        return chosen_person(features, key, keys, recipe)
    many = [key for key in keys if features[key].nunique() >= FEWEST_PEOPLE]
    traits = () if wanted is False else find_traits(features)
    person = next(iter(ranked_people(features, many, traits, recipe)), traits)
    return person if person is traits else chosen_person(features, person[0], keys, recipe)


def notify_of_owner(owner: Person, findings: dict[str, Finding], recipe: Recipe) -> None:
    """Say so if people are counted by something other than the user would expect."""
    if len(owner) > 1 and findings[owner[0]].kind != "key":
        notify(
            f"Rows that agree in {listed(owner)} are taken to be one person's, so values that few "
            "such people share are replaced. If they are no people, set [audit] key to the "
            "customer key, or to false."
        )
    wanted = recipe.audit.key
    for name, finding in findings.items():
        if wanted and folded(name) == folded(wanted) and finding.kind in ("number", "category"):
            notify(
                f"[audit] key names {name!r}, which is read as a {finding.kind}: its real values "
                "can be drawn, and people are not counted by it. If it names people, set "
                f'kind = "key" in the recipe\'s {section_of(name)}.'
            )


def notify_of_uncounted(
    features: pd.DataFrame, owner: Person, kinds: dict[str, str], recipe: Recipe
) -> None:
    """Say so if the recipe has put another key, or none, in the place of an evident person."""
    if recipe.audit.key is False or (owner and is_somebody(owner[0], owner)):
        return
    settled = {folded(recipe.audit.key or ""), *map(folded, owner), *_declared_as("number", recipe)}
    for name, kind in kinds.items():
        if folded(name) in settled or is_detail(name) or not is_somebody(name, ()):
            continue
        cells = features[name]
        if kind == "key":
            passed_over = bool(recipe.audit.key) and not _lies_within(features, name, owner)
            fix = "set [audit] key to it"
        else:
            drawn = kind in ("number", "category")
            passed_over = drawn and find_kind(Profile(cells, ColumnOptions())).kind == "key"
            fix = "take it out of the recipe: as a key, it is replaced by invented values"
        if passed_over and cells.nunique() >= FEWEST_PEOPLE:
            notify(
                f"People are not counted by {name!r}, so a value that one of them has in {CROWD} "
                f"rows can be drawn. If {name!r} names people, {fix}."
            )
            return


def _lies_within(features: pd.DataFrame, key: str, owner: Person) -> bool:
    """As a customer does in a household, whose protection then covers them."""
    codes = codes_of(features[[key, *owner[:1]]])
    return bool(fixed_by(codes.pop(key), codes))


def notify_of_few_people(features: pd.DataFrame, findings: dict[str, Finding]) -> None:
    """For a table with no person, where counting by a small key would hold more categories back."""
    keys, categories = (
        [name for name, finding in findings.items() if finding.kind == kind]
        for kind in ("key", "category")
    )
    for key in (key for key in keys if is_somebody(key, ()) and features[key].nunique() >= CROWD):
        people = owner_codes(features[[key]])
        if exposed := [name for name in categories if _held_by_few(features[name], people)]:
            notify(
                f"{key!r} has under {FEWEST_PEOPLE} values, so rows are counted and not people: a "
                f"value of {listed(exposed)} that one person has in {CROWD} rows can be drawn. If "
                f"{key!r} names people, set [audit] key to it. If not, set key = false."
            )
            return


def _held_by_few(cells: pd.Series, people: Codes) -> bool:
    rows = cells.value_counts()
    return bool((people_by_value(cells, people).reindex(rows.index[rows >= CROWD]) < CROWD).any())


def find_owners(features: pd.DataFrame, recipe: Recipe) -> Codes | None:
    """Each row's person, for steps that come before the schema."""
    return owners_by(features, owner_columns(features, _keys(features, recipe), recipe))


def owners_by(frame: pd.DataFrame, person: Person) -> Codes | None:
    return owner_codes(frame[list(person)]) if person and set(person) <= set(frame) else None


def owner_codes(cells: pd.DataFrame) -> Codes:
    """A code for each row's owner, by the first column.

    Where that is missing, the most varied of the others that has been seen with it decides. Failing
    that, the others tell people apart in turn, and a row with none is a person of its own.
    """
    first, *others = codes_of(cells).values()
    codes = first.astype(np.int64)
    for line in sorted(others, key=lambda line: -line.max(initial=-1)):
        codes = _filled_by(codes, line)
    for line in others:
        codes = _filled_by(codes, line)
        unmet = (codes < 0) & (line >= 0)
        codes[unmet] = codes.max() + 1 + np.unique(line[unmet], return_inverse=True)[1]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _filled_by(codes: Codes, line: Codes) -> Codes:
    """A row without a code takes that of another with the same value in `line`."""
    owner_of = np.full(line.max(initial=-1) + 2, -1)  # the last is for a missing value
    known = (codes >= 0) & (line >= 0)
    owner_of[line[known]] = codes[known]
    return np.where(codes < 0, owner_of[line], codes)


def _keys(features: pd.DataFrame, recipe: Recipe) -> list[str]:
    return keys_among(features, column_kinds(features, recipe), recipe)
