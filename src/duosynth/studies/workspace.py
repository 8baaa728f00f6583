"""Finished work, filed under a digest of all it depends on, so nothing stale is ever reused."""

import hashlib
import json
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import pandas as pd
from pydantic import Field, ValidationError

from duosynth.core.errors import DuosynthError
from duosynth.core.executor import run_tasks
from duosynth.core.files import new_file
from duosynth.core.records import Record
from duosynth.core.seeds import or_fresh

Value = TypeVar("Value")
Saved = TypeVar("Saved", bound=Record)


class Failure(Record):
    message: str
    trace: str | None = None
    """Of an unexpected error. It may quote a cell, so it goes to the private JSON only."""

    @classmethod
    def of(cls, error: Exception) -> Self:
        if isinstance(error, DuosynthError):
            return cls(message=str(error))
        return cls(
            message=f"An unexpected {type(error).__name__}; its trace is in report.json.",
            trace="".join(traceback.format_exception(error)),
        )


class _Seed(Record):
    seed: int = Field(ge=0, lt=2**63)


@dataclass(frozen=True)
class Job(Generic[Saved]):
    key: str
    call: Callable[[], Saved]
    """A partial of an importable function, so that it can travel to a cluster."""


@dataclass(frozen=True)
class Workspace:
    """Only the calling process writes here: a cluster's workers need not share its disk."""

    folder: Path

    @property
    def seed_file(self) -> Path:
        return self.folder / "seed.json"

    def seed(self, given: int | None) -> int:
        """The one given, or else the first run's, so that an unseeded run resumes."""
        first = self.result(Job(self.seed_file.stem, lambda: _Seed(seed=or_fresh(given))), _Seed)
        return first.seed if given is None else given

    def read(self, key: str, kind: type[Saved]) -> Saved | None:
        try:
            return kind.model_validate_json((self.folder / f"{key}.json").read_bytes())
        except (OSError, ValidationError):
            return None  # absent or damaged: the work is done again

    def write(self, key: str, record: Record) -> None:
        with new_file(self.folder / f"{key}.json", force=True) as staged:
            staged.write_text(record.model_dump_json(), encoding="utf-8")

    def result(self, job: Job[Saved], kind: type[Saved]) -> Saved:
        """Of a job without which nothing can go on: it runs here, and its errors are raised."""
        if (saved := self.read(job.key, kind)) is None:
            saved = job.call()
            self.write(job.key, saved)
        return saved

    def results(
        self, jobs: Iterable[Job[Saved] | Failure], kind: type[Saved]
    ) -> Iterator[Saved | Failure]:
        """Each job's result in order, computed only if not yet saved. Failures are not saved."""
        keys: list[str | None] = []

        def tasks() -> Iterator[Any]:
            for job in jobs:
                known = job if isinstance(job, Failure) else self.read(job.key, kind)
                keys.append(job.key if isinstance(job, Job) and known is None else None)
                yield known or job

        for index, result in enumerate(run_tasks(_settle, tasks())):
            if (key := keys[index]) and not isinstance(result, Failure):
                self.write(key, result)
            yield result


def attempt(call: Callable[[], Value]) -> Value | Failure:
    """Whatever goes wrong with one engine becomes a visible result, and the others go on."""
    try:
        return call()
    except CancelledError:
        raise
    except Exception as error:
        return Failure.of(error)


def digest(*parts: Any) -> str:
    """Of frames and JSON data, and of this version of duosynth."""
    text = json.dumps([version("duosynth"), *parts], sort_keys=True, default=_frame_digest)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _frame_digest(frame: pd.DataFrame) -> list[Any]:
    cells = pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes()
    types = list(map(_type_of, frame.dtypes))
    return [list(frame.columns), types, hashlib.sha256(cells).hexdigest()]


def _type_of(dtype: object) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        return [bool(dtype.ordered), str(dtype.categories.dtype), *map(repr, dtype.categories)]
    return str(dtype)


def _settle(task: Job[Any] | Record) -> Any:
    return attempt(task.call) if isinstance(task, Job) else task
