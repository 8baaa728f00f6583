"""Which recipe options a private fit accepts. One that is not listed here is refused."""

from collections.abc import Iterator

from duosynth.core.errors import SettingError
from duosynth.core.records import Record
from duosynth.recipe.model import Recipe


def _within(section: str, keys: str) -> set[str]:
    return {f"{section}.{key}" for key in keys.split()}


ACCOUNTED = frozenset(
    # They say what the table or the model is, and owe nothing to the rows.
    {"target", "positive", "drop_tiny_classes", "engine", "single", "settings", "budget"}
    | _within("read", "separator encoding header skip_rows sheet table query")
    | _within("read", "decimal date_order missing text")
    | _within("columns", "kind min max decimals step categories resolution content missing")
    | _within("rules", "add drop discover")
    # They act on the finished model.
    | {"seed", "cluster", "rows", "rate", "bias"}
    # They act on the holdout and on reports, which lie outside the guarantee.
    | {"holdout_share", "strict", "audit", "limits", "compare"}
)

_REASONS = {
    "time": "its quotas are exact counts of the real rows in each period",
    "prepare": "preparation steps learn from the real rows without noise",
    "filters.drop_copies": "it compares the output with real rows",
    "tune": "choosing among fits by their score on real rows reveals those rows",
    "read.max_class_rows": "which rows a sample keeps depends on the other rows",
    "rules.discover": "rules are discovered by checking every real row (list yours in rules.add)",
}


def refuse_unaccounted(recipe: Recipe) -> None:
    refused = [key for key in _changed(recipe, "") if key not in ACCOUNTED]
    # Discovery is on by default, and then merely skipped. Only asking for it is an error.
    if "discover" in recipe.rules.model_fields_set and recipe.rules.discover:
        refused.append("rules.discover")
    if refused:
        key = refused[0]
        reason = _REASONS.get(key) or _REASONS.get(key.partition(".")[0])
        raise SettingError(
            f"{key!r} cannot be used with differential privacy: "
            f"{reason or 'the private path does not account for it'}. "
            "Remove it, or use another engine."
        )


def _changed(section: Record, prefix: str) -> Iterator[str]:
    """The keys that are not at their defaults, down to the first level that is accounted for."""
    for name, field in type(section).model_fields.items():
        key, value = prefix + name, getattr(section, name)
        default = field.get_default(call_default_factory=True)
        if value == default:
            continue
        if key == "columns":
            for options in value.values():
                yield from _changed(options, "columns.")
        elif isinstance(default, Record) and key not in ACCOUNTED:
            yield from _changed(value, f"{key}.")
        else:
            yield key
