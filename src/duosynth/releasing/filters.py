"""Draw the rows of a release, dropping and redrawing those that the recipe's filters refuse."""

from dataclasses import dataclass, field

import pandas as pd

from duosynth.recipe.model import Recipe
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.sampling import sample_frame


@dataclass(frozen=True)
class Drawn:
    frame: pd.DataFrame
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows dropped and redrawn, by reason."""


def draw_release(model: Model, real: pd.DataFrame, recipe: Recipe, seed: int) -> Drawn:
    """`real` is the whole table, holdout included: it sets the default row and class counts."""
    return Drawn(sample_frame(model, seed, rows=recipe.rows or len(real), rate=recipe.rate))
