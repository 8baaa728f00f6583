from typing import TYPE_CHECKING

from duosynth.cli import options
from duosynth.cli.options import Data, Force, OutFolder, with_recipe
from duosynth.cli.reading import READ

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe


@with_recipe(
    options.NOISE_LOSS,
    options.TARGET,
    options.TIME,
    options.RECIPE,
    options.SEED,
    options.CLUSTER,
    READ,
)
def command(recipe: "Recipe", data: Data, out: OutFolder, force: Force = False) -> None:
    """Find the most noise that the rows can take, and write it into a recipe."""
    from duosynth.studies.tune.api import choose_noise

    sweep = choose_noise(data, recipe, out, force=force)
    print("noise  training rows only  both sets  (TPR at 5% FPR)")
    for point in sweep.points:
        print(f"{point.noise:5g}  {point.training_only:18.1%}  {point.both_sets:9.1%}")
    print(f"Chose {sweep.chosen:g}. Wrote {out / 'recipe.toml'} and {out / 'report.html'}.")
