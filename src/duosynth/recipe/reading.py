"""How to read a table."""

from duosynth.core.records import Record


class ReadOptions(Record):
    """The recipe's `[read]` section."""
