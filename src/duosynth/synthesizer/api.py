"""The user's model object."""

from collections.abc import Mapping
from typing import Any, Self

from duosynth.core.cluster import on_cluster
from duosynth.core.errors import DuosynthError, notify
from duosynth.core.files import PathLike, user_path
from duosynth.core.seeds import derive, or_fresh
from duosynth.engines.registry import blueprint
from duosynth.recipe.model import Label, RecipeSource, load_recipe
from duosynth.synthesizer.fitting import fit_model
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.planning import Where
from duosynth.synthesizer.sampling import sample_batches, sample_frame
from duosynth.synthesizer.storage import load_model, save_model
from duosynth.tables.io.api import TableSource, check_destination, present, write_batches


class Synthesizer:
    """Learns a table and draws synthetic rows like it. Arguments win over the `recipe`."""

    def __init__(
        self,
        engine: str | None = None,
        *,
        target: str | None = None,
        positive: Label | None = None,
        drop_tiny_classes: bool | None = None,
        time: str | None = None,
        single: bool | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        cluster: str | None = None,
        recipe: RecipeSource = None,
    ) -> None:
        self._recipe = load_recipe(
            recipe,
            engine=engine,
            target=target,
            positive=positive,
            drop_tiny_classes=drop_tiny_classes,
            time=time,
            single=single,
            settings=settings,
            seed=seed,
            cluster=cluster,
        )
        blueprint(self._recipe.engine, self._recipe.settings, single=self._recipe.single)
        self._seed = or_fresh(self._recipe.seed)
        self._fitted: Model | None = None
        self._loaded = False
        self._unseeded_samples = 0

    def fit(self, data: TableSource, *, checkpoints: PathLike | None = None) -> Self:
        """Learn a frame or a file. Engines that train in epochs resume from `checkpoints`."""
        self._notify_of_lost_recipe()
        folder = None if checkpoints is None else user_path(checkpoints)
        self._fitted = fit_model(data, self._recipe, self._seed, checkpoints=folder)
        self._unseeded_samples = 0
        return self

    def sample(
        self,
        rows: int | None = None,
        *,
        rate: float | None = None,
        where: Where = None,
        seed: int | None = None,
    ) -> Any:
        """Unaudited rows, as the kind of frame that was fitted. Each unseeded call differs.

        `where` is a condition such as "age>50", or several, that every row must meet.
        """
        asked = self._recipe.updated(rows=rows, rate=rate, seed=seed)
        with on_cluster(asked.cluster):
            frame = sample_frame(
                self._model, self._sample_seed(seed), rows=asked.rows, rate=asked.rate, where=where
            )
        return present(frame, self._model.description.layout)

    def sample_to(
        self,
        destination: PathLike,
        rows: int | None = None,
        *,
        rate: float | None = None,
        where: Where = None,
        seed: int | None = None,
        force: bool = False,
    ) -> None:
        """Stream what `sample` would return to a file, in constant memory."""
        asked = self._recipe.updated(rows=rows, rate=rate, seed=seed)
        check_destination(destination, force=force, rows=asked.rows)
        with on_cluster(asked.cluster):
            batches = sample_batches(
                self._model, self._sample_seed(seed), rows=asked.rows, rate=asked.rate, where=where
            )
            write_batches(batches, destination, self._model.description.layout, force=force)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """`X` and `y` with synthetic rows added until the classes balance. See `Resampler`."""
        from duosynth.synthesizer.resampler import Resampler  # it loads scikit-learn

        self._notify_of_lost_recipe()
        return Resampler(recipe=self._recipe, random_state=self._seed).fit_resample(X, y)

    def details(self) -> dict[str, Any]:
        """The engine, its settings, what each generator reports, and the preparation steps."""
        steps = self._model.description.preparation
        return self._model.details() | {"preparation": steps and steps.model_dump(mode="json")}

    def save(self, path: PathLike, *, force: bool = True) -> None:
        """Write the model file. It holds neither the seed nor the recipe."""
        save_model(self._model, user_path(path), force=force)

    @classmethod
    def load(cls, path: PathLike, *, cluster: str | None = None) -> Self:
        """A saved model. Fitted again, it keeps only its engine, settings and target."""
        model = load_model(user_path(path))
        plan = model.engine.blueprint
        loaded = cls(
            plan.name,
            target=model.description.classes.target,
            single=plan.single,
            settings=plan.settings.model_dump(mode="json"),
            cluster=cluster,
        )
        loaded._fitted, loaded._loaded = model, True
        return loaded

    @property
    def _model(self) -> Model:
        if self._fitted is None:
            raise DuosynthError("This Synthesizer is not fitted. Call fit() or Synthesizer.load().")
        return self._fitted

    def _notify_of_lost_recipe(self) -> None:
        if self._loaded:
            notify(
                "A model file does not hold its recipe, so this fit keeps only the saved model's "
                "engine, settings and target. A column that was declared an identifier may come "
                "back with its real values. To keep declared columns, rules, time and the other "
                "options, fit a new Synthesizer with the original arguments or recipe."
            )

    def _sample_seed(self, seed: int | None) -> int:
        if seed is not None:
            return derive(seed, "sample", 0)
        self._unseeded_samples += 1
        return derive(self._seed, "sample", self._unseeded_samples - 1)
