"""Each column's record, from its heading, the recipe and noisy answers."""

from collections.abc import Sequence

from duosynth.core.errors import SettingError
from duosynth.core.progress import collected
from duosynth.engines.dp.vault import Vault
from duosynth.recipe.columns import section_of
from duosynth.synthesizer.private.allowance import SMALL_QUERY, Allowance, share_out
from duosynth.synthesizer.private.categories import find_categories, has_many, identifier
from duosynth.synthesizer.private.findings import Finding
from duosynth.synthesizer.private.headings import Heading
from duosynth.synthesizer.private.quantities import find_date_unit, find_numbers, find_timestamps
from duosynth.tables.kinds.naming import names_dates
from duosynth.tables.kinds.number import NumberColumn

_LONG_NUMBER = 10_000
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
    if heading.storage.holds != "numbers":
        return find_numbers(vault, heading, allowance)
    return _find_among_numbers(vault, heading, allowance)


def _find_among_numbers(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    """Dates and keys are held as numbers too."""
    declared = heading.options.possible_kinds()
    dated = names_dates(heading.name) and (declared is None or "timestamp" in declared)
    if dated and (unit := find_date_unit(vault, heading, allowance)):
        return find_timestamps(vault, heading.timed(unit), allowance)
    if declared is None and heading.named_as_key and has_many(vault, heading, allowance):
        return identifier(heading)
    found = find_numbers(vault, heading, allowance)
    # Noise hides whether there are a few hundred accounts, but not that their numbers are long.
    long = (
        isinstance(number := found.record, NumberColumn)
        and number.high >= _LONG_NUMBER
        and number.decimals == 0
    )
    return identifier(heading) if declared is None and heading.numbers_somebody and long else found
