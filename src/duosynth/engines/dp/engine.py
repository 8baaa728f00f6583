"""The `dp` engine. Sampling needs only NumPy: OpenDP and JAX are loaded to fit."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

from duosynth.core.archive import State, ensure
from duosynth.core.errors import FitError
from duosynth.core.records import Record
from duosynth.engines.base import Engine, FitContext, Traits
from duosynth.engines.dp.axes import Axis
from duosynth.engines.dp.network import Network
from duosynth.engines.dp.spans import Spans
from duosynth.tables.matrix import Floats, Matrix


class DpSettings(Record):
    epsilon: float = Field(default=1.0, ge=0.01, le=100)
    delta: float = Field(default=1e-6, ge=1e-10, le=1e-3)
    rounds: int = Field(default=2, ge=0, le=20)


class Marginal(Record):
    """A combination of fields that was measured."""

    fields: tuple[str, ...]
    sigma: float


class DpEngine(Engine[DpSettings]):
    """One class's graphical model. Its first variables are the fields' cells."""

    settings_type = DpSettings
    traits = Traits(takes_missing=True, private=True)

    def adopt(self, network: Network, axes: Sequence[Axis], marginals: Sequence[Marginal]) -> Self:
        """Become the model that `learning.learn` made from noisy answers."""
        self._network = network
        self._marginals = tuple(marginals)
        self._spans = {
            index: Spans.tilted(axis.spans, axis.shares, self.fields[index].step)
            for index, axis in enumerate(axes)
            if axis.spans is not None
        }
        return self

    def details(self) -> dict[str, Any]:
        return {"marginals": [marginal.model_dump(mode="json") for marginal in self._marginals]}

    def _fit(self, table: Matrix, context: FitContext) -> None:
        raise FitError(
            "The 'dp' engine takes no rows that were prepared outside its privacy budget. "
            "Fit it with Synthesizer, or with the fit or release command."
        )

    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        cells = self._network.sample(rows, rng)[: len(self.fields)]
        values = cells.T.astype(np.float64)
        for index, spans in self._spans.items():
            values[:, index] = spans.draw(cells[index], self.fields[index].step, rng)
        return values

    def _state(self) -> State:
        parts = {f"spans{index}": spans.state() for index, spans in self._spans.items()}
        return State(self.details(), parts={"network": self._network.state(), **parts})

    def _restore(self, state: State) -> None:
        self._network = Network.restore(state.parts["network"])
        self._marginals = tuple(map(Marginal.model_validate, state.data["marginals"]))
        self._spans = {}
        for index, field in enumerate(self.fields):
            cells = self._network.sizes[index]
            if field.levels is None:
                self._spans[index] = Spans.restore(state.parts[f"spans{index}"], field, cells)
            else:
                ensure(cells == field.levels, "a category has the wrong number of levels")
