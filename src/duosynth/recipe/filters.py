"""Which sampled rows a release drops and redraws."""

from duosynth.core.records import Record


class FilterOptions(Record):
    """The recipe's `[filters]` section."""
