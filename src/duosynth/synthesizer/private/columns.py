"""Each column's record, from its heading, the recipe and noisy answers."""

from collections.abc import Sequence
from dataclasses import replace

from duosynth.core.errors import SettingError, notify
from duosynth.core.progress import collected
from duosynth.engines.dp.vault import Vault
from duosynth.recipe.columns import section_of
from duosynth.synthesizer.private.allowance import SMALL_QUERY, Allowance, share_out
from duosynth.synthesizer.private.categories import (
    among_labels,
    find_categories,
    frequent_labels,
    has_many,
    identifier,
    invented,
)
from duosynth.synthesizer.private.findings import Finding, unsupported
from duosynth.synthesizer.private.headings import Heading
from duosynth.synthesizer.private.personal import WholeNumbers
from duosynth.synthesizer.private.quantities import (
    find_date_unit,
    find_durations,
    find_numbers,
    find_timestamps,
)
from duosynth.tables.kinds.naming import names_dates
from duosynth.tables.kinds.number import NumberColumn

_LONG_NUMBER = 10_000
_SHORT_CODE = 100
"""Smaller codes lie so close together that bins keep the rare ones too."""
_AFTER_LABELS = 0.6
"""Of its allowance, what a column of codes has for bins, so as to stay within twice its plan."""
_KINDS_BY_TYPE = {
    "numbers": ("number", "money", "category", "identifier", "key", "timestamp"),
    "durations": ("number", "category"),
    "timestamps": ("timestamp", "category"),
    "labels": ("category", "identifier", "key", "number", "money"),
}
"""What a column of each type can be, with the default first."""


def find_columns(vault: Vault, headings: Sequence[Heading], rows: float) -> list[Finding]:
    allowance = share_out(vault.accountant, rows, [_weight(heading) for heading in headings])
    findings = (_find(vault, heading, allowance) for heading in headings)
    return collected("Finding bounds and categories", findings, len(headings))


def kind_of(heading: Heading) -> str:
    """From the column's type and the recipe alone."""
    kinds = _KINDS_BY_TYPE["labels" if heading.storage.categorical else heading.storage.holds]
    somebody = heading.names_somebody and "identifier" in kinds and not heading.is_flag
    declared = heading.options.possible_kinds() or ({"identifier"} if somebody else set(kinds))
    for kind in kinds:
        if kind in declared:
            return kind
    raise SettingError(
        f"{heading.name!r} holds {heading.storage.holds}, and cannot be what "
        f"{section_of(heading.name)} makes it. Change or remove that section."
    )


def _weight(heading: Heading) -> float:
    if kind_of(heading) in ("identifier", "key"):
        return 0.0
    known = heading.options.categories is not None or heading.is_flag
    return SMALL_QUERY if known and kind_of(heading) == "category" else 1.0


def _find(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    kind = kind_of(heading)
    if kind in ("identifier", "key"):
        return identifier(heading)
    if kind == "category":
        return find_categories(vault, heading, allowance)
    if kind == "timestamp":
        return find_timestamps(vault, heading, allowance)
    if heading.storage.holds == "durations":
        return find_durations(vault, heading, allowance)
    if heading.storage.holds != "numbers":
        return find_numbers(vault, heading, allowance)
    return _find_among_numbers(vault, heading, allowance)


def _find_among_numbers(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    """Dates, keys and codes are held as numbers too."""
    declared = heading.options.possible_kinds()
    dated = names_dates(heading.name) and (declared is None or "timestamp" in declared)
    if dated and (unit := find_date_unit(vault, heading, allowance)):
        return find_timestamps(vault, heading.timed(unit), allowance)
    if declared is not None:
        return find_numbers(vault, heading, allowance)
    if heading.named_as_key and has_many(vault, heading, allowance):
        return identifier(heading)
    if heading.codes_by_name and not heading.reckoned:
        return _find_codes(vault, heading, allowance)
    return _unless_keys(heading, find_numbers(vault, heading, allowance))


def _find_codes(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    """Categories, unless so few pass the threshold that they would stand in for most others."""
    found = frequent_labels(vault, "categories", heading, allowance)
    codes = {v: found[v] for v in sorted(found, key=lambda v: -found[v]) if v is not None}
    # The commonest may be a filler, which says nothing of how many others there are.
    most = sum([*codes.values()][1:]) > max(allowance.rows - sum(found.values()), 0)
    if most and max(codes) >= _SHORT_CODE and all(code % 1 == 0 for code in codes):
        return among_labels(vault, heading, allowance, found)
    rest = replace(allowance, rho=allowance.rho * _AFTER_LABELS)
    numbers = find_numbers(vault, heading, rest, codes)
    if (shown := _whole_numbers(numbers)) is None:
        return numbers
    if shown.are_cards() and not heading.needed:
        return invented(heading, "category")
    if shown.bulk[1] < _SHORT_CODE or shown.all_exact:
        return numbers
    outcome = "few of its codes stand out from the noise, so it gets numbers that may be no codes"
    keys = 'categories, or kind = "number",'
    return replace(numbers, unsupported=unsupported(heading, outcome, keys))


def _unless_keys(heading: Heading, found: Finding) -> Finding:
    if not isinstance(number := found.record, NumberColumn) or not (shown := _whole_numbers(found)):
        return found
    # Noise hides whether there are a few hundred accounts, but not that their numbers are long.
    if heading.numbers_somebody and number.high >= _LONG_NUMBER:
        return identifier(heading)
    if not heading.needed and (shown.are_cards() or shown.are_named_keys(heading)):
        return invented(heading, "number")
    if shown.may_be_keys(heading):
        notify(
            f"{heading.name!r} is read as a number, so its common values come back as they are. "
            'If they are card, phone or account numbers, set kind = "identifier" in the '
            f"recipe's {section_of(heading.name)}."
        )
    return found


def _whole_numbers(found: Finding) -> WholeNumbers | None:
    whole = isinstance(found.record, NumberColumn) and found.record.decimals == 0
    return WholeNumbers.of(found.readings[0].axis) if whole else None
