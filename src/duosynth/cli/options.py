"""Flags that several commands share, and their way into a recipe."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from duosynth.core.errors import notify
from duosynth.core.files import user_path

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe

Data = Annotated[str, Argument(metavar="DATA", help="The real table: a file or a database URL.")]
OutFolder = Annotated[
    Path, Option("--out", metavar="DIR", parser=user_path, help="The folder to write to.")
]
# Without an empty metavar, help shows `--force <bool>`, as if a value had to follow.
Force = Annotated[bool, Option("--force", metavar="", help="Replace an existing output.")]
Checkpoints = Annotated[
    Path | None,
    Option(metavar="DIR", parser=user_path, help="Save GAN training here, and resume from it."),
]

Flags = Mapping[str, Any]


def flag(
    kind: Any, name: str, text: str, metavar: str | None = None, *, panel: str | None = None
) -> Any:
    """An option that defaults to None, which leaves the recipe's value in force."""
    metavar = "" if kind is bool else metavar
    option = Option(name, help=text, metavar=metavar, show_default=False, rich_help_panel=panel)
    return Annotated[kind | None, option]


# A key is the recipe key that the flag sets; `a__b` is key `b` of section `a`.
TARGET: Flags = {
    "target": flag(str, "--target", "The column that holds the class.", "COL"),
    "positive": flag(str, "--positive", "The rare class. Default: the least frequent.", "LABEL"),
    "drop_tiny_classes": flag(bool, "--drop-tiny-classes", "Leave out classes under 5 rows."),
}
ENGINE: Flags = {
    "engine": flag(
        str,
        "--engine",
        "trees (default), duo-gan, dw-gan, tgan, wtgan, ctgan, kde-shift or dp.",
        "NAME",
    ),
    "single": flag(bool, "--single", "Fit one model to the whole table, not one for each class."),
}
SETTINGS: Flags = {
    "settings": flag(list[str], "--set", "An engine setting. Repeatable.", "KEY=VALUE"),
}
TIME: Flags = {"time": flag(str, "--time", "Match each period of this column exactly.", "COL")}
SIZE: Flags = {
    "rows": flag(int, "--rows", "Rows to make. Default: as many as the real table has.", "N"),
    "rate": flag(float, "--rate", "The exact share of the rare class, from 0 to 1.", "R"),
}
SEED: Flags = {"seed": flag(int, "--seed", "Makes the run repeatable. Keep it private.", "N")}
CLUSTER: Flags = {"cluster": flag(str, "--cluster", "A Dask scheduler to run on.", "ADDRESS")}
RECIPE: Flags = {"recipe": flag(Path, "--recipe", "A TOML file of options. Flags win.", "FILE")}
NOISE_LOSS: Flags = {
    "tune__noise_loss": flag(
        float, "--noise-loss", "The TPR that noise on the rows may cost, such as 0.05.", "SHARE"
    )
}
MODEL: Flags = {**TARGET, **ENGINE, **SETTINGS, **TIME, **RECIPE, **SEED, **CLUSTER}


def with_recipe(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these flags; it receives them, over `--recipe`, as its `recipe` argument."""
    flags = {key: annotation for group in groups for key, annotation in group.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            recipe = _recipe_from({key: arguments.pop(key) for key in flags})
            command(recipe=recipe, **arguments)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command).parameters
        parameters = [p.replace(kind=keyword) for name, p in own.items() if name != "recipe"]
        parameters += [
            inspect.Parameter(key, keyword, default=None, annotation=annotation)
            for key, annotation in flags.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def note_unused_filters(recipe: "Recipe") -> None:
    if any(recipe.filters.model_dump().values()):
        notify(
            "Ignored [filters]: these rows may repeat each other or copy real ones. "
            "Only `duosynth release` applies them to its output."
        )


def _recipe_from(given: dict[str, Any]) -> Any:
    from duosynth.recipe.model import load_recipe, parse_settings

    source = given.pop("recipe", None)
    options: dict[str, Any] = {}
    for key, value in given.items():
        section, _, name = key.rpartition("__")
        into = options.setdefault(section, {}) if section else options
        into[name] = parse_settings(value or []) if key == "settings" else value
    recipe = load_recipe(source, **options)
    # To `load_recipe` None means "not given", but `--set KEY=null` asks for the default.
    cleared = {key for key, value in options.get("settings", {}).items() if value is None}
    kept = {key: value for key, value in recipe.settings.items() if key not in cleared}
    return recipe.model_copy(update={"settings": kept})
