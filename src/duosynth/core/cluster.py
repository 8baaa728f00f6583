"""Run the executor seam on Dask distributed."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.metadata import version
from typing import Any

from duosynth.core.errors import DuosynthError, SettingError, notify, require_extra
from duosynth.core.executor import Workers, running_on

_CONNECT_SECONDS = 10
_LOOK_SECONDS = 2
_connected: ContextVar[str | None] = ContextVar("connected", default=None)


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send independent work to the scheduler at `address`. With no address, change nothing."""
    if address is None or address == _connected.get():
        yield
        return
    require_extra("cluster", "--cluster", "distributed")
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    token = _connected.set(address)
    try:
        with _connect(address) as client, running_on(_workers(client)):
            yield
    except (KilledWorker, CancelledError, ClosedClientError) as error:
        raise DuosynthError(
            f"The cluster at {address} lost a task: its workers kept dying, or the scheduler "
            "went away. See their logs, and give the workers more memory if they ran out."
        ) from error
    finally:
        _connected.reset(token)


def _connect(address: str) -> Any:
    from distributed import Client

    class TidyClient(Client):  # type: ignore[misc]
        """Dask leaves open a client that failed to start, which then hangs Python's exit."""

        def start(self, **options: Any) -> None:
            try:
                super().start(**options)
            except Exception:
                self.close()
                raise

    try:
        return TidyClient(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SettingError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check the address and any TLS "
            "settings, start a scheduler with `dask scheduler`, or leave out --cluster."
        ) from None


def _workers(client: Any) -> Workers:
    ours, theirs = version("duosynth"), client.run(version, "duosynth", on_error="return")
    if others := [worker for worker, found in theirs.items() if found != ours]:
        raise SettingError(f"The worker {others[0]} lacks duosynth {ours}. Install it there.")
    # Submitted rather than scattered, so that the scheduler can replace a lost copy.
    share = partial(client.submit, _same, pure=False)
    count = max(sum(client.nthreads().values()), 1)
    return Workers(client.get_executor(pure=False), count, share, partial(_result_of, client))


def _result_of(client: Any, future: Future[Any]) -> Any:
    """Dask waits for a worker in silence, whether none has come yet or the last has died."""
    while not wait([future], _LOOK_SECONDS).done:
        if not client.scheduler_info()["n_workers"]:
            notify("The cluster has no workers. Waiting for one; start them with `dask worker`.")
            break
    return future.result()


def _same(value: object) -> object:
    return value
