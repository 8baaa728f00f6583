"""The training loop of every GAN: when to stop, which epoch to keep, and when to give up."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from duosynth.core.errors import FitError, notify
from duosynth.core.progress import Advance, progress
from duosynth.core.seeds import derive
from duosynth.engines.base import FitContext
from duosynth.engines.gan.checkpoint import Checkpoint
from duosynth.engines.gan.devices import Repeated
from duosynth.engines.gan.game import Game
from duosynth.engines.gan.history import Epoch, Log, Outcome, Stop
from duosynth.engines.gan.players import Players
from duosynth.engines.gan.settings import GanSettings
from duosynth.engines.gan.weights import Dice
from duosynth.tables.matrix import Floats

_STEPS_PER_SCORE = 250
_SCORED_ROWS = 4000
_LARGEST_LOSS = 1e5


@dataclass(frozen=True)
class Validation:
    rows: int
    score: Callable[[Floats], float]


class Training:
    """One run of a game that has loaded its `rows` training rows."""

    def __init__(
        self, game: Game[GanSettings], rows: int, validation: Validation | None, context: FitContext
    ) -> None:
        self._game, self._settings = game, game.settings
        self._validation, self._context = validation, context
        self._steps = max(rows // game.batch_size, game.settings.min_steps)
        self._dice = Dice(derive(context.seed, "start"), game.device)
        self._players = Players(game, self._dice)
        self._deadline = time.monotonic() + (game.settings.time_limit or math.inf)
        self._history: list[Epoch] = []
        self._generators: dict[int, np.ndarray] = {}
        self._best = 0

    def run(self, checkpoint: Checkpoint | None) -> Outcome:
        if checkpoint and (saved := checkpoint.resume(self._players)):
            self._history, self._generators = list(saved.log.history), saved.generators
            self._best = saved.log.kept_epoch
        total = self._settings.epochs * self._steps
        with (
            progress(f"Training {self._context.name}", total) as advance,
            closing(Repeated(self._players.step, self._dice)) as step,
        ):
            advance(len(self._history) * self._steps)
            while not (stop := self._reason_to_stop()):
                whole = self._train_epoch(step, advance)
                epoch = len(self._history)
                self._review(scored=epoch % math.ceil(_STEPS_PER_SCORE / self._steps) == 0)
                if not whole:
                    return self._finish("time_limit")
                if checkpoint and (checkpoint.due or self._reason_to_stop()):
                    checkpoint.save(self._outcome("epochs"), self._players)
        return self._finish(stop)

    def _reason_to_stop(self) -> Stop | None:
        if not self._history:
            return None
        last, threshold = self._history[-1], self._settings.loss_threshold
        loss = last.critic_loss if self._game.wasserstein else last.generator_loss
        if threshold is not None and abs(loss) <= threshold:
            return "loss_threshold"
        if len(self._history) >= self._settings.epochs:
            return "epochs"
        return "time_limit" if time.monotonic() > self._deadline else None

    def _train_epoch(self, step: Repeated, advance: Advance) -> bool:
        """False if time ran out part of the way through."""
        # Each epoch has a seed of its own, so a checkpoint needs no random state.
        self._dice.generator.manual_seed(derive(self._context.seed, "epoch", len(self._history)))
        self._players.losses.zero_()
        taken = 0
        while taken < self._steps and (not taken or time.monotonic() <= self._deadline):
            step()
            advance(1)
            taken += 1
        generator, critic = (self._players.losses / taken).tolist()
        bounded = abs(generator) < _LARGEST_LOSS and abs(critic) < _LARGEST_LOSS
        if not (bounded and self._players.average.isfinite().all()):
            raise self._diverged(f"its losses ran away in epoch {len(self._history) + 1}")
        self._history.append(Epoch(generator_loss=generator, critic_loss=critic))
        return taken == self._steps

    def _review(self, *, scored: bool, keep: bool = False) -> None:
        """Score the latest epoch, and keep its generator if that is the best or a snapshot."""
        epoch, snapshots = len(self._history), self._settings.snapshots
        validation = self._validation if scored else None
        if not (validation or keep or epoch in snapshots):
            return
        # The same noise for every epoch, so that only the generators differ.
        dice = Dice(derive(self._context.seed, "review"), self._game.device)
        frozen = self._game.freeze(self._players.average, dice)
        if validation:
            score = validation.score(self._game.sample(frozen, _SCORED_ROWS, dice))
            if all(earlier.score is None or earlier.score <= score for earlier in self._history):
                self._best = epoch
            self._history[-1] = self._history[-1].model_copy(update={"score": score})
        self._generators[epoch] = frozen.cpu().numpy()
        wanted = {self._best, *snapshots, *([epoch] if keep else [])}
        self._generators = {at: kept for at, kept in self._generators.items() if at in wanted}

    def _finish(self, stop: Stop) -> Outcome:
        last = len(self._history)
        # After an early stop, the last generator stands in for the snapshots never reached.
        keep = not self._validation or max(self._settings.snapshots, default=0) > last
        self._review(scored=self._history[-1].score is None, keep=keep)
        self._best = self._best or last
        self._refuse_stuck(torch.from_numpy(self._generators[self._best]))
        if stop == "time_limit":
            notify(
                f"Training {self._context.name} reached its time limit in epoch {last} "
                f"of {self._settings.epochs}."
            )
        return self._outcome(stop)

    def _refuse_stuck(self, frozen: Tensor) -> None:
        """Bounded outputs can keep the losses finite while the weights run away."""
        game = self._game
        vectors = game.generate(game.generator.unpack(frozen.to(game.device)), 256, self._dice)
        offsets = vectors[: len(game.encoding.numbers)]
        stuck = (offsets.abs() > 0.9999) | ((offsets - offsets[:, :1]).abs() < 1e-4)
        if stuck.float().mean() > 0.5:
            raise self._diverged("most of its numbers are stuck at their limits or at one value")

    def _outcome(self, stop: Stop) -> Outcome:
        log = Log(
            device="cuda" if self._players.average.is_cuda else "cpu",
            steps_per_epoch=self._steps,
            validation_rows=self._validation.rows if self._validation else 0,
            stopped_by=stop,
            kept_epoch=self._best,
            history=tuple(self._history),
        )
        return Outcome(log, self._generators)

    def _diverged(self, symptom: str) -> FitError:
        return FitError(
            f"Training {self._context.name} diverged: {symptom}. "
            "Lower learning_rate and critic_learning_rate, or try another seed."
        )
