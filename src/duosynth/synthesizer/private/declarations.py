"""Slips in a recipe that show without any row, and so are refused before they can cost anything."""

from collections.abc import Mapping

from duosynth.recipe.model import Recipe
from duosynth.synthesizer.private.categories import declared_categories
from duosynth.synthesizer.private.columns import kind_of
from duosynth.synthesizer.private.headings import Heading
from duosynth.tables.classes import find_label
from duosynth.tables.kinds.quantity import declared_bounds
from duosynth.tables.rules.declared import check_without_rows
from duosynth.tables.rules.syntax import parse_rule


def check_declarations(headings: Mapping[str, Heading], target: str | None, recipe: Recipe) -> None:
    for heading in headings.values():
        _check_column(heading)
    invented = [
        name for name, heading in headings.items() if kind_of(heading) in ("identifier", "key")
    ]
    for text in recipe.rules.add:
        check_without_rows(parse_rule(text, headings), invented)
    labels = None if target is None else declared_categories(headings[target])
    if labels and recipe.positive is not None:
        find_label(recipe.positive, labels, target)


def _check_column(heading: Heading) -> None:
    kind, options = kind_of(heading), heading.options
    declared_categories(heading)
    # Numbers may yet prove to be dates, and their bounds are then read as dates too.
    dated = any(isinstance(bound, str) for bound in (options.min, options.max))
    if kind != "category" and not (dated and heading.storage.holds == "numbers"):
        declared_bounds(options, heading.storage)
