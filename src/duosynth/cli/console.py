"""Progress bars and notices, on standard error."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from duosynth.cli.streams import lenient_streams
from duosynth.core.errors import DuosynthWarning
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
    with lenient_streams(), warnings.catch_warnings(), showing(_Bars(console)):
        warnings.simplefilter("always", DuosynthWarning)
        warnings.showwarning = show
        yield
