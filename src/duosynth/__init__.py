"""Turn a private, imbalanced table into an audited synthetic one that trains the same model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from duosynth.core.errors import DuosynthError, DuosynthWarning

if TYPE_CHECKING:
    from duosynth.releasing.api import Release, release
    from duosynth.report.api import Report, evaluate
    from duosynth.studies.compare.api import Comparison, compare
    from duosynth.synthesizer.api import Synthesizer
    from duosynth.synthesizer.resampler import Resampler
    from duosynth.tables.io.api import read_table, write_table
    from duosynth.tables.simulate import simulate_transactions

# Resolved on first use, so that `duosynth --help` loads no numerical library.
_HOMES = {
    "Comparison": "studies.compare.api",
    "Release": "releasing.api",
    "Report": "report.api",
    "Resampler": "synthesizer.resampler",
    "Synthesizer": "synthesizer.api",
    "compare": "studies.compare.api",
    "evaluate": "report.api",
    "read_table": "tables.io.api",
    "release": "releasing.api",
    "simulate_transactions": "tables.simulate",
    "write_table": "tables.io.api",
}

__all__ = [
    "Comparison",
    "DuosynthError",
    "DuosynthWarning",
    "Release",
    "Report",
    "Resampler",
    "Synthesizer",
    "compare",
    "evaluate",
    "read_table",
    "release",
    "simulate_transactions",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("duosynth")
    if name not in _HOMES:
        raise AttributeError(f"module 'duosynth' has no attribute {name!r}")
    return getattr(import_module(f"duosynth.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
