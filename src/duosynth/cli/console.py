"""Progress bars and notices, on standard error, and streams whose failure stops no work."""

import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from duosynth.core.errors import DuosynthWarning, OutputError
from duosynth.core.progress import Advance, showing

EXIT_FAIL = 3


class _Bars:
    """Bars on a terminal; elsewhere, one line as each step starts."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._lock = threading.Lock()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[Advance]:
        if not self._console.is_terminal:
            self._console.print(f"{description} ...")
            yield lambda steps: None
            return
        with self._lock:
            self._bars.start()
            task = self._bars.add_task(description, total=total)
        try:
            yield lambda steps: self._bars.advance(task, steps)
        finally:
            with self._lock:
                self._bars.remove_task(task)
                if not self._bars.tasks:
                    self._bars.stop()


class _Lenient:
    """A stream that notes a closed pipe or a full disk, and from then on drops what it is given."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.unreported: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            self.unreported = error
            # Python flushes once more as it ends, and a failure then would set the exit code.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


def require_printed() -> None:
    """For a command whose product is what it prints."""
    if error := _printing_error():
        raise OutputError(f"Cannot print the result: {error.strerror}.")


def _printing_error() -> OSError | None:
    if not isinstance(stream := sys.stdout, _Lenient):
        return None
    stream.flush()
    error, stream.unreported = stream.unreported, None
    return error


@contextmanager
def _lenient_streams() -> Iterator[None]:
    # A stream that was closed from the start is None.
    out, err = (stream and _Lenient(stream) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            if (error := _printing_error()) and not isinstance(error, BrokenPipeError):
                print(f"Notice: Cannot print the result: {error.strerror}.", file=sys.stderr)


@contextmanager
def console_output() -> Iterator[None]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    shown: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        line = f"{'Notice' if issubclass(category, DuosynthWarning) else 'Warning'}: {message}"
        if line not in shown:
            shown.add(line)
            console.print(line)

    # It logs tracebacks on losing the scheduler, which our one message covers.
    logging.getLogger("distributed.client").disabled = True
    with _lenient_streams(), warnings.catch_warnings(), showing(_Bars(console)):
        warnings.simplefilter("always", DuosynthWarning)
        warnings.showwarning = show
        yield
