"""Each period's rows in each class, for output that matches them exactly."""

from duosynth.core.records import Record


class Periods(Record):
    column: str
