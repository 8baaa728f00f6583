from typing import TYPE_CHECKING

from typer import Context

from duosynth.cli.options import MODEL, NOISE_LOSS, Data, Flags, Force, OutFolder, flag, with_recipe
from duosynth.cli.reading import READ

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe

_SEARCH: Flags = {
    "tune__trials": flag(int, "--trials", "How many candidates to try.", "N"),
    "tune__minutes": flag(float, "--minutes", "Start no trial after this long.", "M"),
    "tune__criterion": flag(
        str,
        "--criterion",
        "synthetic-real (default; among trials that do not fail the audit) or synthetic-synthetic.",
        "PAIRING",
    ),
}


@with_recipe(_SEARCH, NOISE_LOSS, MODEL, READ)
def command(
    recipe: "Recipe", context: Context, data: Data, out: OutFolder, force: Force = False
) -> None:
    """Search an engine's settings, and write the best as a recipe. Run it again to resume."""
    from duosynth.studies.tune.api import tune

    search = tune(data, recipe, out, force=force, recipe_file=context.params["recipe"])
    rate = search.trials[0].tpr(search.criterion)
    print(
        f"Trial {search.winner} of {len(search.trials)} won, with a TPR of {rate:.1%} at 5% FPR "
        f"({search.criterion}); {search.discarded} discarded. See {out / 'report.html'}.\n"
        f"Next: duosynth release DATA --recipe {out / 'recipe.toml'} --out DIR"
    )
