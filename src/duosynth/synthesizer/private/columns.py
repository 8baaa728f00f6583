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
    declared = heading.options.possible_kinds() or set(kinds)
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
    known = heading.options.categories is not None or heading.storage.dtype.startswith("bool")
    return SMALL_QUERY if known and kind_of(heading) == "category" else 1.0


def _find(vault: Vault, heading: Heading, allowance: Allowance) -> Finding:
    kind = kind_of(heading)
    if kind in ("identifier", "key"):
        return identifier(heading)
    if kind == "category":
        return find_categories(vault, heading, allowance)
    if kind == "timestamp":
        return find_timestamps(vault, heading, allowance)
    undeclared = heading.options.possible_kinds() is None and heading.storage.holds == "numbers"
    if undeclared and heading.named_as_key and has_many(vault, heading, allowance):
        return identifier(heading)
    dated = undeclared and heading.named_as_date and not heading.named_as_key
    if dated and (unit := find_date_unit(vault, heading, allowance)):
        return find_timestamps(vault, heading.timed(unit), allowance)
    return find_numbers(vault, heading, allowance)
