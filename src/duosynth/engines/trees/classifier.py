"""Tell a small class from the rest. Lending and the judge both rest on this; no file holds it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from duosynth.core.blas import serial_blas
from duosynth.core.executor import run_tasks
from duosynth.engines.trees.boosting import Learner, Question, Rows
from duosynth.engines.trees.cells import Bytes, Cells, Shared, encode_rows, learn_cells
from duosynth.engines.trees.ensemble import MAX_LEAVES, Ensemble
from duosynth.engines.trees.logistic import fit_logistic
from duosynth.engines.trees.network import Inputs, Network, fit_network
from duosynth.engines.trees.tree import Limits
from duosynth.tables.matrix import Codes, Floats, Mask, Matrix, unordered_fields
from duosynth.tables.protection import first_holdings

Panel = tuple[Ensemble | Network, ...]
"""Models that were fitted without the same people, and stopped early on them."""
Fold = tuple[Mask, np.random.Generator]

PEOPLE_TO_STAND_ALONE = 100
_OTHER_ROWS = 30_000
_FOLDS = 4
_SMALL = Limits(leaves=8, leaf_rows=30.0, l2=5.0, least_gain=0.0, rate=0.15)
_LARGE = Limits(leaves=MAX_LEAVES, leaf_rows=5.0, l2=2.0, least_gain=0.0, rate=0.2)


@dataclass(frozen=True)
class Scorer:
    """A blend of each panel's models, averaged over the panels."""

    cells: list[Cells]
    panels: list[Panel]
    blend: Floats
    """A constant, then each model's factor."""

    def score(self, values: Floats) -> Floats:
        codes = encode_rows(self.cells, values)
        with serial_blas():
            return _blended(self.blend, np.mean([_scores(each, codes) for each in self.panels], 0))

    def reversed(self) -> Self:
        return replace(self, blend=-self.blend)


@dataclass(frozen=True)
class Classifier:
    scorer: Scorer
    """Gives the log-odds of the class."""
    rows: Rows
    """The class's, and a sample of the others. The arrays below have an entry for each."""
    codes: Bytes
    member: Mask
    odds: Floats
    """Log-odds of the class, by the panel that did not see the row. For few people, by all."""
    blunt_odds: Floats
    """By the small trees alone, those that saw the row among them."""
    firsts: Mask
    """One row of each person in the class."""

    @property
    def people(self) -> int:
        return int(self.firsts.sum())


@dataclass(frozen=True)
class Evidence:
    """A score that rises with a row's likeness to one class."""

    scorer: Scorer
    real: Floats
    """The scores of the class's own rows, each by a panel that did not see it."""


def fit_classifier(
    table: Matrix, member: Mask, shared: list[Shared], rng: np.random.Generator
) -> Classifier:
    others = rng.permutation(np.flatnonzero(~member))[:_OTHER_ROWS]
    rows = np.union1d(others, np.flatnonzero(member))
    member, table, ones = member[rows], table.take(rows), np.ones(len(rows))
    cells, owners = learn_cells(table, ones, shared), table.people()
    codes, unordered = encode_rows(cells, table.values), unordered_fields(table.fields)
    start = float(np.log(member.sum() / (~member).sum()))
    question = Question(np.arange(len(rows)), member, start * ones, ones)
    helds, firsts = _folds(table.units(), rng), member & first_holdings(member * 1.0, owners)
    tasks = list(zip(helds, rng.spawn(len(helds)), strict=True))
    if firsts.sum() < PEOPLE_TO_STAND_ALONE:
        # A blunt classifier, since a sharp one would leave them no rows to hide among.
        blunt = run_tasks(partial(_fit_small, codes, unordered, question), tasks, local=True)
        scorer = Scorer(cells, [(trees,) for trees in blunt], np.array([start, 1]))
        odds = _blunt_odds(scorer.panels, codes, start)
        return Classifier(scorer, rows, codes, member, odds, odds, firsts)
    fit = partial(_fit_panel, codes, unordered, question, Inputs.of(cells, codes, unordered))
    panels = list(run_tasks(fit, tasks, local=True))
    blend, odds = _blend_unseen(panels, helds, codes, question)
    blunt_odds = _blunt_odds(panels, codes, start)
    return Classifier(Scorer(cells, panels, blend), rows, codes, member, odds, blunt_odds, firsts)


def _folds(owners: Codes, rng: np.random.Generator) -> list[Mask]:
    people, person = np.unique(owners, return_inverse=True)
    fold = rng.permutation(len(people))[person] % _FOLDS
    return [fold == number for number in np.unique(fold)]


def _fit_small(codes: Bytes, unordered: list[int], question: Question, fold: Fold) -> Ensemble:
    held, rng = fold
    learner = Learner(codes, unordered, rng, halved=True)
    return learner.fit_until_stale(question, held, _SMALL, most=200, patience=10)[0]


def _fit_panel(
    codes: Bytes, unordered: list[int], question: Question, inputs: Inputs, fold: Fold
) -> Panel:
    """Small trees find a weak signal best, large ones a sharp rule, and a network a smooth line."""
    held, rng = fold
    small, learner = _fit_small(codes, unordered, question, fold), Learner(codes, unordered, rng)
    large, _ = learner.fit_until_stale(question, held, _LARGE, most=100, patience=5)
    return small, large, fit_network(inputs, codes, question, held, rng)


def _blunt_odds(panels: list[Panel], codes: Bytes, start: float) -> Floats:
    scores = run_tasks(lambda panel: panel[0].score(codes), panels, local=True)
    return start + np.mean(list(scores), axis=0)


def _scores(panel: Panel, codes: Bytes) -> Floats:
    return np.array([model.score(codes) for model in panel])


def _blended(blend: Floats, scores: Floats) -> Floats:
    return blend[0] + blend[1:] @ scores


def _blend_unseen(
    panels: list[Panel], helds: list[Mask], codes: Bytes, question: Question
) -> tuple[Floats, Floats]:
    """The blend that does best on rows which the models did not see, and those rows' log-odds."""
    unseen = np.zeros((len(panels[0]), codes.shape[1]))
    with serial_blas():
        for held, panel in zip(helds, panels, strict=True):
            unseen[:, held] = _scores(panel, np.ascontiguousarray(codes[:, held]))
        blend = _fit_blend(unseen, question)
        return blend, _blended(blend, unseen)


def _fit_blend(scores: Floats, question: Question) -> Floats:
    """A model that would count against the others is left out."""
    design = np.vstack([np.ones(scores.shape[1]), scores])
    # The pull towards equal parts keeps the factors finite where the classes never meet.
    prior = np.append(question.start[0], np.full(len(scores), 1 / len(scores)))
    penalties, used = np.append(1e-3, np.full(len(scores), 2)), np.full(len(design), True)
    while True:
        blend = np.zeros(len(design))
        blend[used] = fit_logistic(
            design[used],
            question.answers,
            question.weights,
            start=prior[used],
            prior=prior[used],
            penalties=penalties[used],
            steps=50,
        )
        if blend[1:].min() >= 0:
            return blend
        used[1 + blend[1:].argmin()] = False
