"""The one place where real rows enter a model."""

from pathlib import Path

from duosynth.core.cluster import on_cluster
from duosynth.core.seeds import derive
from duosynth.engines.base import FitContext
from duosynth.engines.registry import blueprint
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.learning import learn_openly
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.scoring import resemblance
from duosynth.tables.io.api import TableSource, load_table


def fit_model(
    source: TableSource, recipe: Recipe, seed: int, *, checkpoints: Path | None = None
) -> Model:
    plan = blueprint(recipe.engine, recipe.settings, single=recipe.single)
    context = FitContext(derive(seed, "fit"), score=resemblance, checkpoints=checkpoints)
    with on_cluster(recipe.cluster):
        return learn_openly(load_table(source, recipe), recipe, plan, context)
