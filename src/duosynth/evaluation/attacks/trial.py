"""What an attack is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from duosynth.core.records import Record
from duosynth.core.seeds import stream
from duosynth.evaluation.features import Rows, Tables
from duosynth.evaluation.intervals import Rate, excess
from duosynth.evaluation.neighbours import Space
from duosynth.evaluation.results import Estimate, Scope


@dataclass(frozen=True)
class Trial:
    scope: Scope
    tables: Tables
    """The rows of this scope."""
    whole: Tables
    space: Space
    seed: int

    def rng(self, *names: str | int) -> np.random.Generator:
        return stream(self.seed, self.scope, *names)

    def targets(self, *names: str | int, most: int | None = None) -> tuple[Rows, Rows]:
        """Training rows to attack, and held-out rows for the control.

        Both sides keep the same share of a customer's rows. Otherwise the smaller table's rows
        would have more relatives among the targets, which an attack would take for a leak.
        """
        rng, most = self.rng(*names), most or self.tables.recipe.audit.attack_rows
        sides = self.tables.train, self.tables.holdout
        share = most / max(min(map(len, sides)), 1)
        train, holdout = (
            rows.sample(round(share * len(rows)), rng).sample_people(most, rng) for rows in sides
        )
        return train, holdout


class Evidence(Protocol):
    """The outcome of one attack. The verdict asks for intervals as wide as it needs."""

    @property
    def name(self) -> str: ...

    @property
    def must_clear(self) -> bool:
        """Whether a pass needs this risk under the limit. Any evidence can fail a check."""

    def sides(self) -> tuple[Estimate, Estimate]:
        """The attack's success, and the control's."""

    def risk(self, z: float) -> Estimate: ...


@dataclass(frozen=True)
class Contest:
    name: str
    attack: Rate
    control: Rate
    compare: Callable[[Rate, Rate, float], Estimate] = excess
    must_clear: bool = True
    census: bool = False
    """Whether the attack counted every row, so that the risk cannot exceed what it found."""

    def sides(self) -> tuple[Estimate, Estimate]:
        return self.attack.interval(), self.control.interval()

    def risk(self, z: float) -> Estimate:
        risk = self.compare(self.attack, self.control, z)
        if not self.census:
            return risk
        found = self.attack.interval().value
        return risk.model_copy(update={"high": max(risk.value, min(risk.high, found))})


@dataclass(frozen=True)
class Findings:
    evidence: tuple[Evidence, ...] = ()
    """Empty if the tables give the attack nothing to work on."""
    exhibits: tuple[Record, ...] = ()
    """Curves and tables for the report."""
    further: tuple[Evidence, ...] = ()
    """Many narrow searches, which must not weaken the main evidence by their number."""
