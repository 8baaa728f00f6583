"""How a differential-privacy budget is kept across releases."""

from duosynth.core.records import Record


class BudgetOptions(Record):
    """The recipe's `[budget]` section."""
