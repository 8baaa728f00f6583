"""Optional steps applied to the training rows before fitting."""

from duosynth.core.records import Record


class PrepareOptions(Record):
    """The recipe's `[prepare]` section."""
