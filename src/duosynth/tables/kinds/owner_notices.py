"""Say when people are counted otherwise than the user would expect, or not at all."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from duosynth.core.errors import listed, notify
from duosynth.recipe.columns import ColumnOptions, section_of
from duosynth.recipe.model import Recipe
from duosynth.tables.io.names import folded
from duosynth.tables.kinds.base import Column
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.detect import Finding, find_kind, profiles_of
from duosynth.tables.kinds.owners import owner_codes
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.kinds.quantity import Quantity
from duosynth.tables.kinds.ranking import FEWEST_PEOPLE, Person, is_somebody
from duosynth.tables.kinds.traits import codes_of, fixed_by, is_detail
from duosynth.tables.matrix import Codes, Mask
from duosynth.tables.protection import CROWD, FEW_VALUES, FREQUENT, people_by_value

_MUCH_LOST = 0.02  # of the rows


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
    settled = {folded(recipe.audit.key or ""), *map(folded, owner)}
    for name, profile in profiles_of(features, recipe):
        if folded(name) in settled or is_detail(name) or not is_somebody(name, ()):
            continue
        if kinds[name] == "key":
            passed_over = bool(recipe.audit.key) and not _lies_within(features, name, owner)
            fix = "set [audit] key to it"
        else:
            passed_over = kinds[name] in ("number", "category") and _is_a_demoted_key(profile)
            fix = "take it out of the recipe: as a key, it is replaced by invented values"
        if passed_over and profile.cells.nunique() >= FEWEST_PEOPLE:
            notify(
                f"People are not counted by {name!r}, so a value that one of them has in {CROWD} "
                f"rows can be drawn. If {name!r} names people, {fix}."
            )
            return


def _is_a_demoted_key(profile: Profile) -> bool:
    """Only a column that the recipe speaks of is judged again. A declared number is no person."""
    swayed = profile.used_as_category or profile.options != ColumnOptions()
    if not swayed or profile.options.kind == "number":
        return False
    return find_kind(Profile(profile.cells, ColumnOptions())).kind == "key"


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


def notify_of_own_account(
    features: pd.DataFrame, columns: Mapping[str, Column], owner: Person, owners: Codes | None
) -> None:
    """A shop's own account is on all its refunds, which then pass for one person's secret."""
    if owners is None:
        return
    rows = owners == np.bincount(owners).argmax()
    least = max(FREQUENT, _MUCH_LOST * len(rows))
    if rows.sum() < least:
        return
    if lost := [n for n, c in columns.items() if _held_back(c, features[n], rows) >= least]:
        notify(
            f"One value of {owner[0]!r} has {rows.mean():.0%} of the rows, and counts as one "
            f"person, so what only it has in {listed(lost)} does not come back. If it is your own "
            "account, or one that many share, make it blank, as --missing does."
        )


def _held_back(column: Column, cells: pd.Series, rows: Mask) -> int:
    """Leaving aside what may be personal details: one of many categories, or one number."""
    if isinstance(column, CategoryColumn) and cells.nunique() <= FEW_VALUES:
        return int((column.codes(cells[rows].dropna()) < 0).sum())
    if isinstance(column, Quantity) and cells[rows].nunique() > FEW_VALUES:
        values = column.read(cells[rows])
        return int(((values < column.low) | (values > column.high)).sum())
    return 0
