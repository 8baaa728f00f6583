"""Where the networks run: one CPU thread for each fit, or a CUDA stream that replays a graph."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import torch

from duosynth.core.blas import serial_blas
from duosynth.core.errors import SettingError
from duosynth.engines.gan.weights import Dice

CPU = torch.device("cpu")
_capturing = threading.Lock()


def choose_device(name: str) -> torch.device:
    if name == "cpu":
        return CPU
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if name == "cuda":
        raise SettingError(
            "device=cuda was asked for, but PyTorch finds no CUDA device. "
            "Install a CUDA build of PyTorch, or set device=auto."
        )
    return CPU


class _OneThread:
    """Holds PyTorch to one thread, because a sum split over threads rounds differently.

    PyTorch's count is per thread, but setting it also sets the count that new threads start
    with. So overlapping users all put back what the first of them found.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._found = threading.Lock(), 0, 1

    def __enter__(self) -> None:
        with self._lock:
            current = torch.get_num_threads()
            if not self._users:
                self._found = current
            self._users += 1
            torch.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            torch.set_num_threads(self._found)


_one_thread = _OneThread()


@contextmanager
def working_on(device: torch.device) -> Iterator[None]:
    """Keep this thread's work apart from other fits'. Gradients are off until a step asks."""
    stream = torch.cuda.stream(torch.cuda.Stream(device)) if device.type == "cuda" else None
    with (
        serial_blas(),
        _one_thread,
        stream or nullcontext(),
        torch.autograd.set_multithreading_enabled(False),
        torch.no_grad(),
    ):
        yield


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """A sharp softmax makes numbers so tiny that a CPU multiplies them far slower than zeros."""
    already = bool(torch.tensor(1e-30, dtype=torch.float32) * 1e-10 == 0)
    torch.set_flush_denormal(True)  # for this thread alone
    try:
        yield
    finally:
        torch.set_flush_denormal(already)


class Repeated:
    """A step that works in place on fixed tensors, called many times.

    On CUDA a step is thousands of tiny kernels, and launching them costs more than running them.
    So the first call also records the step as a graph, and later calls replay that.
    """

    def __init__(self, step: Callable[[], None], dice: Dice) -> None:
        self._step, self._dice = step, dice
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._dice.device.type != "cuda":
            with _flushing_denormals():
                self._step()
        elif self._graph is None:
            self._graph = self._run_and_record()
            self._previous = torch.cuda.Event(blocking=True)
        else:
            self._graph.replay()
            # Staying one step ahead keeps the GPU busy, the progress and time limit true, and
            # this thread asleep. A plain synchronize would spin on a core.
            self._previous.synchronize()
            self._previous.record()

    def close(self) -> None:
        if self._graph is not None:
            torch.cuda.current_stream().synchronize()
            with _capturing:
                self._graph = None

    def _run_and_record(self) -> torch.cuda.CUDAGraph:
        torch.cuda.current_stream().synchronize()
        # Streams come from a small pool for each priority, so no running fit can hold this one.
        with _capturing, torch.cuda.stream(torch.cuda.Stream(priority=-1)):
            self._step()
            graph = torch.cuda.CUDAGraph()
            graph.register_generator_state(self._dice.generator)
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                self._step()
            finally:
                graph.capture_end()
            torch.cuda.current_stream().synchronize()
        return graph
