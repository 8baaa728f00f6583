"""The engines in a comparison, each written NAME[:single][:KEY=VALUE]..."""

import re
from dataclasses import dataclass
from typing import Any

from duosynth.core.errors import SettingError, notify, suggest
from duosynth.engines.base import Traits
from duosynth.engines.registry import Blueprint, blueprint
from duosynth.recipe.model import Recipe, parse_settings
from duosynth.synthesizer.fitting import check_extras

MAX_ENTRANTS = 50


@dataclass(frozen=True)
class Entrant:
    label: str
    plan: Blueprint

    @property
    def traits(self) -> Traits:
        return self.plan.engine_type.traits

    @property
    def epochs(self) -> tuple[int | None, ...]:
        """Its checkpoints. None stands for the model as `fit` would leave it."""
        return tuple(sorted(set(getattr(self.plan.settings, "snapshots", ())))) or (None,)

    def over(self, recipe: Recipe) -> Recipe:
        settings = self.plan.settings.model_dump(mode="json")
        own = {"engine": self.plan.name, "single": self.plan.single, "settings": settings}
        return recipe.model_copy(update=own)


def parse_entrants(recipe: Recipe) -> list[Entrant]:
    """Every mistake in a name or a setting is found here, before any work starts."""
    labels = dict.fromkeys(recipe.compare.engines)
    if not 0 < len(labels) <= MAX_ENTRANTS:
        raise SettingError(
            f"Name from 1 to {MAX_ENTRANTS} engines to compare, as in --engines trees,kde-shift."
        )
    entrants = [_parse(label, recipe) for label in labels]
    known = {key for entrant in entrants for key in type(entrant.plan.settings).model_fields}
    if unknown := sorted(recipe.settings.keys() - known):
        raise SettingError(
            f"None of these engines has a setting {unknown[0]!r}. "
            f"{suggest(unknown[0], sorted(known))}"
        )
    if recipe.compare.epochs and not any(e.traits.has_epochs for e in entrants):
        notify("None of these engines trains in epochs, so --epochs changes nothing.")
    return entrants


def _parse(label: str, recipe: Recipe) -> Entrant:
    # A colon within a JSON object belongs to that setting's value.
    name, *options = (part.strip() for part in re.split(r":(?![^{]*})", label))
    assignments = [option for option in options if option != "single"]
    if not all("=" in assignment for assignment in assignments):
        raise SettingError(
            f"Cannot read the engine {label!r}. Write NAME, NAME:single or NAME:KEY=VALUE."
        )
    kind = blueprint(name, {}).engine_type
    fields = kind.settings_type.model_fields
    settings = {key: value for key, value in recipe.settings.items() if key in fields}
    settings |= parse_settings(assignments)
    if kind.traits.has_epochs and recipe.compare.epochs:
        settings = _with_checkpoints(name, settings, recipe.compare.epochs)
    plan = blueprint(name, settings, single=recipe.single or "single" in options)
    check_extras(plan)
    return Entrant(label, plan)


def _with_checkpoints(
    name: str, settings: dict[str, Any], epochs: tuple[int, ...]
) -> dict[str, Any]:
    """One training run, to the last checkpoint or to the engine's own `epochs`."""
    settings = {"epochs": max(epochs)} | settings
    last = blueprint(name, settings).settings.model_dump()["epochs"]
    if last < max(epochs):
        notify(f"Its own `epochs` setting stops {name} at epoch {last}, short of --epochs.")
    return {"snapshots": sorted({min(epoch, last) for epoch in (*epochs, last)})} | settings
