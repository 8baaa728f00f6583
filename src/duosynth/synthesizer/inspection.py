"""What a fit would make of a table, without fitting: its columns, rules and classes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pandas as pd
import tomli_w

from duosynth.core.files import new_file
from duosynth.engines.registry import draws_sharply
from duosynth.recipe.columns import ColumnOptions, DeclaredKind
from duosynth.recipe.model import Recipe
from duosynth.tables.classes import Classes, labelled_rows
from duosynth.tables.io.api import TableSource, load_table
from duosynth.tables.kinds.category import CategoryColumn
from duosynth.tables.kinds.detect import AnyColumn, declared_columns
from duosynth.tables.kinds.naming import ends_in_code
from duosynth.tables.schema import Schema, learn_schema

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Inspection:
    """Holds the real rows, but shows no cell of them other than the class labels."""

    frame: pd.DataFrame
    classes: Classes
    schema: Schema
    recipe: Recipe

    def to_dict(self) -> dict[str, Any]:
        total = sum(self.classes.counts)
        pairs = zip(self.classes.labels, self.classes.counts, strict=False)
        return {
            "format_version": FORMAT_VERSION,
            "rows": total,
            "rows_examined": len(self.frame),
            "target": self.classes.target,
            "classes": [
                {"label": label, "rows": n, "share": n / total, "rare": at == self.classes.rare}
                for at, (label, n) in enumerate(pairs)
            ],
            "columns": self._columns(),
            "person": list(self.schema.owner),
            "rules": [{"rule": str(rule), "how": rule.meaning()} for rule in self.schema.rules],
        }

    def write_recipe(self, path: Path, *, force: bool) -> None:
        """The options given, and a section for each column. Unedited, it changes nothing."""
        general = self.recipe.model_dump(exclude_unset=True, exclude={"columns", "rules"})
        parts = [Recipe.model_validate(general | {"target": self.classes.target}).to_toml()]
        declared = declared_columns(self.recipe, [column.name for column in self.schema.columns])
        for column in self.schema.columns:
            options = declared.get(column.name, ColumnOptions()).model_dump(exclude_none=True)
            # Declaring such a key vouches for it as the person, which only the user can do.
            vouches = column.kind == "key" and ends_in_code(column.name)
            if column.kind in get_args(DeclaredKind) and not vouches:
                options = {"kind": column.kind} | options
            section = tomli_w.dumps({"columns": {column.name: options}})
            parts.append(f"# {column.kind}: {column.reason}\n{section}")
        found = [f"#   {json.dumps(str(rule), ensure_ascii=False)}\n" for rule in self.schema.rules]
        heading = "# Rules kept. To turn one off, copy it into `drop`.\n" if found else ""
        # The dp engine refuses a recipe that asks for discovery in so many words.
        unsaid = {"discover"} - self.recipe.rules.model_fields_set
        rules = tomli_w.dumps({"rules": self.recipe.rules.model_dump(exclude=unsaid)})
        parts.append("".join([heading, *found, rules]))
        with new_file(path, force=force) as staged:
            staged.write_text("\n".join(parts), encoding="utf-8")

    def _columns(self) -> list[dict[str, Any]]:
        learned = {column.name: column for column in self.schema.columns}
        return [_describe(cells, learned.get(name)) for name, cells in self.frame.items()]


def inspect_table(source: TableSource, recipe: Recipe) -> Inspection:
    frame, classes = labelled_rows(load_table(source, recipe, capped=True), recipe)
    features, sharp = classes.features(frame), draws_sharply(recipe.engine)
    schema = learn_schema(features, classes.encode(frame), recipe, seed=0, sharp=sharp)
    return Inspection(frame, classes, schema, recipe)


def _describe(cells: pd.Series, column: AnyColumn | None) -> dict[str, Any]:
    return {
        "name": cells.name,
        "kind": "target" if column is None else column.kind,
        "reason": "it holds the class" if column is None else column.reason,
        "dtype": str(cells.dtype),
        "distinct": int(cells.nunique()),
        "missing": int(cells.isna().sum()),
        "rare_categories": column.replaced if isinstance(column, CategoryColumn) else 0,
    }
