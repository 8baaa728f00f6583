"""Engines that give rows of a chosen class: one generator for each class, or one for them all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.core.executor import run_tasks, sharing_threads
from duosynth.core.seeds import derive
from duosynth.engines.base import Engine, FitContext
from duosynth.engines.registry import Blueprint
from duosynth.tables.matrix import Codes, Field, Floats, Matrix

_Fit = tuple[Engine[Any], Matrix, FitContext]
_SINGLE_ROUNDS = 20
_SINGLE_DRAW = 20_000


@dataclass(frozen=True)
class LabelledEngine(ABC):
    blueprint: Blueprint
    members: tuple[Engine[Any], ...]

    @abstractmethod
    def fit(self, table: Matrix, labels: Codes, context: FitContext) -> Self: ...

    @abstractmethod
    def sample(self, label: int, rows: int, seed: int) -> Floats:
        """Rows of one class: `rows` of them, or fewer if the model will not make that class."""

    def state(self) -> State:
        return State(parts={str(i): member.state() for i, member in enumerate(self.members)})

    def restore(self, state: State) -> Self:
        ensure(len(state.parts) == len(self.members), "it has the wrong number of generators")
        restored = (m.restore(state.parts[str(i)]) for i, m in enumerate(self.members))
        return replace(self, members=tuple(restored))

    def at_epoch(self, epoch: int) -> Self:
        return replace(self, members=tuple(member.at_epoch(epoch) for member in self.members))

    def _fitted(self, fits: list[_Fit]) -> Self:
        if not self.blueprint.engine_type.traits.splits_own_work:
            return replace(self, members=tuple(run_tasks(_fit, fits)))
        with sharing_threads():
            # What the largest class sets aside takes longest, so the others should run beside it.
            for fit in sorted(fits, key=lambda fit: -len(fit[1])):
                _fit(fit)
        return replace(self, members=tuple(member for member, _, _ in fits))


class PerClass(LabelledEngine):
    """A generator for each class, so that the large class cannot drown the rare one."""

    def fit(self, table: Matrix, labels: Codes, context: FitContext) -> Self:
        findings = self.members[0].survey(table, labels if len(self.members) > 1 else None, context)
        fits = []
        for label, member in enumerate(self.members):
            name = f"class-{label}"
            seed = derive(context.seed, name)
            own = replace(context, seed=seed, name=name, label=label, findings=findings)
            fits.append((member, table.take(labels == label), own))
        return self._fitted(fits)

    def sample(self, label: int, rows: int, seed: int) -> Floats:
        return self.members[label].sample(rows, seed)


class Single(LabelledEngine):
    """One generator that makes the label as its last field: the baseline."""

    def fit(self, table: Matrix, labels: Codes, context: FitContext) -> Self:
        (member,) = self.members
        values = np.column_stack([table.values, labels])
        whole = replace(table, fields=member.outer_fields, values=values)
        findings = member.survey(whole, None, context)
        return self._fitted([(member, whole, replace(context, findings=findings))])

    def sample(self, label: int, rows: int, seed: int) -> Floats:
        kept, found = [], 0
        for attempt in range(_SINGLE_ROUNDS):
            size = rows if attempt == 0 else max(rows, _SINGLE_DRAW)
            drawn = self.members[0].sample(size, derive(seed, attempt))
            kept.append(drawn[drawn[:, -1] == label, :-1])
            found += len(kept[-1])
            if found >= rows:
                break
        return np.vstack(kept)[:rows]


def labelled_engine(plan: Blueprint, fields: tuple[Field, ...], classes: int) -> LabelledEngine:
    """An unfitted engine: call `fit` or `restore`, and keep what that returns."""
    if plan.single and classes > 1:
        return Single(plan, (plan.build((*fields, Field(name="label", levels=classes))),))
    return PerClass(plan, tuple(plan.build(fields) for _ in range(classes)))


def _fit(fit: _Fit) -> Engine[Any]:
    member, table, context = fit
    return member.fit(table, context)
