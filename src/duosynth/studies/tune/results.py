"""What a search found: the content of its report.json."""

from typing import Literal

from duosynth.core.records import Record
from duosynth.recipe.tuning import Criterion
from duosynth.studies.tune.classifier import TunedClassifier
from duosynth.studies.tune.noise import Sweep
from duosynth.studies.tune.trial import Trial


class Search(Record):
    engine: str
    criterion: Criterion
    time: str | None
    winner: int | None
    """The winning trial's number. None if no trial may be released."""
    discarded: int
    trials: tuple[Trial, ...]
    """Best first."""


class Findings(Record):
    format_version: Literal[1] = 1
    validation_rows: int
    classifier: TunedClassifier | None = None
    noise: Sweep | None = None
    search: Search | None = None
