"""One link of the chain: how a column is drawn from the columns before it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.balance import memberships
from duosynth.engines.trees.bans import Bans, Witnesses, find_bans, states_of
from duosynth.engines.trees.cells import Bytes, Cells
from duosynth.engines.trees.echoes import Echoes
from duosynth.engines.trees.forest import Forest, Inputs
from duosynth.engines.trees.growing import Effort, Examples, Grower
from duosynth.engines.trees.guide import (
    LEAST_ERROR,
    fit_guide,
    guess_from,
    outcome_profiles,
    usual_error,
)
from duosynth.engines.trees.parting import OutcomeKinds
from duosynth.tables.matrix import Codes, Floats
from duosynth.tables.protection import FREQUENT

_GUIDE_STEPS = 20  # codes for each standard deviation of the guess


@dataclass(frozen=True)
class LinkTask:
    """All that fitting a link needs, so that it can run anywhere."""

    cells: Cells
    echoes: Echoes
    outcomes: Bytes
    features: Bytes
    unordered: list[int]
    bases: list[Floats]
    """For the first features in turn."""
    states: list[Bytes]
    """For each parent."""
    ordered: bool
    weights: Floats
    owners: Codes
    own: int
    """Rows from this one on are mentors."""
    effort: Effort
    seed: int


@dataclass(frozen=True)
class Link:
    """An outcome is a cell, or missing, or after that an echo."""

    cells: Cells
    echoes: Echoes
    guide: Floats
    """Each parent's term for each code. No lines: no guide."""
    guide_error: float
    forest: Forest
    bans: Bans

    def inputs(self, features: Bytes, groups: Bytes, rng: np.random.Generator) -> Inputs:
        """For a draw that is balanced within each of the parents' `groups`."""
        rows = features.shape[1]
        guess = guess_from(self.guide, features)
        # One uniform from each of `rows` equal slices keeps a sample's shares near the model's.
        uniforms = (rng.permutation(rows) + rng.random(rows)) / rows
        seen = _with_guess(features, guess) if len(self.guide) else features
        allowed = self.bans.open_to(features)
        return Inputs(seen, guess / self.guide_error, memberships(groups), uniforms, allowed)

    def state(self) -> State:
        arrays = {"guide": self.guide, **self.cells.arrays(), **self.forest.arrays()}
        arrays |= self.bans.arrays()
        return State({"guide_error": self.guide_error}, arrays, {"echoes": self.echoes.state()})

    @classmethod
    def checked(cls, state: State, features: int, earlier: set[int]) -> Self:
        cells, guide = Cells.checked(state), state.array("guide", np.float64, None, 256)
        echoes = Echoes.checked(state.parts["echoes"], earlier, cells)
        error = float(state.data["guide_error"])
        ensure(len(guide) <= features and error >= LEAST_ERROR, "a guide is broken")
        outcomes = cells.missing + 1 + len(echoes)
        forest = Forest.checked(state, features + bool(len(guide)), outcomes)
        bans = Bans.checked(state, features, outcomes)
        return cls(cells, echoes, guide, error, forest, bans)


def fit_link(task: LinkTask) -> Link:
    cells, features, own = task.cells, task.features, task.own
    usable = task.outcomes < cells.missing
    usable[own:] = False
    scores = np.append(cells.score, 0).take(task.outcomes, mode="clip")
    guide, guess, error = np.empty((0, 256)), np.zeros(len(scores)), 1.0
    parents, bases = features[: len(task.bases)], task.bases if cells.missing > 2 else []
    if task.ordered and (
        found := fit_guide(parents, bases, scores, usable, task.weights, robust=task.effort.tight)
    ):
        guide, guess = found
        error = usual_error((guess - scores)[usable])
        features = _with_guess(features, guess)
    exact = cells.low == cells.high
    profiles = None
    if exact.sum() > 2:
        profiles = outcome_profiles(parents[:, :own], bases, task.outcomes[:own])
    kinds = OutcomeKinds(exact, cells.islands(), task.ordered, profiles)
    states = states_of(cells, len(task.echoes))
    least = max(task.effort.settings.leaf_rows, FREQUENT)
    witnesses = Witnesses(task.owners, task.weights[:own], least)
    bans = find_bans(parents, task.states, task.outcomes, states, witnesses)
    seen = Examples(
        features,
        task.unordered,
        guess / error,
        task.outcomes,
        kinds,
        bans.open_to(features),
        task.weights,
        task.owners,
        own,
    )
    forest = Grower(seen, task.effort, np.random.default_rng(task.seed)).forest()
    return Link(cells, task.echoes, guide, error, forest, bans)


def _with_guess(features: Bytes, guess: Floats) -> Bytes:
    codes = np.nan_to_num(guess * _GUIDE_STEPS + 128).clip(0, 254).astype(np.uint8)
    return np.vstack([features, codes])
