"""The `trees` engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from duosynth.core.archive import State
from duosynth.core.executor import run_tasks, serial_blas
from duosynth.core.seeds import derive, stream
from duosynth.engines.base import Engine, FitContext, Traits
from duosynth.engines.search import Dimension, Range
from duosynth.engines.trees.cells import Bytes, Shared
from duosynth.engines.trees.chain import Chain
from duosynth.engines.trees.chaining import ChainFitter
from duosynth.engines.trees.critic import fit_critic, keep_chance
from duosynth.engines.trees.ensemble import Ensemble
from duosynth.engines.trees.judge import Judge, fit_judge
from duosynth.engines.trees.lessons import Lesson, Teaching, plan_teaching
from duosynth.engines.trees.look_alikes import LookAlikes
from duosynth.engines.trees.settings import TreesSettings
from duosynth.tables.matrix import Codes, Floats, Matrix

_BLOCK_CELLS = 1_000_000
_LEAST_BLOCK_ROWS = 4_096


@dataclass(frozen=True)
class _Findings:
    shared: list[Shared]
    teaching: Teaching


class TreesEngine(Engine[TreesSettings]):
    settings_type = TreesSettings
    traits = Traits(takes_missing=True, splits_own_work=True)
    search_space: ClassVar[Mapping[str, Dimension]] = {
        "leaf_rows": Range(10, 200, log=True),
        "learning_rate": Range(0.1, 0.5),
        "rounds": Range(20, 150),
    }
    _look_alikes: LookAlikes | None
    _critic: Ensemble | None
    _judge: Judge | None

    def details(self) -> dict[str, Any]:
        if not self.fields:
            return {}
        order = [self.fields[i].name for i in self._chain.order if i < len(self.fields)]
        return {
            "column_order": order,
            "look_alikes": self._look_alikes is not None,
            "critic": self._critic is not None,
            "judge": self._judge is not None,
        }

    def _survey(self, table: Matrix, labels: Codes | None, context: FitContext) -> _Findings:
        owners = table.people()
        columns = table.values.T
        shared = list(run_tasks(lambda line: Shared.learn(line, owners), columns, local=True))
        if labels is None:
            return _Findings(shared, Teaching({}, {}, {}))
        most = self.settings.max_rows
        return _Findings(shared, plan_teaching(table, labels, shared, most, context.seed))

    def _fit(self, table: Matrix, context: FitContext) -> None:
        teaching: Teaching = context.findings.teaching
        if len(table) > self.settings.max_rows:
            chosen = stream(context.seed, "rows").permutation(len(table))[: self.settings.max_rows]
            table = table.take(np.sort(chosen))
        unaided = Lesson(table, np.ones(len(table)), len(table))
        lesson = teaching.lessons.get(context.label, unaided)
        self._chain = self._fit_chain(lesson, context, context.seed)
        self._look_alikes = self._critic = self._judge = None
        if second := teaching.look_alikes.get(context.label):
            # Nothing is redrawn then, or look-alikes would lose the lent rows that hide them.
            chain = self._fit_chain(second, context, derive(context.seed, "look-alikes"))
            self._look_alikes = LookAlikes(chain, second.members / len(table))
        elif self.settings.critic:
            self._critic = fit_critic(
                self._chain, table.values, table.people(), self.settings, context.seed
            )
            if evidence := teaching.evidence.get(context.label):
                rng = stream(context.seed, "judge")
                self._judge = fit_judge(evidence, self._chain, self._sample, rng)

    def _fit_chain(self, lesson: Lesson, context: FitContext, seed: int) -> Chain:
        with serial_blas():
            fitter = ChainFitter(lesson, context.findings.shared, seed)
        return fitter.fit(self.settings, context)

    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        most = max(_BLOCK_CELLS // len(self.fields), _LEAST_BLOCK_ROWS)
        blocks, kept_share = [], 1.0
        while rows > 0:
            values, kept_share = self._draw(min(int(np.ceil(rows / kept_share)), most), rng)
            blocks.append(values[:rows])
            rows -= len(values)
        return np.vstack(blocks)

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, float]:
        """Those that are kept of this many rows, and the share of the next block to count on."""
        if self._look_alikes is not None:
            return self._look_alikes.sample_with(self._chain, rows, rng), 1.0
        values, codes = self._chain.sample(rows, rng)
        if self._critic is None and self._judge is None:
            return values, 1.0
        chance = self._keep_chance(codes)
        return values[rng.random(rows) < chance], 0.95 * chance.mean()

    def _keep_chance(self, codes: Bytes) -> Floats:
        chance = (
            np.ones(codes.shape[1]) if self._critic is None else keep_chance(self._critic, codes)
        )
        return chance if self._judge is None else chance * self._judge.keep_chance(codes)

    def _state(self) -> State:
        critic = {} if self._critic is None else {"critic": State(arrays=self._critic.arrays())}
        parts = {"chain": self._chain, "look_alikes": self._look_alikes, "judge": self._judge}
        return State(parts={name: part.state() for name, part in parts.items() if part} | critic)

    def _restore(self, state: State) -> None:
        self._chain = Chain.checked(state.parts["chain"], self.fields)
        alikes, critic, judge = map(state.parts.get, ("look_alikes", "critic", "judge"))
        self._look_alikes = None if alikes is None else LookAlikes.checked(alikes, self.fields)
        self._judge = None if judge is None else Judge.checked(judge, len(self.fields))
        self._critic = None if critic is None else Ensemble.checked(critic, len(self.fields))
