"""Work that is set aside runs beside later tasks, on the same threads."""

import threading
from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from duosynth.core.blas import serial_blas
from duosynth.core.executor import run_tasks, set_aside, sharing_threads
from duosynth.core.progress import abandoned

PATIENCE = 60  # seconds, reached only if the test fails


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("DUOSYNTH_THREADS", "2")


def test_later_tasks_run_beside_it_and_it_is_done_by_the_end():
    later, seen = threading.Event(), []
    with sharing_threads():
        set_aside(lambda: seen.append(later.wait(PATIENCE)))
        list(run_tasks(lambda _: later.set(), [0]))
    assert seen == [True]


@pytest.mark.parametrize("threads", [1, 2])
def test_it_takes_no_thread_beyond_the_limit(monkeypatch, threads):
    monkeypatch.setenv("DUOSYNTH_THREADS", str(threads))
    used = []

    def note(_=None):
        used.append(threading.current_thread())

    with sharing_threads():
        for _ in range(5):
            set_aside(note)
            list(run_tasks(note, range(9)))
    assert len(used) == 50
    assert len(set(used)) <= threads


def test_its_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), sharing_threads():
        set_aside(lambda: 1 / 0)


def test_it_is_told_to_stop_when_the_caller_is_interrupted():
    told = []

    def interrupted():
        with sharing_threads():
            set_aside(lambda: told.append(abandoned.get().wait(PATIENCE)))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert told == [True]


def test_it_runs_at_once_where_no_threads_are_to_spare():
    def order(_=None):
        steps = []
        set_aside(lambda: steps.append("aside"))
        return [*steps, "next"]

    assert order() == ["aside", "next"]
    with sharing_threads():
        assert list(run_tasks(order, [0])) == [["aside", "next"]]


def test_overlapping_callers_keep_blas_on_one_thread_and_then_give_the_others_back():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first, second = ExitStack(), ExitStack()
    with threadpool_limits(2, "blas"):
        first.enter_context(serial_blas())
        second.enter_context(serial_blas())
        first.close()
        assert threads() == {1}
        second.close()
        assert threads() == {2}
