"""The one place where real rows enter a model."""

from pathlib import Path

from duosynth.core.cluster import on_cluster
from duosynth.core.errors import SettingError, notify, require_extra
from duosynth.core.seeds import derive
from duosynth.engines.base import FitContext
from duosynth.engines.registry import Blueprint, blueprint
from duosynth.recipe.model import Recipe
from duosynth.synthesizer.learning import learn_openly
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.scoring import resemblance
from duosynth.tables.io.api import TableSource, load_table


def check_extras(plan: Blueprint) -> None:
    """`blueprint` has checked those that sampling needs too."""
    if plan.engine_type.traits.private:
        require_extra("dp", f"Fitting the {plan.name!r} engine", "opendp", "mbi", "filelock")


def check_fit(recipe: Recipe) -> Blueprint:
    """The recipe's engine, unless the fit can be refused without reading the table."""
    plan = blueprint(recipe.engine, recipe.settings, single=recipe.single)
    check_extras(plan)
    if plan.engine_type.traits.private:
        from duosynth.synthesizer.private.learning import check_private

        check_private(recipe, plan)
    elif recipe.budget.ledger is not None:
        raise SettingError(
            f"The recipe keeps a privacy ledger, but the {plan.name!r} engine has no ε to enter "
            "in it. Use --engine dp, or remove [budget]."
        )
    return plan


def fit_model(
    source: TableSource, recipe: Recipe, seed: int, *, checkpoints: Path | None = None
) -> Model:
    plan = check_fit(recipe)
    if plan.engine_type.traits.private:
        from duosynth.synthesizer.private.learning import learn_privately

        # It is given neither the seed nor the cluster: the rows stay with their accountant.
        return learn_privately(load_table(source, recipe), recipe, plan)
    if checkpoints is not None and recipe.cluster is not None:
        notify("Ignored --checkpoints: on a cluster, they would be left on the workers' disks.")
        checkpoints = None
    context = FitContext(derive(seed, "fit"), score=resemblance, checkpoints=checkpoints)
    with on_cluster(recipe.cluster):
        return learn_openly(load_table(source, recipe, capped=True), recipe, plan, context)
