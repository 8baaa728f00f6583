import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from duosynth.cli.options import RECIPE, TARGET, Data, Force, with_recipe
from duosynth.cli.reading import READ
from duosynth.cli.streams import require_printed
from duosynth.core.errors import listed
from duosynth.core.files import check_new_file, spare_inputs, user_path

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe


@with_recipe(TARGET, RECIPE, READ)
def command(
    recipe: "Recipe",
    data: Data,
    as_json: Annotated[
        bool, Option("--json", metavar="", help="Print JSON instead of tables.")
    ] = False,
    write_recipe: Annotated[
        Path | None,
        Option(metavar="FILE", parser=user_path, help="Save what was found as a recipe to edit."),
    ] = None,
    force: Force = False,
) -> None:
    """Show each column's kind and the reason for it, the rules found, and the classes."""
    from duosynth.synthesizer.inspection import inspect_table

    if write_recipe is not None:
        spare_inputs([write_recipe], data)
        check_new_file(write_recipe, force=force)
    inspection = inspect_table(data, recipe)
    if write_recipe is not None:
        inspection.write_recipe(write_recipe, force=force)
    found = inspection.to_dict()
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        _show(found)
        if write_recipe is not None:
            print(f"\nWrote the recipe to {write_recipe}. Edit it, then pass it with --recipe.")
    require_printed()


def _show(found: dict[str, Any]) -> None:
    print(f"{found['rows']:,} rows, {len(found['columns']):,} columns")
    if found["rows_examined"] < found["rows"]:
        print(f"The columns' counts are of {found['rows_examined']:,} sampled rows.")
    _table(("column", "kind", "distinct", "missing", "reason"), map(_column_row, found["columns"]))
    if found["person"]:
        print(f"\nRows that agree in {listed(found['person'])} count as one person.")
    else:
        print("\nEach row counts as a person of its own.")
    if found["rules"]:
        _table(("rule", "how it is kept"), ((r["rule"], r["how"]) for r in found["rules"]))
    else:
        print("\nNo rules between columns were found.")
    if found["classes"]:
        _table(("class", "rows", "share", ""), map(_class_row, found["classes"]))


def _column_row(column: dict[str, Any]) -> tuple[str, ...]:
    rare = f"; {column['rare_categories']:,} too rare to keep" if column["rare_categories"] else ""
    counts = f"{column['distinct']:,}", f"{column['missing']:,}"
    return column["name"], column["kind"], *counts, column["reason"] + rare


def _class_row(found: dict[str, Any]) -> tuple[str, ...]:
    rare = "the rare class" if found["rare"] else ""
    return str(found["label"]), f"{found['rows']:,}", f"{found['share']:.2%}", rare


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    """One line a row, whatever the terminal's width, so that it can be searched and piped."""
    lines = [[c if c.isprintable() else repr(c) for c in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [">" if h in ("distinct", "missing", "rows", "share") else "<" for h in headings]
    print()
    for line in lines:
        cells = zip(line, sides, widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
