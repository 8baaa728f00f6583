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
from duosynth.releasing.filters import draw_avoiding
from duosynth.releasing.provenance import provenance_of
from duosynth.studies.compare.results import Findings, Skill, Usefulness
from duosynth.studies.experiments.blends import rare_rows
from duosynth.studies.experiments.frames import Frames
from duosynth.synthesizer.model import Model
from duosynth.synthesizer.pairing import paired_features
from duosynth.synthesizer.planning import plan_quotas
from duosynth.synthesizer.sampling import fill_quotas
from duosynth.tables.classes import Classes
from duosynth.tables.io.layout import Table


def sampled(model: Model, real: Frames, recipe: Recipe, seed: int) -> Frames:
    """Drawn as for a release, but in the training rows' counts."""
    seed, table = derive(seed, "sample", 0), model.description
    quotas = plan_quotas(model, seed, rows=recipe.rows, rate=recipe.rate)
    if table.guarantee is None:
        whole = Table(pd.concat([real.real, real.holdout], ignore_index=True), table.layout)
        batches = draw_avoiding(model, quotas, whole, recipe.filters, seed).batches
    else:
        batches = fill_quotas(model, quotas, seed)
    return real.beside(table.codec.join(list(batches)), model)


def examine(
    model: Model, real: Frames, classes: Classes, recipe: Recipe, audited: Recipe, seed: int
) -> Findings:
    started = time.perf_counter()
    frames = sampled(model, real, recipe, seed)
    seconds = time.perf_counter() - started
    tables = frames.encoded(audited, provenance_of(model, real.real, recipe))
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
