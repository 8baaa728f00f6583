"""People with several rows, whom a guarantee for each row protects less."""

from collections.abc import Iterable

import pandas as pd

from duosynth.core.errors import notify
from duosynth.recipe.columns import section_of
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.private.findings import Finding
from duosynth.synthesizer.private.headings import Heading, private_part, public_part
from duosynth.tables.io.layout import Table
from duosynth.tables.io.names import find_column, folded
from duosynth.tables.kinds.ranking import is_somebody
from duosynth.tables.protection import CROWD, FREQUENT


def named_key(table: Table, recipe: Recipe) -> pd.Series | None:
    """The cells of `[audit] key`, each read so that no other row decides what it equals.

    A key that was found from the rows would not do: one more row could change the choice.
    """
    if not recipe.audit.key:
        return None
    headings = public_part(table, recipe)[0]
    name = find_column(recipe.audit.key, headings, "audit.key")
    return private_part(table, {name: headings[name]})[name]


def notify_of_repeats(table: Table, headings: dict[str, Heading], recipe: Recipe) -> None:
    """For the table's owner. Nothing in the model depends on it."""
    if (named := recipe.audit.key) is False:
        return
    for name, heading in headings.items():
        evident = heading.named_as_key and is_somebody(name, ())
        if not (folded(name) == folded(named) if named else evident):
            continue
        rows = table.frame[name].value_counts()
        if len(rows) > FREQUENT and rows.max() >= CROWD:
            notify(
                f"The guarantee is for one row, and values of {name!r} have {CROWD} rows or more. "
                "Such a person's own values, such as their postcode, can come back. To protect "
                "people, keep at most k rows of each, and divide epsilon by k."
            )
            return


def notify_of_real_key(findings: Iterable[Finding], recipe: Recipe) -> None:
    """Held out by it, any value that comes back shows who was in the training rows."""
    for column in (finding.record for finding in findings):
        if folded(column.name) == folded(recipe.audit.key or "") and not column.invents:
            notify(
                f"[audit] key names {column.name!r}, whose real values can be drawn. If it names "
                f'people, set kind = "identifier" in the recipe\'s {section_of(column.name)}. '
                "If not, take it out of [audit]."
            )
