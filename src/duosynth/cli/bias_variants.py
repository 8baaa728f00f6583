from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from duosynth.cli import options
from duosynth.cli.options import Flags, Force, OutFolder, flag, with_recipe
from duosynth.core.errors import notify
from duosynth.core.files import user_path

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe

_BIAS: Flags = {
    "bias__group": flag(str, "--group", 'The minority, as in "age>50".', "CONDITION"),
    "bias__variants": flag(list[int], "--variant", "Only this one; 0 is base. Repeatable.", "N"),
    "bias__minority_share": flag(float, "--minority-share", "In variant 1: 0.1.", "S"),
    "bias__balanced_share": flag(float, "--balanced-share", "In variants 2 to 5: 0.5.", "S"),
    "bias__prevalence_ratio": flag(float, "--prevalence-ratio", "In variants 2 and 4: 5.", "R"),
    "bias__majority_tpr": flag(float, "--majority-tpr", "In variants 3 and 5: 0.9.", "T"),
    "bias__minority_tpr": flag(float, "--minority-tpr", "In variants 3 and 5: 0.05.", "T"),
}


@with_recipe(_BIAS, options.TIME, options.SIZE, options.RECIPE, options.SEED, options.CLUSTER)
def command(
    recipe: "Recipe",
    model: Annotated[
        Path,
        Argument(parser=user_path, help="A model file from `fit` or `release`."),
    ],
    out: OutFolder,
    force: Force = False,
) -> None:
    """Write a base table and five variants, each biased against a group in a known way."""
    from duosynth.studies.bias.api import write_variants

    options.note_unused_filters(recipe)
    reports = write_variants(model, recipe, out, force=force)
    notify("These rows are unaudited. Check each table with `duosynth evaluate` before sharing.")
    print("table      TPR at 5% FPR  FPR ratio")
    for report in reports:
        found = (report.tpr_at_5pct, report.fpr_ratio)
        tpr, ratio = ("-" if figure is None else f"{figure.value:.3f}" for figure in found)
        print(f"{report.name:9}  {tpr:>13}  {ratio:>9}")
    print(f"Wrote the tables, report.html and report.json to {out}.")
