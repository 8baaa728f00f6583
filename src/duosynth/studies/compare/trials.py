"""The experiments, as lists of training sets. Each uses an engine's last checkpoint."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

from duosynth.core.errors import notify
from duosynth.core.progress import progress
from duosynth.core.seeds import derive
from duosynth.recipe.comparing import Experiment
from duosynth.studies.compare.bench import Bench
from duosynth.studies.compare.fits import Fit, Fitted, fit_all
from duosynth.studies.compare.results import Trial, Usefulness
from duosynth.studies.compare.scoring import sampled
from duosynth.studies.experiments import blends
from duosynth.studies.experiments.features import Routine
from duosynth.studies.experiments.frames import Frames
from duosynth.studies.workspace import Failure, Job, attempt
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.sampling import sample_frame
from duosynth.synthesizer.storage import load_model

_Plan = tuple[Trial, Callable[[], Frames] | Failure]
"""A training set is built only when its turn comes, so that few are in memory at once."""


@dataclass(frozen=True)
class Extension:
    """A feature routine, and the real rows with its columns added."""

    routine: Routine
    real: Frames


@dataclass(frozen=True)
class _Source:
    """One fitted engine's rows, sampled when first needed."""

    bench: Bench
    fit: Fit
    real: Frames

    @cached_property
    def model(self) -> Model:
        return load_model(self.fit.models[-1])

    @cached_property
    def frames(self) -> Frames:
        return sampled(self.model, self.real, self.bench.recipe, self.bench.seed)

    def plain(self) -> Frames:
        return self.frames

    def extended(self, routine: Routine) -> Frames:
        return routine(self.frames, self.bench.recipe)

    def mixed(self, share: float) -> Frames:
        real = blends.real_part(self.frames.real, self.bench.classes, share, self.bench.seed)
        return self.frames.training_on(self.frames.training, real)

    def rebalanced(self, variant: str, share: float) -> Frames:
        base = self.frames.real if variant == "topped up" else self.frames.training
        if not (rows := blends.rows_to_add(base, self.bench.classes, share)):
            return self.frames.training_on(base)
        rare = sample_frame(self.model, derive(self.bench.seed, "rebalancing"), rows=rows, rate=1)
        return self.frames.training_on(base, rare)


def run_trials(
    bench: Bench,
    fits: Sequence[Fit],
    experiments: Sequence[Experiment],
    extensions: Mapping[str, Extension],
    *,
    local: bool,
) -> tuple[Trial, ...]:
    """`fits` are those that succeeded."""
    sources = [_Source(bench, fit, bench.real) for fit in fits]
    plans: list[_Plan] = []
    for name, extension in extensions.items():
        plans += _features(bench, sources, name, extension, local)
    if "mixing" in experiments:
        plans += _mixing(bench, sources)
    if "rebalancing" in experiments:
        plans += _rebalancing(bench, sources)
    if not plans:
        return ()
    trials = []
    results = bench.work.results((_job(bench, plan) for plan in plans), Usefulness)
    with progress("Running the experiments", len(plans)) as advance:
        for (trial, _), result in zip(plans, results, strict=True):
            field = "failure" if isinstance(result, Failure) else "usefulness"
            trials.append(trial.model_copy(update={field: result}))
            advance(1)
    return tuple(trials)


def _job(bench: Bench, plan: _Plan) -> Job[Usefulness] | Failure:
    trial, build = plan
    if isinstance(build, Failure):
        return build
    curve = trial.experiment != "features"
    return attempt(lambda: bench.training(build(), lead_only=curve, columns_only=not curve))


def _features(
    bench: Bench, sources: Sequence[_Source], name: str, extension: Extension, local: bool
) -> Iterator[_Plan]:
    trial = partial(Trial, experiment="features", routine=name)
    yield trial(engine=None, variant="plain"), lambda: bench.real
    yield trial(engine=None, variant="added"), lambda: extension.real
    refits = [bench.fit(source.fit.entrant, extension.real) for source in sources]
    for source, refit, outcome in zip(sources, refits, fit_all(refits, local=local), strict=True):
        engine = source.fit.entrant.label
        before = _Source(bench, refit, extension.real).plain
        yield trial(engine=engine, variant="plain"), source.plain
        yield trial(engine=engine, variant="after"), partial(source.extended, extension.routine)
        yield (
            trial(engine=engine, variant="before"),
            before if isinstance(outcome, Fitted) else outcome,
        )


def _mixing(bench: Bench, sources: Sequence[_Source]) -> Iterator[_Plan]:
    def alone(share: float) -> Frames:
        part = blends.real_part(bench.real.real, bench.classes, share, bench.seed)
        return bench.real.training_on(part)

    trial = partial(Trial, experiment="mixing")
    for share in blends.REAL_SHARES:
        yield trial(engine=None, variant="alone", share=share), partial(alone, share)
    for source in sources:
        for share in (0.0, *blends.REAL_SHARES):
            mixed = trial(engine=source.fit.entrant.label, variant="mixed", share=share)
            yield mixed, partial(source.mixed, share)


def _rebalancing(bench: Bench, sources: Sequence[_Source]) -> Iterator[_Plan]:
    real = bench.real.real

    def oversampled(share: float) -> Frames:
        repeats = blends.repeated_rare_rows(real, bench.classes, share, bench.seed)
        return bench.real.training_on(real, repeats)

    trial, shares = (
        partial(Trial, experiment="rebalancing"),
        blends.rare_shares(real, bench.classes),
    )
    if not shares:
        notify("The rare class is too common here to rebalance, so that experiment was left out.")
    for share in shares:
        yield trial(engine=None, variant="oversampled", share=share), partial(oversampled, share)
    for source, variant, share in product(sources, ("topped up", "synthetic"), shares):
        rebalanced = trial(engine=source.fit.entrant.label, variant=variant, share=share)
        yield rebalanced, partial(source.rebalanced, variant, share)
