"""The `trees` engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from duosynth.core.archive import State
from duosynth.core.blas import serial_blas
from duosynth.core.executor import run_tasks, set_aside
from duosynth.core.progress import stop_if_abandoned
from duosynth.core.seeds import derive, stream
from duosynth.engines.base import Engine, FitContext, Traits
from duosynth.engines.search import Dimension, Range
from duosynth.engines.trees.cells import Bytes, Shared
from duosynth.engines.trees.chain import Chain
from duosynth.engines.trees.chaining import ChainFitter
from duosynth.engines.trees.classifier import Evidence
from duosynth.engines.trees.critic import Critic, draw_fakes, fit_critic
from duosynth.engines.trees.judge import Judge, fit_judge
from duosynth.engines.trees.lessons import Lesson, Teaching, plan_teaching
from duosynth.engines.trees.look_alikes import LookAlikes
from duosynth.engines.trees.settings import TreesSettings
from duosynth.tables.matrix import Codes, Floats, Matrix

_BLOCK_CELLS = 1_000_000
_LEAST_BLOCK_ROWS = 4_096
_FILTERS: dict[str, type[Critic | Judge]] = {"critic": Critic, "judge": Judge}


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
    _filters: dict[str, Critic | Judge]
    """Each gives a drawn row a chance of being kept."""

    def details(self) -> dict[str, Any]:
        if not self.fields:
            return {}
        order = [self.fields[i].name for i in self._chain.order if i < len(self.fields)]
        return {
            "column_order": order,
            "look_alikes": self._look_alikes is not None,
            **{name: name in self._filters for name in _FILTERS},
        }

    def _survey(self, table: Matrix, labels: Codes | None, context: FitContext) -> _Findings:
        owners = table.people()
        columns = table.values.T
        shared = list(run_tasks(lambda line: Shared.learn(line, owners), columns, local=True))
        if labels is None:
            return _Findings(shared, Teaching())
        most = self.settings.max_rows
        return _Findings(shared, plan_teaching(table, labels, shared, most, context.seed))

    def _fit(self, table: Matrix, context: FitContext) -> None:
        teaching: Teaching = context.findings.teaching
        if len(table) > self.settings.max_rows:
            chosen = stream(context.seed, "rows").permutation(len(table))[: self.settings.max_rows]
            table = table.take(np.sort(chosen))
        lesson = teaching.lessons.get(context.label) or Lesson.unaided(table)
        self._chain = self._fit_chain(lesson, context, context.seed)
        self._look_alikes, self._filters = None, {}
        if second := teaching.look_alikes.get(context.label):
            chain = self._fit_chain(second, context, derive(context.seed, "look-alikes"))
            self._look_alikes = LookAlikes(chain, second.members / len(table))
        if self.settings.critic:
            fakes = draw_fakes(self._chain, table, context.seed)
            evidence = teaching.evidence.get(context.label)
            set_aside(lambda: self._fit_filters(table, fakes, evidence, context.seed))

    def _fit_filters(
        self, table: Matrix, fakes: Bytes | None, evidence: list[Evidence] | None, seed: int
    ) -> None:
        """The judge comes second, so that it sees only rows which the critic keeps."""
        chain, settings = self._chain, self.settings
        if fakes is not None and (critic := fit_critic(chain, table, fakes, settings, seed)):
            self._filters["critic"] = critic
        rng = stream(seed, "judge")
        if evidence and (judge := fit_judge(evidence, len(table), chain, self._sample_first, rng)):
            self._filters["judge"] = judge

    def _fit_chain(self, lesson: Lesson, context: FitContext, seed: int) -> Chain:
        with serial_blas():
            fitter = ChainFitter(lesson, context.findings.shared, seed)
        return fitter.fit(self.settings, context)

    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        if self._look_alikes is None:
            return self._sample_first(rows, rng)
        return self._look_alikes.sample_with(self._sample_first, rows, rng)

    def _sample_first(self, rows: int, rng: np.random.Generator) -> Floats:
        """From the first chain alone. Look-alikes must stay among the lent rows that hide them."""
        most = max(_BLOCK_CELLS // len(self.fields), _LEAST_BLOCK_ROWS)
        blocks, kept_share = [], 1.0
        while rows > 0:
            stop_if_abandoned()
            values, kept_share = self._draw(min(int(np.ceil(rows / kept_share)), most), rng)
            blocks.append(values[:rows])
            rows -= len(values)
        return np.vstack(blocks)

    def _draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, float]:
        """Those that are kept of this many rows, and the share of the next block to count on."""
        values, codes = self._chain.sample(rows, rng)
        if not self._filters:
            return values, 1.0
        chance = np.prod([each.keep_chance(codes) for each in self._filters.values()], axis=0)
        return values[self._chain.thinned(codes, chance, rng)], 0.95 * chance.mean()

    def _state(self) -> State:
        parts = {"chain": self._chain, "look_alikes": self._look_alikes, **self._filters}
        return State(parts={name: part.state() for name, part in parts.items() if part})

    def _restore(self, state: State) -> None:
        self._chain = Chain.checked(state.parts["chain"], self.fields)
        alikes = state.parts.get("look_alikes")
        self._look_alikes = None if alikes is None else LookAlikes.checked(alikes, self.fields)
        self._filters = {
            name: kind.checked(state.parts[name], len(self.fields))
            for name, kind in _FILTERS.items()
            if name in state.parts
        }
