"""What the user declares about columns, and the rules between them."""

from duosynth.core.records import Record


class ColumnOptions(Record):
    """The recipe's `[columns.NAME]` section."""


class RuleOptions(Record):
    """The recipe's `[rules]` section."""
