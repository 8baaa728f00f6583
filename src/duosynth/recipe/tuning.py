"""How a search over settings is run."""

from duosynth.core.records import Record


class TuneOptions(Record):
    """The recipe's `[tune]` section."""
