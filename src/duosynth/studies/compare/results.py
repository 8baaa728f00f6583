"""What a comparison finds. This is the form of its report.json."""

from typing import Any, Literal

from duosynth.core.records import Record
from duosynth.evaluation.results import (
    Check,
    ClassScore,
    Divergence,
    Estimate,
    Fidelity,
    Scope,
    Size,
    Verdict,
)
from duosynth.recipe.audit import Classifier
from duosynth.studies.experiments.prediction import Prediction
from duosynth.studies.workspace import Failure
from duosynth.synthesizer.pairing import PairedFeatures


class Skill(Record):
    """One classifier on the real holdout, for the rare class against the rest."""

    classifier: Classifier
    f1: Estimate
    pr_auc: Estimate
    classes: tuple[ClassScore, ...]


class Usefulness(Record):
    """Of one training set."""

    size: Size
    skills: tuple[Skill, ...]
    """A classifier that could not be trained is absent, and `notes` says why."""
    notes: tuple[str, ...]

    def of(self, classifier: Classifier) -> Skill | None:
        return next((skill for skill in self.skills if skill.classifier == classifier), None)


class Findings(Record):
    """Of one model's sample."""

    usefulness: Usefulness
    verdict: Verdict
    reasons: tuple[str, ...]
    checks: tuple[Check, ...]
    divergence: tuple[Divergence, ...]
    fidelity: Fidelity
    pairing: PairedFeatures | None
    sample_seconds: float
    kept_epochs: tuple[int, ...]
    """The epoch that each generator really stands at, which is earlier if training stopped."""

    def divergence_of(self, scope: Scope) -> Divergence | None:
        return next((found for found in self.divergence if found.scope == scope), None)


class Checkpoint(Record):
    epoch: int | None
    model: str
    """Its model file, relative to the report."""
    findings: Findings | None = None
    failure: Failure | None = None


class Run(Record):
    """One engine's training run."""

    engine: str
    single: bool
    settings: dict[str, Any]
    fit_seconds: float | None = None
    resumed: bool = False
    """Training went on from an earlier attempt, whose time is not in `fit_seconds`."""
    checkpoints: tuple[Checkpoint, ...] = ()
    failure: Failure | None = None


class Trial(Record):
    """One training set in an experiment."""

    experiment: Literal["features", "mixing", "rebalancing"]
    engine: str | None
    """None where only real rows are used."""
    variant: str
    """Features: plain, added, after, before. Mixing: alone, mixed. Rebalancing: oversampled,
    topped up, synthetic."""
    routine: str | None = None
    share: float | None = None
    """Of the real rows, in mixing; of the rare class, in rebalancing."""
    usefulness: Usefulness | None = None
    failure: Failure | None = None


class Study(Record):
    format_version: Literal[1] = 1
    seed: int
    target: str
    rare_label: str
    common_label: str
    holdout: Size
    source_rows: int | None = None
    """Of a very large table, whose large classes were sampled for the study."""
    classifiers: tuple[Classifier, ...]
    lead_classifier: Classifier
    """The one behind the summary and the curves."""
    real: Usefulness
    runs: tuple[Run, ...]
    predictions: tuple[Prediction, ...]
    trials: tuple[Trial, ...]

    def scored(self) -> list[tuple[Run, Checkpoint, Findings]]:
        return [
            (run, at, at.findings) for run in self.runs for at in run.checkpoints if at.findings
        ]

    def failures(self) -> list[tuple[str, str]]:
        """What failed, and why. The trials that one fault spoils are named once."""
        steps: list[tuple[str, Failure | None]] = []
        for run in self.runs:
            steps.append((run.engine, run.failure))
            steps += [(name_of(run, at), at.failure) for at in run.checkpoints]
        steps += [
            (f"{t.experiment} with {t.engine or 'real rows'}", t.failure) for t in self.trials
        ]
        return list(dict.fromkeys((name, failure.message) for name, failure in steps if failure))


def name_of(run: Run, checkpoint: Checkpoint) -> str:
    return run.engine if checkpoint.epoch is None else f"{run.engine}, epoch {checkpoint.epoch}"
