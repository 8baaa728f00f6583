"""The `wtgan` engine (Brenninkmeijer, 2019). Fitted per class, it is DW-GAN."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from torch import Tensor

from duosynth.engines.gan.diverse import DiverseGame
from duosynth.engines.gan.engine import GanEngine
from duosynth.engines.gan.game import gradient_penalty, slopes_between
from duosynth.engines.gan.settings import RECURRENT_SEARCH, Penalty, RecurrentSettings, Share
from duosynth.engines.gan.weights import Dice, Weights
from duosynth.engines.search import Dimension


class WtganSettings(RecurrentSettings):
    weight_decay: Share = 0.0
    dropout: Share = 0.0
    gradient_penalty: Penalty = 10.0


class WtganGame(DiverseGame[WtganSettings]):
    betas = (0.0, 0.9)

    def critic_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor:
        of_real, of_fake = self.score(critic, dice, real, fake)
        penalty = gradient_penalty(
            slopes_between(partial(self.score, critic, dice), real, fake, dice)
        )
        return (of_fake - of_real).mean() + self.settings.gradient_penalty * penalty

    def generator_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor:
        return -self.score(critic, dice, fake).mean()

    def _normalise(self, signal: Tensor) -> Tensor:
        """Layer norm: each row by itself."""
        centred = signal - signal.mean(dim=0)
        return centred * ((centred * centred).mean(dim=0) + 1e-5).rsqrt()


class WtganEngine(GanEngine[WtganSettings]):
    settings_type = WtganSettings
    game_type = WtganGame
    search_space: ClassVar[Mapping[str, Dimension]] = RECURRENT_SEARCH
