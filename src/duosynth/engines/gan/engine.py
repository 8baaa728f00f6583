"""A game as an engine: encode the rows, train, keep the generator, and sample from it."""

from copy import copy
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import torch

from duosynth.core.archive import State, ensure
from duosynth.core.errors import FitError, SettingError
from duosynth.core.seeds import stream
from duosynth.engines.base import Engine, FitContext, Traits
from duosynth.engines.gan.checkpoint import Checkpoint
from duosynth.engines.gan.devices import CPU, choose_device, working_on
from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.game import Game
from duosynth.engines.gan.history import Outcome
from duosynth.engines.gan.mixture import Method
from duosynth.engines.gan.segments import Segments
from duosynth.engines.gan.settings import GanSettings
from duosynth.engines.gan.training import Training, Validation
from duosynth.engines.gan.weights import Dice
from duosynth.engines.missing import from_flags
from duosynth.tables.matrix import Floats, Matrix

Settings = TypeVar("Settings", bound=GanSettings)
MAX_WEIGHTS = 100_000_000
_MOST_VALIDATION_ROWS = 4000
_FEWEST_VALIDATION_ROWS = 100
"""With fewer, the choice of epoch is noise, and a small class cannot spare them."""


class GanEngine(Engine[Settings]):
    traits = Traits(has_epochs=True)
    game_type: ClassVar[type[Game[Any]]]
    mode_method: ClassVar[Method] = "likeliest"

    def details(self) -> dict[str, Any]:
        return self._outcome.log.model_dump(mode="json") if self.fields else {}

    def at_epoch(self, epoch: int) -> Self:
        earlier = copy(self)
        if self.fields:
            earlier._outcome = self._outcome.at_epoch(epoch)
        return earlier

    def _fit(self, table: Matrix, context: FitContext) -> None:
        device, settings = choose_device(self.settings.device), self.settings
        folder, rng = context.checkpoints, stream(context.seed, "rows")
        checkpoint = None if folder is None else Checkpoint(folder, table, settings, context)
        rows, validation = self._set_aside(table, context, rng)
        # Filled-in numbers repeat the known ones, which must not look like values many rows hold.
        from_flags(rows.values, self.outer_fields)
        segments = Segments.find(rows, settings.most_segments, stream(context.seed, "segments"))
        method = "banded" if len(segments) > 1 else self.mode_method
        encoding = Encoding.fit(rows, settings.modes, settings.spread, method, segments)
        try:
            with working_on(device):
                game = self.game_type(encoding, settings, device)
                _check_size(game)
                game.load(rows.values, rng)
                self._outcome = Training(game, len(rows), validation, context).run(checkpoint)
        except torch.OutOfMemoryError as error:
            raise FitError(
                "The GPU ran out of memory. Lower batch_size, or set device=cpu."
            ) from error
        self._game = self.game_type(encoding, settings, CPU)

    def _set_aside(
        self, table: Matrix, context: FitContext, rng: np.random.Generator
    ) -> tuple[Matrix, Validation | None]:
        """A copy of the rows to train on, and the score against the others."""
        order, score = rng.permutation(len(table)), context.score
        count = min(int(self.settings.validation_share * len(table)), _MOST_VALIDATION_ROWS)
        if score is None or count < _FEWEST_VALIDATION_ROWS:
            return table.take(order), None
        held = table.take(order[:count])
        validation = Validation(count, lambda made: score(Matrix(table.fields, made), held))
        return table.take(order[count:]), validation

    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        frozen = torch.from_numpy(self._outcome.generators[self._outcome.log.kept_epoch])
        with working_on(CPU):
            return self._game.sample(frozen, rows, Dice(int(rng.integers(2**63)), CPU))

    def _state(self) -> State:
        parts = {"encoding": self._game.encoding.state(), "outcome": self._outcome.state()}
        return State(parts=parts)

    def _restore(self, state: State) -> None:
        encoding = Encoding.restore(state.parts["encoding"], self.fields, self.settings.spread)
        self._game = self.game_type(encoding, self.settings, CPU)
        self._outcome = Outcome.restore(state.parts["outcome"], self._game.generator.size)
        ensure(self._outcome.log.kept_epoch > 0, "it has no generator")


def _check_size(game: Game[Any]) -> None:
    if (size := game.generator.size + game.critic.size) > MAX_WEIGHTS:
        raise SettingError(
            f"These networks would have {size:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            "Use narrower layers or fewer columns."
        )
