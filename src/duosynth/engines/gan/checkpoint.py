"""A training run's saved place, which only the same rows, settings and seed can resume."""

import hashlib
import time
from pathlib import Path

from duosynth.core.archive import State, ensure, read_archive, write_archive
from duosynth.core.errors import ModelFileError, notify
from duosynth.core.files import new_file
from duosynth.engines.base import FitContext
from duosynth.engines.gan.history import Outcome
from duosynth.engines.gan.players import Players
from duosynth.engines.gan.settings import GanSettings
from duosynth.tables.matrix import Matrix

_FORMAT = 1
_MAY_CHANGE = {"epochs", "time_limit", "device"}
_WORK_PER_SAVE = 20
"""Training time between saves, in multiples of the time that the last save took."""


class Checkpoint:
    def __init__(self, folder: Path, table: Matrix, settings: GanSettings, context: FitContext):
        fixed = settings.model_dump_json(exclude=_MAY_CHANGE)
        run = (_FORMAT, type(settings).__name__, fixed, context.seed, table.fields)
        owners = b"" if table.owners is None else table.owners.tobytes()
        digest = hashlib.sha256(repr(run).encode() + table.values.tobytes() + owners).hexdigest()
        self._name, self._epochs = context.name, settings.epochs
        self._path = folder / f"{context.name}.{digest[:24]}.checkpoint"
        self._next_save = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next_save

    def save(self, outcome: Outcome, players: Players) -> None:
        started = time.monotonic()
        state = State(parts={"outcome": outcome.state(), "players": players.state()})
        with new_file(self._path, force=True) as staged:
            write_archive(state, staged)
        self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def resume(self, players: Players) -> Outcome | None:
        """Put `players` back as they were saved, if this run was."""
        if not self._path.exists():
            if any(self._path.parent.glob(f"{self._name}.*.checkpoint")):
                notify(
                    f"The checkpoints of {self._name} in {self._path.parent} are from other rows, "
                    "settings or another seed, so its training starts from the beginning."
                )
            return None
        try:
            state = read_archive(self._path)
            outcome = Outcome.restore(state.parts["outcome"], len(players.average))
            done = len(outcome.log.history)
            ensure(
                done <= self._epochs, f"it is at epoch {done}, past the {self._epochs} asked for"
            )
            players.restore(state.parts["players"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            reason = error if type(error) is ValueError else "it is unreadable"
            raise ModelFileError(
                f"Cannot resume from {self._path}: {reason}. Delete it to train from the beginning."
            ) from error
        notify(f"Resuming {self._name} from its checkpoint, after epoch {done}.")
        return outcome
