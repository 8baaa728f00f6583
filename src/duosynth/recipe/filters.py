"""Which sampled rows a release drops and redraws."""

from duosynth.core.records import Record


class FilterOptions(Record):
    """The recipe's `[filters]` section.

    Both are off by default: where real rows repeat by nature, dropping the repeats leaves holes
    exactly where the real rows are.
    """

    drop_duplicates: bool = False
    drop_copies: bool = False
