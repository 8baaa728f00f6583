"""The `tgan` engine (Xu and Veeramachaneni, 2018). Fitted per class, it is Duo-GAN."""

from collections.abc import Mapping
from typing import ClassVar

from torch import Tensor
from torch.nn.functional import layer_norm, softplus

from duosynth.engines.gan.diverse import DiverseGame
from duosynth.engines.gan.engine import GanEngine
from duosynth.engines.gan.settings import RECURRENT_SEARCH, RecurrentSettings, Share
from duosynth.engines.gan.weights import Dice, Weights
from duosynth.engines.search import Dimension


class TganSettings(RecurrentSettings):
    weight_decay: Share = 1e-5


class TganGame(DiverseGame[TganSettings]):
    betas = (0.5, 0.999)
    gradient_limit = 5.0
    wasserstein = False

    def critic_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor:
        of_real, of_fake = self.score(critic, dice, real, fake)
        return (softplus(-of_real) + softplus(of_fake)).mean()

    def generator_loss(self, critic: Weights, real: Tensor, fake: Tensor, dice: Dice) -> Tensor:
        _, of_fake = self.score(critic, dice, real, fake)
        # One row is added to each count, since a rare category is absent from most batches.
        wanted, made = (
            batch[len(self.encoding.numbers) : self.encoding.width].mean(dim=1)
            + 1 / self.batch_size
            for batch in (real, fake)
        )
        return softplus(-of_fake).mean() + (made * (made / wanted).log()).sum()

    def _normalise(self, signal: Tensor) -> Tensor:
        """Batch norm over real and generated rows together. Apart, it would hide a shifted mean."""
        return layer_norm(signal, signal.shape[1:])


class TganEngine(GanEngine[TganSettings]):
    settings_type = TganSettings
    game_type = TganGame
    search_space: ClassVar[Mapping[str, Dimension]] = RECURRENT_SEARCH
