"""The recipe: every option of every command, in one TOML file."""

import json
import os
import tomllib
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, field_serializer
from pydantic_core import to_jsonable_python

from duosynth.core.errors import SettingError
from duosynth.core.files import PathLike, user_path
from duosynth.core.records import Record
from duosynth.recipe.audit import AuditOptions, Limits
from duosynth.recipe.bias import BiasOptions
from duosynth.recipe.budget import BudgetOptions
from duosynth.recipe.columns import ColumnOptions, RuleOptions
from duosynth.recipe.comparing import CompareOptions
from duosynth.recipe.filters import FilterOptions
from duosynth.recipe.prepare import PrepareOptions
from duosynth.recipe.reading import ReadOptions
from duosynth.recipe.tuning import TuneOptions

Label = bool | int | float | str
MAX_ROWS = 10**12


class Recipe(Record):
    format_version: Literal[1] = 1

    target: str | None = None
    positive: Label | None = None
    drop_tiny_classes: bool = False
    time: str | None = None

    engine: str = "trees"
    single: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)
    seed: int | None = Field(default=None, ge=0, lt=2**63)
    cluster: str | None = None

    rows: int | None = Field(default=None, ge=1, le=MAX_ROWS)
    rate: float | None = Field(default=None, ge=0, le=1)
    holdout_share: float = Field(default=0.3, gt=0, lt=1)
    strict: bool = False

    read: ReadOptions = Field(default_factory=ReadOptions)
    columns: dict[str, ColumnOptions] = Field(default_factory=dict)
    rules: RuleOptions = Field(default_factory=RuleOptions)
    prepare: PrepareOptions = Field(default_factory=PrepareOptions)
    filters: FilterOptions = Field(default_factory=FilterOptions)
    audit: AuditOptions = Field(default_factory=AuditOptions)
    limits: Limits = Field(default_factory=Limits)
    budget: BudgetOptions = Field(default_factory=BudgetOptions)
    tune: TuneOptions = Field(default_factory=TuneOptions)
    compare: CompareOptions = Field(default_factory=CompareOptions)
    bias: BiasOptions = Field(default_factory=BiasOptions)

    @field_serializer("settings", when_used="json")
    def _plain_settings(self, settings: dict[str, Any]) -> Any:
        """They are kept as given, for the engine to check. None is a default, which TOML omits."""
        given = {key: value for key, value in settings.items() if value is not None}
        return to_jsonable_python(given, fallback=_plain)

    def updated(self, **options: Any) -> Self:
        """A copy in which every option that is not None wins; sections merge key by key."""
        merged = _merged(self.model_dump(exclude_unset=True, exclude=_set_aside(options)), options)
        return self.from_user(merged, "option")

    def for_any_machine(self) -> Self:
        """Where the work runs changes no byte, and a scheduler may be gone by the next run."""
        return self.model_copy(update={"cluster": None})

    def to_toml(self) -> str:
        declared = self.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
        always = {"format_version": self.format_version, "engine": self.engine}
        return tomli_w.dumps(always | declared)


RecipeSource = Recipe | Mapping[str, Any] | PathLike | None


def load_recipe(source: RecipeSource = None, **options: Any) -> Recipe:
    """A recipe from a TOML file, a mapping or nothing, with `options` laid over it."""
    if isinstance(source, str | os.PathLike):
        source = _read(user_path(source)) if source else None
    if not isinstance(source, Recipe):
        source = Recipe.from_user(source or {}, "recipe key")
    # A frame's columns may be labelled by numbers.
    names = {key: str(options[key]) for key in ("target", "time") if options.get(key) is not None}
    return source.updated(**options | names)


def parse_settings(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` flags as settings. A value is JSON where it can be, and otherwise text."""
    settings = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise SettingError(f"--set {assignment!r} is not KEY=VALUE, as in --set epochs=50.")
        try:
            settings[key] = json.loads(value)
        except ValueError:
            settings[key] = value
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingError(f"Cannot read the recipe {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingError(f"The recipe {path} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        escaped = any(word in str(error).lower() for word in ("hex value", "unescaped"))
        fix = " Write a Windows path with /, or in single quotes." if escaped else ""
        raise SettingError(f"The recipe {path} is not valid TOML: {error}.{fix}") from None


def _plain(value: Any) -> Any:
    """What an engine takes and JSON lacks, such as NumPy's numbers and a range."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) else float(value)


def _set_aside(options: Mapping[str, Any]) -> dict[str, set[str]]:
    """The keys of a recipe that would blend with `options`, or overrule them, if merged."""
    settings, read, compare = (_given(options.get(key)) for key in ("settings", "read", "compare"))
    tables = {key for key, value in settings.items() if isinstance(value, Mapping)}
    sources, epochs = {"table", "query"}, compare.get("epochs", ())
    names_epochs = not isinstance(epochs, Sized) or len(epochs) > 0
    return {
        "settings": tables | ({"epochs", "snapshots"} if names_epochs else set()),
        "read": sources if sources & read.keys() else set(),
    }


def _given(section: object) -> dict[str, Any]:
    entries = section.items() if isinstance(section, Mapping) else ()
    return {key: value for key, value in entries if value is not None}


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, Mapping) and isinstance(merged.get(key, {}), Mapping):
            merged[key] = _merged(merged.get(key, {}), value)
        elif value is not None:
            merged[key] = value
    return merged
