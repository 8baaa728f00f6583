"""One step of training: the critic's updates, then the generator's."""

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from duosynth.core.archive import State
from duosynth.engines.gan.game import Game
from duosynth.engines.gan.settings import GanSettings
from duosynth.engines.gan.weights import Dice


class Player:
    """One network's weights and their Adam moments."""

    def __init__(self, flat: Tensor, rate: float, game: Game[GanSettings]) -> None:
        self.flat = flat.requires_grad_()
        self.steps = flat.new_zeros(())
        self._mean, self._square = torch.zeros_like(flat), torch.zeros_like(flat)
        self._rate, self._game = rate, game

    def descend(self, loss: Tensor) -> None:
        (gradient,) = torch.autograd.grad(loss, self.flat)
        if limit := self._game.gradient_limit:
            gradient.clamp_(-limit, limit)
        with torch.no_grad():
            adam(
                [self.flat],
                [gradient],
                [self._mean],
                [self._square],
                [],
                [self.steps],
                fused=True,
                amsgrad=False,
                beta1=self._game.betas[0],
                beta2=self._game.betas[1],
                lr=self._rate,
                weight_decay=self._game.settings.weight_decay,
                eps=1e-8,
                maximize=False,
            )

    def tensors(self) -> list[Tensor]:
        return [self.flat, self.steps, self._mean, self._square]


class Players:
    """All that training changes. A step works in place, so that CUDA can replay it."""

    def __init__(self, game: Game[GanSettings], dice: Dice) -> None:
        self._game, self._dice = game, dice
        settings = game.settings
        self._generator = Player(game.generator.initial(dice), settings.learning_rate, game)
        self._critic = Player(game.critic.initial(dice), settings.critic_learning_rate, game)
        self.average = self._generator.flat.detach().clone()
        """A moving average of the generator, which circles less than the generator does."""
        self.losses = self.average.new_zeros(2)
        """The generator's and the critic's, summed over the steps since they were zeroed."""

    def step(self) -> None:
        game, dice, rows = self._game, self._dice, self._game.batch_size
        if earlier := game.settings.critic_steps - 1:
            dealt = game.deal(game.generator.unpack(self._generator.flat), earlier * rows, dice)
            for real, fake in zip(
                dealt.real.split(rows, 1), dealt.fake.split(rows, 1), strict=True
            ):
                self._train_critic(real, fake)
        with torch.enable_grad():
            # The critic's last batch serves the generator too, which saves generating another.
            dealt = game.deal(game.generator.unpack(self._generator.flat), rows, dice)
            critic_loss = self._train_critic(dealt.real, dealt.fake.detach())
            critic = game.critic.unpack(self._critic.flat.detach())
            loss = game.generator_loss(critic, dealt.real, dealt.fake, dice) + dealt.penalty
            self._generator.descend(loss)
        self.losses += torch.stack([loss, critic_loss])
        # Early on the average spans only the last tenth of the steps, so it forgets the start.
        pace = (10 / (self._generator.steps + 9)).clamp_(min=1 - game.settings.averaging)
        self.average.lerp_(self._generator.flat, pace)

    def state(self) -> State:
        tensors = enumerate(self._tensors())
        return State(arrays={str(at): np.array(t.detach().cpu().numpy()) for at, t in tensors})

    def restore(self, state: State) -> None:
        tensors = self._tensors()
        saved = [state.array(str(at), np.float32, *t.shape) for at, t in enumerate(tensors)]
        for tensor, array in zip(tensors, saved, strict=True):
            tensor.copy_(torch.from_numpy(array))

    def _tensors(self) -> list[Tensor]:
        return [self.average, *self._generator.tensors(), *self._critic.tensors()]

    def _train_critic(self, real: Tensor, fake: Tensor) -> Tensor:
        with torch.enable_grad():
            critic = self._game.critic.unpack(self._critic.flat)
            loss = self._game.critic_loss(critic, real, fake, self._dice)
            self._critic.descend(loss)
        return loss.detach()
