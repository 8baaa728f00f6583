"""Fit one candidate, draw its rows as a release would, and score them on the validation rows."""

from typing import Any

from duosynth.core.errors import FitError, SamplingError
from duosynth.core.progress import showing
from duosynth.core.records import Record
from duosynth.core.seeds import derive
from duosynth.evaluation.encoding import encode_tables
from duosynth.evaluation.features import Tables
from duosynth.evaluation.fidelity import measure_fidelity
from duosynth.evaluation.privacy import measure_privacy
from duosynth.evaluation.results import Pairing, Verdict
from duosynth.evaluation.utility import measure_utility
from duosynth.recipe.model import Recipe
from duosynth.releasing.filters import draw_release
from duosynth.releasing.provenance import provenance_of
from duosynth.studies.tune.rows import SearchRows
from duosynth.synthesizer.fitting import fit_model

UNDERSAMPLE = "undersample"


class Scores(Record):
    tpr_at_5pct: dict[Pairing, float]
    mean_ks: float | None
    correlation_difference: float | None
    sign_agreement: float | None
    verdict: Verdict


class Trial(Record):
    number: int
    values: dict[str, Any]
    """What was searched. Empty for the first trial, which is the recipe as it stands."""
    scores: Scores | None = None
    discarded: str | None = None
    """Why it has no scores."""

    def tpr(self, pairing: Pairing) -> float | None:
        return self.scores.tpr_at_5pct.get(pairing) if self.scores else None


def with_values(recipe: Recipe, values: dict[str, Any]) -> Recipe:
    settings = {name: value for name, value in values.items() if name != UNDERSAMPLE}
    return recipe.updated(settings=settings, prepare={UNDERSAMPLE: values.get(UNDERSAMPLE)})


def run_trial(rows: SearchRows, trial: Trial) -> Trial:
    # All trials share one seed, so that they differ by their settings alone.
    recipe, seed = with_values(rows.recipe, trial.values), derive(rows.seed, "trial")
    split = rows.split
    with showing(None):
        try:
            model = fit_model(split.train, recipe, seed)
            drawn = draw_release(model, split.whole, recipe, derive(seed, "sample"))
            synthetic = model.description.codec.join(drawn.batches)
        except (FitError, SamplingError) as error:
            return trial.model_copy(update={"discarded": str(error)})
        if len(synthetic) < drawn.rows:
            reason = f"It made only {len(synthetic):,} of the {drawn.rows:,} rows in its quotas."
            return trial.model_copy(update={"discarded": reason})
        train, test = map(model.description.view, (split.train.frame, split.holdout))
        known = provenance_of(model, split.train.frame, split.holdout, recipe)
        tables = encode_tables(synthetic, train, test, split.audited(recipe), known)
        scores = _scores(tables, seed)
    return trial.model_copy(update={"scores": scores})


def _scores(tables: Tables, seed: int) -> Scores:
    """The BAF paper's figures. With a time column, early periods train and late ones test."""
    utility = measure_utility(
        tables, seed, classifiers=["lightgbm"], split="time" if tables.recipe.time else "random"
    )
    fidelity = measure_fidelity(tables, seed, detector=False)
    pearson = [found for found in fidelity.correlations if found.method == "pearson"]
    return Scores(
        tpr_at_5pct={score.pairing: score.tpr_at_5pct.value for score in utility.scores},
        mean_ks=fidelity.resemblance[0].mean_ks.synthetic,
        correlation_difference=pearson[0].mean_difference.synthetic if pearson else None,
        sign_agreement=fidelity.sign_agreement.synthetic,
        verdict=measure_privacy(tables, seed).verdict,
    )
