"""A class that is drawn by two chains: one for its look-alikes, and one for the rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from duosynth.core.archive import State, ensure
from duosynth.engines.trees.chain import Chain, Draw
from duosynth.tables.matrix import Field, Floats


@dataclass(frozen=True)
class LookAlikes:
    chain: Chain
    share: float
    """Of the class's rows."""

    def sample_with(self, first: Draw, rows: int, rng: np.random.Generator) -> Floats:
        """The share of the rows from this chain, and the rest from `first`, shuffled."""
        own = int(rows * self.share + rng.random())
        counts = (self._sample, own), (first, rows - own)
        return rng.permutation(np.vstack([draw(count, rng) for draw, count in counts if count]))

    def _sample(self, rows: int, rng: np.random.Generator) -> Floats:
        return self.chain.sample(rows, rng)[0]

    def state(self) -> State:
        return State({"share": self.share}, parts={"chain": self.chain.state()})

    @classmethod
    def checked(cls, state: State, fields: tuple[Field, ...]) -> Self:
        share = float(state.data["share"])
        ensure(0 < share < 1, "the share of look-alikes is broken")
        return cls(Chain.checked(state.parts["chain"], fields), share)
