"""Which recipe options a private fit accepts. One that is not listed here is refused."""

from collections.abc import Iterator

from duosynth.core.errors import SettingError
from duosynth.core.records import Record
from duosynth.recipe.model import Recipe

ACCOUNTED = frozenset(
    {
        # They choose or shape the model, and owe nothing to the rows.
        "format_version",
        "target",
        "positive",
        "drop_tiny_classes",
        "engine",
        "single",
        "settings",
        "budget",
        "read",
        "columns.kind",
        "columns.min",
        "columns.max",
        "columns.decimals",
        "columns.step",
        "columns.categories",
        "columns.resolution",
        "columns.content",
        "columns.missing",
        "rules.add",
        "rules.drop",
        "rules.discover",
        # They act on the finished model.
        "seed",
        "cluster",
        "rows",
        "rate",
        # They act on the audit and the private report, which lie outside the guarantee.
        "holdout_share",
        "strict",
        "audit",
        "limits",
        "compare",
    }
)

_REASONS = {
    "time": "its quotas are exact counts of real rows in each period",
    "prepare": "preparation steps learn from the real rows without noise",
    "filters": "a filter compares the output with real rows",
    "tune": "choosing among fits by their score on real rows reveals those rows",
    "rules.discover": "a rule is discovered by checking every real row; list yours in rules.add",
}


def refuse_unaccounted(recipe: Recipe) -> None:
    asked = [key for key in _changed(recipe, "") if key not in ACCOUNTED]
    if "discover" in recipe.rules.model_fields_set and recipe.rules.discover:
        asked.append("rules.discover")
    for key in asked:
        reason = _REASONS.get(key) or _REASONS.get(key.partition(".")[0])
        raise SettingError(
            f"{key!r} cannot be used with differential privacy: "
            f"{reason or 'the privacy budget does not cover it'}. "
            "Remove it, or use another engine."
        )


def _changed(section: Record, prefix: str) -> Iterator[str]:
    """The keys that are not at their defaults, down to the first level that is accounted for."""
    for name, field in type(section).model_fields.items():
        key, value = prefix + name, getattr(section, name)
        if value == field.get_default(call_default_factory=True):
            continue
        if key == "columns":
            for options in value.values():
                yield from _changed(options, "columns.")
        elif isinstance(value, Record) and key not in ACCOUNTED:
            yield from _changed(value, f"{key}.")
        else:
            yield key
