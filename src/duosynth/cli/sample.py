from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from duosynth.cli.options import (
    CLUSTER,
    RECIPE,
    SEED,
    SIZE,
    Force,
    note_unused_filters,
    with_recipe,
)
from duosynth.core.errors import notify
from duosynth.core.files import spare_inputs, user_path

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe


@with_recipe(SIZE, RECIPE, SEED, CLUSTER)
def command(
    recipe: "Recipe",
    model: Annotated[Path, Argument(help="A model file from `fit` or `release`.")],
    out: Annotated[str, Option(metavar="FILE", help="Its extension picks the format.")],
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="COL=VALUE, or with != < <= > >=. Repeatable."),
    ] = None,
    force: Force = False,
) -> None:
    """Draw unaudited rows from a saved model."""
    from duosynth.synthesizer.api import Synthesizer
    from duosynth.tables.io.api import describe_source
    from duosynth.tables.io.formats.urls import is_url

    if not is_url(out):
        spare_inputs([user_path(out)], model, what="model")
    note_unused_filters(recipe)
    loaded = Synthesizer.load(model, cluster=recipe.cluster)
    loaded.sample_to(out, recipe.rows, rate=recipe.rate, where=where, seed=recipe.seed, force=force)
    notify("These rows are unaudited. Use `duosynth release` for rows that you will hand over.")
    print(f"Wrote {describe_source(out)}.")
