"""The measurements that run as tasks. Every engine gets the same seeds."""

import time

import pandas as pd

from duosynth.core.seeds import derive
from duosynth.evaluation.features import Tables
from duosynth.evaluation.fidelity import measure_fidelity
from duosynth.evaluation.privacy import measure_privacy
from duosynth.evaluation.results import Size
from duosynth.evaluation.utility import measure_utility
from duosynth.recipe.model import Recipe
from duosynth.releasing.provenance import provenance_of
from duosynth.studies.compare.results import Findings, Skill, Usefulness
from duosynth.studies.experiments.blends import rare_rows
from duosynth.studies.experiments.frames import Frames
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.pairing import paired_features
from duosynth.synthesizer.sampling import sample_frame
from duosynth.tables.classes import Classes


def sampled(model: Model, real: Frames, recipe: Recipe, seed: int) -> Frames:
    """As in a release, invented identifiers avoid the holdout's too."""
    table = model.description
    if table.guarantee is None:
        whole = pd.concat([real.real, real.holdout], ignore_index=True)
        model = model.with_codec(table.codec.avoiding(whole))
    rows = sample_frame(model, derive(seed, "sample", 0), rows=recipe.rows, rate=recipe.rate)
    return real.beside(rows, model)


def examine(
    model: Model, real: Frames, classes: Classes, recipe: Recipe, audited: Recipe, seed: int
) -> Findings:
    started = time.perf_counter()
    frames = sampled(model, real, recipe, seed)
    seconds = time.perf_counter() - started
    tables = frames.encoded(audited, provenance_of(model, real.real, real.holdout, recipe))
    privacy = measure_privacy(tables, derive(seed, "privacy"))
    generators = model.details()["generators"]
    return Findings(
        usefulness=_usefulness(tables, size_of(frames.training, classes), seed),
        verdict=privacy.verdict,
        reasons=privacy.reasons,
        checks=privacy.checks,
        divergence=privacy.divergence,
        fidelity=measure_fidelity(tables, derive(seed, "fidelity")),
        pairing=paired_features(model, real.real, seed),
        sample_seconds=seconds,
        kept_epochs=tuple(g["kept_epoch"] for g in generators if "kept_epoch" in g),
    )


def train_and_test(
    frames: Frames, classes: Classes, recipe: Recipe, seed: int, columns_only: bool
) -> Usefulness:
    tables = frames.columns_only(recipe) if columns_only else frames.encoded(recipe)
    return _usefulness(tables, size_of(frames.training, classes), seed)


def size_of(frame: pd.DataFrame, classes: Classes) -> Size:
    return Size(rows=len(frame), rare_rows=len(rare_rows(frame, classes)))


def _usefulness(tables: Tables, size: Size, seed: int) -> Usefulness:
    utility = measure_utility(tables, derive(seed, "utility"), pairings=["synthetic-real"])
    skills = (
        Skill(classifier=s.classifier, f1=s.f1, pr_auc=s.pr_auc, classes=s.classes)
        for s in utility.scores
    )
    return Usefulness(size=size, skills=tuple(skills), notes=utility.notes)
