from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from duosynth.cli.console import EXIT_FAIL
from duosynth.cli.options import RECIPE, SEED, TARGET, Flags, Force, OutFolder, flag, with_recipe
from duosynth.cli.reading import READ

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe

AUDIT: Flags = {
    "strict": flag(bool, "--strict", "Treat an inconclusive verdict as a failure."),
    "audit__classifiers": flag(
        str, "--classifiers", "quick (default), all, or one classifier's name.", "SET"
    ),
}
_TIME: Flags = {"time": flag(str, "--time", "Also score on a split by this column.", "COL")}


@with_recipe(TARGET, _TIME, AUDIT, RECIPE, SEED, READ)
def command(
    recipe: "Recipe",
    synthetic: Annotated[str, Argument(metavar="SYNTHETIC", help="A table from any generator.")],
    train: Annotated[str, Option(metavar="FILE", help="The real rows that it was made from.")],
    holdout: Annotated[str, Option(metavar="FILE", help="Real rows that it never saw.")],
    out: OutFolder,
    force: Force = False,
) -> None:
    """Audit a synthetic table's privacy, usefulness and resemblance."""
    from duosynth.report.api import evaluate_into

    report = evaluate_into(out, synthetic, train, holdout, recipe, force=force)
    print(report)
    print(f"Report: {out / 'report.html'} (keep it private)")
    if report.verdict == "fail":
        raise Exit(EXIT_FAIL)
