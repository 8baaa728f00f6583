"""Standard output and error, whose failure stops no work."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from duosynth.core.errors import OutputError

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows reports the second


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
def lenient_streams() -> Iterator[None]:
    # A pipe on Windows can spell few names. Elsewhere, a file name's odd bytes pass as they are.
    if isinstance(sys.stdout, io.TextIOWrapper) and (
        os.name == "nt" or sys.stdout.errors == "strict"
    ):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A stream that was closed from the start is None.
    out, err = (stream and _Lenient(stream) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            if (error := _printing_error()) and error.errno not in _CLOSED_PIPE:
                print(f"Notice: Cannot print the result: {error.strerror}.", file=sys.stderr)
