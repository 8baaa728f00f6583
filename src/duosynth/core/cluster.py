"""Run the executor seam on Dask distributed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from duosynth.core.errors import SettingError, require_extra
from duosynth.core.executor import Workers, running_on

_CONNECT_SECONDS = 10
_connected: ContextVar[str | None] = ContextVar("connected", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send independent work to the scheduler at `address`. With no address, change nothing."""
    if address is None or address == _connected.get():
        yield
        return
    require_extra("cluster", "--cluster", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SettingError(
            f"Cannot reach a Dask scheduler at {address}: {error}. "
            "Start one with `dask scheduler`, or leave out --cluster."
        ) from None
    token = _connected.set(address)
    try:
        threads = max(sum(client.nthreads().values()), 1)
        # Submitted rather than scattered, so that the scheduler can replace a lost copy.
        share = partial(client.submit, _same, pure=False)
        with client, running_on(Workers(client.get_executor(pure=False), threads, share)):
            yield
    finally:
        _connected.reset(token)


def _same(value: object) -> object:
    return value
