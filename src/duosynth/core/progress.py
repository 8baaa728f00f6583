"""Long work reports here; whoever started it decides whether anything is shown."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)
abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def showing(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def stop_if_abandoned() -> None:
    """End a task whose caller has failed or been interrupted."""
    if (stop := abandoned.get()) is not None and stop.is_set():
        raise CancelledError


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Yield `advance(steps)`. It also calls `stop_if_abandoned`."""
    display = _display.get()
    with display(description, total) if display else nullcontext(None) as show:

        def advance(steps: int) -> None:
            stop_if_abandoned()
            if show is not None:
                show(steps)

        yield advance


def collected(description: str, results: Iterable[T], total: int) -> list[T]:
    """The results of lazy work, with a step of progress for each."""
    found = []
    with progress(description, total) as advance:
        for result in results:
            found.append(result)
            advance(1)
    return found
