"""The one seam for independent work: local threads by default, any Executor on request.

A task is a pure function of its argument, seed included, so its result is the same wherever it
runs. For a cluster, the function must be importable and its argument and result must travel.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from duosynth.core.blas import limit_blas, serial_blas
from duosynth.core.errors import SettingError, holding_notices, notify
from duosynth.core.progress import abandoned

Task = TypeVar("Task")
Result = TypeVar("Result")
_Submit = Callable[[Callable[[], Any]], Future[Any]]


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    share: Callable[[Any], Any]
    """Sends a value once, and returns what stands for it in a task's arguments."""
    result_of: Callable[[Future[Any]], Any] = Future.result


@dataclass(frozen=True)
class _Pool:
    submit: _Submit
    asides: list[Future[None]]


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)
_remote: ContextVar[Workers | None] = ContextVar("remote", default=None)
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


def thread_count() -> int:
    """Threads that the calling code may use: all cores, or one inside a task."""
    if _inside_task.get():
        return 1
    declared = os.environ.get("DUOSYNTH_THREADS")
    if not declared:
        from joblib import cpu_count  # it honours container limits, as os.cpu_count does not

        return int(cpu_count())
    if not declared.isdecimal() or int(declared) < 1:
        raise SettingError("DUOSYNTH_THREADS must be a whole number from 1 up. Fix or unset it.")
    return int(declared)


@contextmanager
def running_on(workers: Workers) -> Iterator[None]:
    token = _remote.set(workers)
    try:
        yield
    finally:
        _remote.reset(token)


def run_tasks(
    function: Callable[[Task], Result], tasks: Iterable[Task], *, local: bool = False
) -> Iterator[Result]:
    """Results in task order, with few in flight. Tasks started by a task run in place.

    `local` keeps the work on this machine even when a cluster is in use.
    """
    remote = None if local else _remote.get()
    if _inside_task.get():
        yield from map(function, tasks)
    elif remote is not None:
        yield from _on_workers(function, tasks, remote)
    else:
        yield from _on_threads(function, tasks)


@contextmanager
def sharing_threads() -> Iterator[None]:
    """One set of threads for all tasks, and for what is `set_aside`, which is done by the end."""
    if _inside_task.get():
        yield
        return
    with _threads() as submit:
        token = _pool.set(pool := _Pool(submit, []))
        try:
            yield
        finally:
            _pool.reset(token)
        for aside in pool.asides:
            _awaited(aside)


def set_aside(job: Callable[[], None]) -> None:
    """Work that cannot be split: beside later tasks if `sharing_threads`, and otherwise now."""
    if (pool := _pool.get()) is None or _inside_task.get():
        job()
    else:
        pool.asides.append(pool.submit(job))


@contextmanager
def _threads() -> Iterator[_Submit]:
    """At the end, jobs that still run are told to stop, and those that wait are dropped."""
    stop = threading.Event()

    def submit(job: Callable[[], Result]) -> Future[Result]:
        context = copy_context()
        context.run(abandoned.set, stop)
        return threads.submit(lambda: context.run(_as_task, job))

    with serial_blas(), ThreadPoolExecutor(thread_count(), "duosynth") as threads:
        try:
            yield submit
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)


def _on_threads(function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    with nullcontext(pool.submit) if (pool := _pool.get()) else _threads() as submit:
        window = 2 * thread_count()
        yield from _in_order(lambda task: submit(partial(function, task)), tasks, window)


def _on_workers(
    function: Callable[[Task], Result], tasks: Iterable[Task], remote: Workers
) -> Iterator[Result]:
    send, shared = remote.executor.submit, remote.share(function)
    window = 2 * remote.count
    done = _in_order(lambda task: send(_on_worker, shared, task), tasks, window, remote.result_of)
    for result, notices in done:
        for notice in notices:
            notify(notice)
        yield result


def _on_worker(function: Callable[[Task], Result], task: Task) -> tuple[Result, list[str]]:
    # Never undone: a task that ended first would lift the limit under its neighbours.
    limit_blas()
    with holding_notices() as notices:
        return _as_task(partial(function, task)), notices


def _as_task(job: Callable[[], Result]) -> Result:
    token = _inside_task.set(True)
    try:
        return job()
    finally:
        _inside_task.reset(token)


def _awaited(future: Future[Result]) -> Result:
    """On Windows, a wait without a timeout is deaf to Ctrl-C."""
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


def _in_order(
    submit: Callable[[Task], Future[Result]],
    tasks: Iterable[Task],
    window: int,
    result_of: Callable[[Future[Result]], Result] = _awaited,
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(submit(task))
            if len(pending) >= window:
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())
    finally:
        for future in pending:
            future.cancel()
