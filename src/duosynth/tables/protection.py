"""How many rows must stand behind a value before it may leave the real table."""

CROWD = 5
"""The fewest rows behind a released category, and behind any average that stands in for a value."""

FREQUENT = 20
"""The fewest rows that must hold a number for it to be stored or drawn exactly."""
