"""The `trees` engine: a chain of columns, each drawn given the ones before it."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field as Constraint

from duosynth.core.archive import State, ensure
from duosynth.core.executor import run_tasks
from duosynth.core.progress import progress
from duosynth.core.records import Record
from duosynth.core.seeds import stream
from duosynth.engines.base import Engine, FitContext, Traits
from duosynth.engines.search import Dimension, Range
from duosynth.engines.trees.cells import MAX_CELLS, Cells
from duosynth.engines.trees.forest import Forest
from duosynth.tables.matrix import Floats, Matrix
from duosynth.tables.protection import CROWD


class TreesSettings(Record):
    leaf_rows: int = Constraint(default=20, ge=CROWD, le=10**6)


class TreesEngine(Engine[TreesSettings]):
    settings_type = TreesSettings
    traits = Traits(takes_missing=True, splits_own_work=True)
    search_space: ClassVar[Mapping[str, Dimension]] = {"leaf_rows": Range(10, 200, log=True)}

    def _fit(self, table: Matrix, context: FitContext) -> None:
        distinct = [len(np.unique(column)) for column in table.values.T]
        self._order = np.argsort(distinct, kind="stable").tolist()
        self._cells = [Cells.learn(table.values[:, i], self.fields[i]) for i in self._order]
        pairs = zip(self._cells, self._order, strict=True)
        codes = np.column_stack([cells.encode(table.values[:, i]) for cells, i in pairs])
        categorical = [at for at, i in enumerate(self._order) if self.fields[i].levels]
        tasks = (
            (
                codes[:, :at],
                [c for c in categorical if c < at],
                codes[:, at],
                self.settings.leaf_rows,
                stream(context.seed, at),
            )
            for at in range(len(self._order))
        )
        self._forests = []
        with progress(f"Fitting {context.name}", len(self._order)) as advance:
            for forest in run_tasks(_fit_column, tasks):
                self._forests.append(forest)
                advance(1)

    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        codes = np.zeros((rows, len(self.fields)), np.uint8)
        values = np.empty(codes.shape)
        for at, index in enumerate(self._order):
            codes[:, at] = self._forests[at].sample(codes, rng)
            values[:, index] = self._cells[at].draw(codes[:, at], rng)
        return values

    def _state(self) -> State:
        parts = {
            str(at): State(arrays={"low": cells.low, "high": cells.high, **forest.arrays()})
            for at, (cells, forest) in enumerate(zip(self._cells, self._forests, strict=True))
        }
        return State({"order": self._order}, parts=parts)

    def _restore(self, state: State) -> None:
        self._order = state.data["order"]
        ensure(sorted(self._order) == list(range(len(self.fields))), "the column order is broken")
        self._cells, self._forests = [], []
        for at in range(len(self._order)):
            part = state.parts[str(at)]
            low = part.array("low", np.float64, None)
            ensure(len(low) <= MAX_CELLS, "a column has too many cells")
            self._cells.append(Cells(low, part.array("high", np.float64, len(low))))
            self._forests.append(Forest.checked(part, at, len(low) + 1))


def _fit_column(task: tuple[Any, ...]) -> Forest:
    from duosynth.engines.trees.boosting import fit_forest  # sampling never loads LightGBM

    return fit_forest(*task)
