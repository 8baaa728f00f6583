"""Flags that say how to read a table."""

from duosynth.cli.options import Flags

READ: Flags = {}
