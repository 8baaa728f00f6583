"""A sum that some rows are off. The engine draws which rows, and how far."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field as Constraint

from duosynth.tables.matrix import Field, Floats
from duosynth.tables.rules.base import Columns, numeric
from duosynth.tables.rules.plan import Plan
from duosynth.tables.rules.slips import NEARLY_ALL, Slips, share_kept, slips_of
from duosynth.tables.rules.sum import Sum, last_place


class NearSum(Sum):
    rule: Literal["near sum"] = "near sum"  # type: ignore[assignment]
    slip: Slips
    leeway: float = Constraint(default=0, ge=0)
    """How far off a row may be by rounding alone."""
    has_exceptions: ClassVar[bool] = True

    @property
    def bends(self) -> bool:
        """Rounding the total afterwards would make an honest row look like one that is off."""
        return False

    @property
    def least_slip(self) -> float:
        return min(self.slip.column.low, 0)

    def meaning(self) -> str:
        return f"{self.target} is computed, and is off about as often and as far as in real rows"

    def fields(self, columns: Columns) -> tuple[Field, ...]:
        return self.slip.column.fields()

    def encode(self, frame: pd.DataFrame, columns: Columns, rng: np.random.Generator) -> Floats:
        return self.slip.encode(_slips(self, self.leeway, frame, columns), rng)[:, None]

    def _drawn_slips(self, own: Floats) -> Floats:
        return self.slip.decode(own[:, 0])


def with_slips(rule: Sum, frame: pd.DataFrame, columns: Columns, plan: Plan) -> Sum:
    """The plain sum itself, if too few people are off."""
    leeway = leeway_of(rule, frame, columns)
    slip = Slips.learn(rule.target, _slips(rule, leeway, frame, columns), plan.owners, plan.labels)
    if slip is None:
        return rule
    stated = rule.model_dump(include={"target", "plus", "minus", "blank_terms"})
    return NearSum(**stated, slip=slip, leeway=leeway)


def leeway_of(rule: Sum, frame: pd.DataFrame, columns: Columns) -> float:
    """The total's own rounding or, if too few rows come that close, every term's as well."""
    made, real, noise = rule.compared(frame, columns)
    own = rule.rounding(columns)
    apart = sum(last_place(columns[name]) for name in (rule.target, *rule.sources())) / 2
    exact, rounded = (share_kept(made, real, noise + leeway) for leeway in (own, apart))
    return apart if exact < NEARLY_ALL <= rounded else own


def _slips(rule: Sum, leeway: float, frame: pd.DataFrame, columns: Columns) -> Floats:
    made, real, noise = rule.compared(frame, columns)
    slips, decimals = slips_of(made, real, noise + leeway), numeric(columns, rule.target).decimals
    return slips if decimals is None else slips.round(decimals)
