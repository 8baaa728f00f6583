from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Option

from duosynth.cli.options import (
    CLUSTER,
    RECIPE,
    SEED,
    SETTINGS,
    TARGET,
    Data,
    Flags,
    Force,
    OutFolder,
    flag,
    with_recipe,
)
from duosynth.cli.reading import READ

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe

COMPARE: Flags = {
    "compare__engines": flag(
        str, "--engines", "As in trees,duo-gan,tgan:single,dp:epsilon=3.", "A,B,..."
    ),
    "compare__epochs": flag(
        str, "--epochs", "Score each GAN at these epochs of one run, as in 10,20,50.", "N,N,..."
    ),
    "compare__experiments": flag(
        str, "--experiments", "Any of pca, mixing and rebalancing.", "A,B,..."
    ),
}
Functions = Annotated[
    list[str] | None,
    Option(
        metavar="FILE:FUNCTION",
        help="Run your Python function to add features, before and after generation. Repeatable.",
    ),
]
Holdout = Annotated[
    str | None, Option(metavar="FILE", help="Test on these real rows, and train on all of DATA.")
]
_SHOWN = ["engine", "epoch", "f1", "pr_auc", "detector_auc", "verdict", "fit_seconds"]


@with_recipe(TARGET, COMPARE, SETTINGS, RECIPE, SEED, CLUSTER, READ)
def command(
    recipe: "Recipe",
    data: Data,
    out: OutFolder,
    holdout: Holdout = None,
    features: Functions = None,
    force: Force = False,
) -> None:
    """Score several engines on one split, in one report. Run it again to resume."""
    from duosynth.studies.compare.api import compare
    from duosynth.studies.experiments.features import load_function

    loaded = {reference: load_function(reference) for reference in features or []}
    uses = Counter(name for name, _ in loaded.values())
    functions = {
        name if uses[name] == 1 else reference: function
        for reference, (name, function) in loaded.items()
    }
    comparison = compare(
        data, out=out, holdout=holdout, features=functions, recipe=recipe, force=force
    )
    for table in (comparison.table()[_SHOWN], comparison.experiments()):
        if not table.empty:
            cells = table.dropna(axis="columns", how="all").round(3).astype("string").fillna("")
            print(cells.to_string(index=False), end="\n\n")
    print(f"Wrote {out / 'report.html'} and report.json. Keep {out} as private as the table.")
