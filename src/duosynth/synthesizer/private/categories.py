"""Categories and identifiers: declared, or found above a noisy threshold."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from duosynth.core.errors import SettingError, notify
from duosynth.engines.dp.noise import sigma_for
from duosynth.engines.dp.vault import Vault
from duosynth.recipe.columns import ColumnOptions, section_of
from duosynth.synthesizer.private.allowance import SMALL_QUERY, Allowance
from duosynth.synthesizer.private.findings import REASON, Finding, Reading, empty, unsupported
from duosynth.synthesizer.private.headings import Heading
from duosynth.synthesizer.private.personal import personal_content
from duosynth.synthesizer.private.views import Labels, Missing, Steps
from duosynth.tables.invention.forms import learn_form
from duosynth.tables.kinds.category import MAX_CATEGORIES, CategoryColumn
from duosynth.tables.kinds.cells import stored
from duosynth.tables.kinds.identifier import IdentifierColumn, public_form
from duosynth.tables.kinds.key_values import is_coded
from duosynth.tables.kinds.naming import LAST
from duosynth.tables.kinds.profile import Profile
from duosynth.tables.matrix import MAX_LEVELS
from duosynth.tables.protection import CROWD

_MANY_VALUES = 100
_SPECIMENS = {
    "name": "Ann Example",
    "email": "ann@example.com",
    "ip": "192.0.2.1",
    "address": "1 Example Street",
    "text": "A few words of plain text.",
}
"""Values that belong to nobody, and lend their shape to a column whose content is declared."""


def find_categories(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    if (declared := declared_categories(heading)) is not None:
        gaps = has_missing(vault, heading, allowance)
        return _finding(listing(heading, [*declared, *[None] * gaps]), None)
    found = frequent_labels(vault, "categories", heading, allowance)
    return among_labels(vault, heading, allowance, found)


def among_labels(
    vault: Vault, heading: Heading, allowance: Allowance, found: dict[Any, float]
) -> Finding:
    """What a column is, given the labels that passed the threshold."""
    if heading.options.missing is not None:
        gap_rows = found.pop(None, 1.0)
        found |= {None: gap_rows} if heading.options.missing else {}
    # Doubt counts in the column's favour, so that noise alone does not get it named.
    rows = allowance.rows
    lost = rows - sum(found.values())
    share_lost = (lost - 2 * sigma_for(allowance.rho) * np.sqrt(len(found) + 1)) / rows
    named = sum(count for label, count in found.items() if label is not None)
    shown, unseen = _shown(heading, found), share_lost * rows > named / 4
    if heading.options.kind is None and (content := personal_content(heading, shown, unseen)):
        return invented(replace(heading, options=ColumnOptions(content=content)), "category")
    varied = lost > 9 * named or _may_be_a_key(heading, shown)
    if heading.options.kind is None and varied and has_many(vault, heading, allowance):
        outcome = "its values are too varied to be categories, so identifiers are invented for it"
        advice = unsupported(heading, outcome, 'categories, or kind = "identifier",')
        return replace(identifier(heading), unsupported=advice)
    if not named:
        outcome = "no value is common enough to stand out from the noise, so it is left empty"
        hidden = not found or share_lost > 0
        return empty(heading, unsupported(heading, outcome, "categories") if hidden else None)
    finding = _finding(listing(heading, list(found), list(found.values())), found)
    if share_lost < 0.05:
        return finding
    outcome = f"about {lost / rows:.0%} of its rows hold rarer categories, and get common ones"
    doubtful = shown.texts.str.contains(r"\d{7}").any()
    keys = 'kind = "identifier" if they are somebody\'s numbers, or else categories,'
    advice = unsupported(heading, outcome, keys if doubtful else "categories")
    return replace(finding, unsupported=advice)


def invented(heading: Heading, otherwise: str) -> Finding:
    notify(
        f"{heading.name!r} seems to hold personal data, so its values are invented. If it "
        f'does not, set kind = "{otherwise}" in the recipe\'s {section_of(heading.name)}.'
    )
    return identifier(heading)


def _may_be_a_key(heading: Heading, labels: Profile) -> bool:
    """A `terminal` of codes may be one, but not a `merchant` of names."""
    return heading.named_as_key or bool(
        labels.known and labels.named("entity", LAST) and is_coded(labels)
    )


def _shown(heading: Heading, found: dict[Any, float]) -> Profile:
    """The text and the whole numbers that the noise has let through."""
    texts = [v for v in found if isinstance(v, str)]
    if heading.storage.holds == "numbers" and not heading.needed:
        texts = [str(int(v)) for v in found if v is not None and v % 1 == 0]
    labels = pd.Series(texts, dtype="str", name=heading.name)
    return Profile(labels.repeat(CROWD), ColumnOptions())


def frequent_labels(
    vault: Vault, purpose: str, heading: Heading, allowance: Allowance
) -> dict[Any, float]:
    """The values that stand out from the noise, in order, with their counts. None is missing."""
    found = vault.frequent(purpose, Labels(heading.name), allowance.rho, allowance.delta, CROWD)
    commonest = list(found.items())[: MAX_LEVELS - 1]
    counts = {None if pd.isna(value) else value: count for value, count in commonest}
    place = {value: index for index, value in enumerate(heading.order)}
    return {v: counts[v] for v in sorted(counts, key=lambda v: (place.get(v, -1), str(v)))}


def declared_categories(heading: Heading) -> list[Any] | None:
    """In the column's own type. True and false need no declaring."""
    declared, storage = heading.options.categories, heading.storage
    if declared is None:
        return [False, True] if heading.is_flag else None
    as_text = storage.holds == "labels" and not storage.dtype.startswith(("bool", "object"))
    problem = f"has more than {MAX_CATEGORIES:,} categories"
    if len(declared) <= MAX_CATEGORIES:
        try:
            plain = pd.Series([str(v) if as_text else v for v in declared], dtype=object)
            return list(dict.fromkeys(storage.restore(plain).tolist()))
        except (ValueError, TypeError):
            problem = "has categories that are not of the column's type"
    raise SettingError(f"In the recipe, {heading.name!r} {problem}. Correct the list.")


