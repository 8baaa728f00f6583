"""What the audit measures, and the limits that decide its verdict."""

from duosynth.core.records import Record


class AuditOptions(Record):
    """The recipe's `[audit]` section."""


class Limits(Record):
    """The recipe's `[limits]` section."""
