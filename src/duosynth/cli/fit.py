from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from duosynth.cli.options import MODEL, Checkpoints, Data, Force, with_recipe
from duosynth.cli.reading import READ
from duosynth.core.files import check_new_file, spare_inputs, user_path

if TYPE_CHECKING:
    from duosynth.recipe.model import Recipe


@with_recipe(MODEL, READ)
def command(
    recipe: "Recipe",
    context: Context,
    data: Data,
    out: Annotated[
        Path, Option(metavar="MODEL", parser=user_path, help="The model file to write.")
    ],
    checkpoints: Checkpoints = None,
    force: Force = False,
) -> None:
    """Fit a model to the whole table, and save it."""
    from duosynth.engines.registry import blueprint
    from duosynth.synthesizer.api import Synthesizer

    spare_inputs([out], data)
    spare_inputs([out], context.params["recipe"], what="recipe")
    check_new_file(out, force=force)
    plan = blueprint(recipe.engine, recipe.settings, single=recipe.single)
    shareable = plan.engine_type.traits.private
    Synthesizer(recipe=recipe).fit(data, checkpoints=checkpoints).save(out, force=force)
    advice = "Its guarantee covers this file" if shareable else "Keep it as private as the table"
    print(f"Wrote the model to {out}. {advice}.")