def listing(
    heading: Heading, values: list[Any], counts: list[float] | None = None
) -> CategoryColumn:
    whole = all(v is None or (isinstance(v, float) and v.is_integer()) for v in values)
    storage = heading.whole(whole).storage
    if whole and storage.integral:
        values = [None if value is None else int(value) for value in values]
    return CategoryColumn(
        name=heading.name,
        storage=storage,
        reason=REASON,
        categories=tuple(map(stored, values)),
        weights=tuple(map(round, counts or ())),
    )


def identifier(heading: Heading) -> Finding:
    storage = heading.whole(True).storage
    if storage.holds not in ("numbers", "labels") or heading.is_flag:
        raise SettingError(
            f"The recipe makes {heading.name!r} an identifier, but it holds neither text nor "
            "numbers. Change its kind."
        )
    form, content = public_form(storage), heading.options.content
    if content in _SPECIMENS and storage.holds == "labels":
        form = learn_form(pd.Series([_SPECIMENS[content]]), content, np.random.default_rng(0))
    if heading.options.kind == "key":
        notify(
            f"How often the keys in {heading.name!r} repeat is not learned: each row gets its own."
        )
    return Finding(IdentifierColumn(name=heading.name, storage=storage, reason=REASON, form=form))


def has_many(vault: Vault, heading: Heading, allowance: Allowance) -> bool:
    """Whether the column has as many different values as a key has."""
    distinct = vault.distinct("identifiers", Labels(heading.name), allowance.rho * SMALL_QUERY)
    return bool(distinct.counts[0] > _MANY_VALUES + 3 * distinct.sigma)


def has_missing(vault: Vault, heading: Heading, allowance: Allowance) -> bool:
    if heading.options.missing is not None:
        return heading.options.missing
    gaps = vault.histogram("missing values", Missing(heading.name), allowance.rho * SMALL_QUERY)
    return bool(gaps.counts[0] > CROWD + 3.5 * gaps.sigma)


def _finding(record: CategoryColumn, found: dict[Any, float] | None) -> Finding:
    counts = None if found is None else np.array([*found.values()])
    readings = (
        Reading.of_levels(Steps(record, index), field.levels or 1, counts)
        for index, field in enumerate(record.fields())
    )
    return Finding(record, tuple(readings))
