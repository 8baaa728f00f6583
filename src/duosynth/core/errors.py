"""What a user can get wrong. Messages name the cause and the fix, and never a private cell."""

import difflib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


class DuosynthError(Exception):
    """Base of every error that a user can cause."""


class TableError(DuosynthError):
    """A table cannot be read or used as it is."""


class SettingError(DuosynthError):
    """An option, recipe entry or engine setting is wrong."""


class ModelFileError(DuosynthError):
    """A model file is not one that this version can trust."""


class FitError(DuosynthError):
    """Training did not give a usable model."""


class SamplingError(DuosynthError):
    """The model cannot give the rows that were asked for."""


class OutputError(DuosynthError):
    """A result cannot be written."""


class DuosynthWarning(UserWarning):
    """Something that the user should know about a job that went ahead."""


def notify(message: str) -> None:
    if (held := _held.get()) is None:
        warnings.warn(message, DuosynthWarning, stacklevel=2)
    else:
        held.append(message)


@contextmanager
def holding_notices() -> Iterator[list[str]]:
    """Collect this thread's notices. `warnings.catch_warnings` would take other threads' too."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def listed(columns: Sequence[str]) -> str:
    shown = ", ".join(map(repr, columns[:5])) + (", ..." if len(columns) > 5 else "")
    return f"column{'s' if len(columns) > 1 else ''} {shown}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "no such X": the nearest choice, or else the first few."""
    names = list(choices)
    by_folded = {name.casefold(): name for name in names}
    if close := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    if not names:
        return "There is none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(find_spec(module) for module in modules):
        raise SettingError(
            f"{purpose} needs the '{extra}' extra. In duosynth's folder, run: "
            f'pip install ".[{extra}]"'
        )
