"""The `kde-shift` engine: select and pair on the whole table, then shift and fit each class."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import Field as Constraint
from pydantic import field_validator

from duosynth.core.archive import State, ensure
from duosynth.core.records import Record
from duosynth.core.seeds import stream
from duosynth.engines.base import Engine, FitContext
from duosynth.engines.kde.density import Density
from duosynth.engines.kde.regression import Regression
from duosynth.engines.kde.structure import Structure, find_structure
from duosynth.engines.missing import filled_cells
from duosynth.engines.search import Dimension, Range
from duosynth.tables.matrix import Codes, Floats, Matrix


class KdeShiftSettings(Record):
    shift: float = Constraint(default=0.1, ge=0, le=100)
    """Each value moves up by its own uniform draw, of at most this many standard deviations."""
    bandwidth: float = Constraint(default=1.0, ge=0.01, le=100)
    """A multiple of Silverman's rule of thumb."""
    residual: float = Constraint(default=1.0, ge=0, le=1)
    """The share of the scatter around each pair's line that is put back. The paper's is 0."""
    pairs: dict[str, str] = Constraint(default_factory=dict)
    """Predicted feature to predictor, or the same as text: `y~x,y2~x2`."""

    @field_validator("pairs", mode="before")
    @classmethod
    def _from_text(cls, pairs: Any) -> Any:
        if isinstance(pairs, str):
            sides = [[side.strip() for side in pair.split("~")] for pair in pairs.split(",")]
        elif isinstance(pairs, Mapping):
            sides = [[y, x] for y, x in pairs.items()]
        else:
            sides = []
        if not isinstance(pairs, Mapping) and {len(pair) for pair in sides} != {2}:
            raise ValueError("write PREDICTED~PREDICTOR, with commas between pairs")
        if len({str(side) for pair in sides for side in pair}) < 2 * len(sides):
            raise ValueError("a feature may be in one pair only, and on one side of it")
        return dict(sides)


class KdeShiftEngine(Engine[KdeShiftSettings]):
    settings_type = KdeShiftSettings
    search_space: ClassVar[Mapping[str, Dimension]] = {
        "shift": Range(0.0, 0.5),
        "bandwidth": Range(0.1, 3.0, log=True),
        "residual": Range(0.5, 1.0),
    }
    structure = Structure(selected=(), unpaired=(), pairs=())

    def details(self) -> dict[str, Any]:
        names = [field.name for field in self.fields]
        return {
            "independent": [names[index] for index in self.structure.independent],
            "selected": [names[index] for index in self.structure.selected],
            "pairs": [
                {"y": names[pair.y], "x": names[pair.x], "correlation": pair.correlation}
                for pair in self.structure.pairs
            ],
        }

    def _survey(self, table: Matrix, labels: Codes | None, context: FitContext) -> Structure:
        return find_structure(table, labels, self.settings.pairs)

    def _fit(self, table: Matrix, context: FitContext) -> None:
        self.structure = context.findings or self._survey(table, None, context)
        bandwidth, owners = self.settings.bandwidth, table.owners
        # A gap holds a copy of somebody's value, and many copies would pass for a crowd.
        filled = filled_cells(table.values, self.outer_fields)

        def shifted(index: int) -> Floats:
            values = table.values[~filled[index], index]
            most = self.settings.shift * values.std()
            return values + most * stream(context.seed, "shift", index).random(len(values))

        @cache
        def density(index: int) -> Density:
            holders = None if owners is None else owners[~filled[index]]
            return Density.estimate(shifted(index), bandwidth, holders)

        def whole(index: int) -> Floats:
            if not filled[index].any():
                return shifted(index)
            own = density(index)
            values = own.draw(len(table), stream(context.seed, "gaps", index))
            # Beyond every draw, a lone value would have no real neighbours to hide among.
            values[~filled[index]] = shifted(index).clip(own.edges[0], own.edges[-1])
            return values

        self._densities = {index: density(index) for index in self._drawn()}
        self._regressions = {
            pair.y: Regression.fit(whole(pair.x), whole(pair.y), bandwidth, owners)
            for pair in self.structure.pairs
        }

    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        columns = np.empty((len(self.fields), rows))
        for index in self.structure.independent:
            columns[index] = self._densities[index].draw(rows, rng)
        for pair in self.structure.pairs:
            ranks = rng.random(rows)
            x = columns[pair.x] = self._densities[pair.x].quantiles(ranks)
            columns[pair.y] = self._regressions[pair.y].draw(x, ranks, self.settings.residual, rng)
        for index, field in enumerate(self.fields):
            if field.levels is not None:
                columns[index] = columns[index].round().clip(0, field.levels - 1)
        return columns.T

    def _state(self) -> State:
        parts = {str(index): density.state() for index, density in self._densities.items()}
        parts |= {str(index): line.state() for index, line in self._regressions.items()}
        return State(self.structure.model_dump(mode="json"), parts=parts)

    def _restore(self, state: State) -> None:
        self.structure = Structure.model_validate(state.data)
        ensure(self.structure.covers(len(self.fields)), "its pairs do not match its features")
        self._densities = {i: Density.restore(state.parts[str(i)]) for i in self._drawn()}
        self._regressions = {
            pair.y: Regression.restore(state.parts[str(pair.y)]) for pair in self.structure.pairs
        }

    def _drawn(self) -> list[int]:
        """The fields that have a density of their own."""
        return [*self.structure.independent, *(pair.x for pair in self.structure.pairs)]
