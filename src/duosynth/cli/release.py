from typing import TYPE_CHECKING

from typer import Exit

from duosynth.cli.console import EXIT_FAIL
from duosynth.cli.evaluate import AUDIT
from duosynth.cli.options import (
    MODEL,
    SIZE,
    Checkpoints,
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

_HOLDOUT: Flags = {
    "holdout_share": flag(
        float, "--holdout-share", "The share of rows kept back for the audit. Default: 0.3.", "S"
    )
}


@with_recipe(MODEL, SIZE, _HOLDOUT, AUDIT, READ)
def command(
    recipe: "Recipe",
    data: Data,
    out: OutFolder,
    checkpoints: Checkpoints = None,
    force: Force = False,
) -> None:
    """Make a synthetic table, audit it, and write what may be shared."""
    from duosynth.releasing.api import release

    made = release(data, out=out, recipe=recipe, checkpoints=checkpoints, force=force)
    print(made.report)
    print(f"Report: {made.private / 'report.html'} (keep {made.private} private)")
    if made.synthetic is None:
        print("Nothing was written to share.")
        raise Exit(EXIT_FAIL)
    print(f"To share: {made.synthetic}, with the datasheet beside it")
