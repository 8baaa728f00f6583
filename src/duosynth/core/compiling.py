"""Compile a loop with Numba, and keep its machine code for later runs."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba

from duosynth.core.errors import notify


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator for functions that Python calls. Other threads run meanwhile."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # as in a container whose packages and home are read-only
            _notify_of_no_cache()
            return numba.njit(nogil=True, **options)(function)

    return decorate


@cache
def _notify_of_no_cache() -> None:
    notify(
        "There is nowhere to keep compiled code, so each run compiles it again. "
        "Set NUMBA_CACHE_DIR to a folder of your own."
    )
