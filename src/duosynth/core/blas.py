"""Linear algebra on one thread, so that its rounding does not depend on the machine's size."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any


class _SharedLimit:
    """The limit is the whole process's, so only the last of overlapping callers may lift it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a dropped generator can let go at any moment
        self._holders: set[object] = set()
        self._limits = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        holder = object()  # a count would go wrong if Ctrl-C came before it was raised
        try:
            with self._lock:
                self._holders.add(holder)
                self._limits.enter_context(limit_blas())
            yield
        finally:
            with self._lock:
                self._holders.discard(holder)
                if not self._holders:
                    self._limits.close()


serial_blas = _SharedLimit().held


def limit_blas() -> Any:
    """At once, and for good unless the result is used as a context."""
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Finding those that are loaded is slow, and only an import of more `modules` can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
