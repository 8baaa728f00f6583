"""Real rows, behind queries that answer only with noise and only at a price.

This is the only module of the private path that computes anything from more than one row. Each
query here states why adding or removing a row changes its exact answer by at most 1.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from duosynth.engines.dp import noise
from duosynth.engines.dp.accountant import Accountant
from duosynth.tables.matrix import Codes, Floats

Clique = tuple[int, ...]


class View(Protocol):
    """A column seen cell by cell: what it gives for a cell must depend on no other cell."""

    @property
    def column(self) -> str: ...

    def __call__(self, cells: pd.Series) -> Any: ...


class Sorter(View, Protocol):
    """A view that gives each cell a code under `size`, or -1 for none."""

    @property
    def size(self) -> int: ...


@dataclass(frozen=True)
class Noisy:
    counts: Floats
    sigma: float


class Vault:
    """The table as it was read, for the queries that find out what its columns hold."""

    def __init__(self, frame: pd.DataFrame, accountant: Accountant) -> None:
        self.__frame = frame
        self.accountant = accountant

    def count(self, purpose: str, rho: float) -> Noisy:
        """The number of rows."""
        return self._noisy(purpose, np.array([len(self.__frame)]), rho)

    def histogram(self, purpose: str, sorter: Sorter, rho: float) -> Noisy:
        """Rows in each of the sorter's cells. A row is in at most one."""
        codes = self.__seen(sorter)
        return self._noisy(purpose, np.bincount(codes[codes >= 0], minlength=sorter.size), rho)

    def distinct(self, purpose: str, view: View, rho: float) -> Noisy:
        """How many different values there are. A row brings at most one."""
        return self._noisy(purpose, np.array([pd.Series(self.__seen(view)).nunique()]), rho)

    def frequent(
        self, purpose: str, view: View, rho: float, delta: float, crowd: int
    ) -> dict[Any, float]:
        """Values that many rows hold, commonest first, with their counts. A row holds one.

        Only the rows beyond the first `crowd - 1` count towards the threshold, so that a value
        held by fewer than `crowd` never comes out, whatever the budget.
        """
        codes, values = pd.factorize(self.__seen(view), use_na_sentinel=False)
        excess = np.bincount(codes) - (crowd - 1)
        exact = {int(code): int(excess[code]) for code in np.flatnonzero(excess > 0)}
        released = self.accountant.run(purpose, noise.thresholded(rho, delta), exact)
        found = zip(values[list(released)].tolist(), released.values(), strict=True)
        # The codes follow the order of the rows, so they must not decide the order of the answer.
        ranked = sorted(found, key=lambda pair: (-pair[1], repr(pair[0])))
        return {value: float(count + crowd - 1) for value, count in ranked}

    def coded(
        self, sorters: Sequence[Sorter], fillers: Sequence[Floats], classes: Sorter | None
    ) -> "CodedVault":
        """The rows as codes. A cell with no code gets an independent draw from its `filler`."""
        rng = np.random.default_rng()
        codes = np.empty((len(sorters), len(self.__frame)), np.uint8)
        for field, (sorter, filler) in enumerate(zip(sorters, fillers, strict=True)):
            own = self.__seen(sorter)
            codes[field] = np.where(own < 0, rng.choice(sorter.size, len(own), p=filler), own)
        if classes is None:
            return CodedVault([codes], self.accountant)
        labels = self.__seen(classes)
        return CodedVault([codes[:, labels == i] for i in range(classes.size)], self.accountant)

    def __seen(self, view: View) -> Any:
        return view(self.__frame[view.column])

    def _noisy(self, purpose: str, exact: Codes, rho: float) -> Noisy:
        released = self.accountant.run(purpose, noise.gaussian(rho), exact.astype(np.int64))
        return Noisy(np.array(released, float), noise.sigma_for(rho))


class CodedVault:
    """The rows of each class as codes, one array row for each field."""

    def __init__(self, classes: Sequence[Any], accountant: Accountant) -> None:
        self.__classes = classes
        self.accountant = accountant

    def marginal(
        self, purpose: str, label: int, clique: Clique, groups: Mapping[int, Codes], rho: float
    ) -> Noisy:
        """One class's rows in each combination of the fields' groups. A row is in one."""
        exact = self.__table(label, clique, groups)
        released = self.accountant.run(purpose, noise.gaussian(rho), exact, [label])
        return Noisy(np.array(released, float), noise.sigma_for(rho))

    def contest(
        self,
        purpose: str,
        groups: Mapping[int, Codes],
        expected: Mapping[Clique, Mapping[int, Floats]],
        handicap: Mapping[Clique, float],
    ) -> Callable[[Sequence[Clique], float], Clique]:
        """A function that picks, among cliques, one whose counts are far from `expected`.

        A score is the L1 distance summed over the classes, less a handicap. A row is in one cell
        of one class's table, so it moves each score by at most 1.
        """
        labels = sorted({label for tables in expected.values() for label in tables})
        scores = {
            clique: sum(
                int(np.abs(self.__table(label, clique, groups) - np.rint(table)).sum())
                for label, table in tables.items()
            )
            - round(handicap[clique])
            for clique, tables in expected.items()
        }

        def pick(cliques: Sequence[Clique], rho: float) -> Clique:
            exact = np.array([scores[clique] for clique in cliques], np.int64)
            return cliques[self.accountant.run(purpose, noise.noisy_max(rho), exact, labels)]

        return pick

    def __table(self, label: int, clique: Clique, groups: Mapping[int, Codes]) -> Codes:
        codes = self.__classes[label]
        sizes = [int(groups[field].max()) + 1 for field in clique]
        return tabulate([groups[field][codes[field]] for field in clique], sizes)


def tabulate(columns: Sequence[Codes], sizes: Sequence[int]) -> Codes:
    """Rows in each combination of codes, flattened with the last column varying fastest."""
    cells = np.ravel_multi_index(tuple(columns), tuple(sizes))
    return np.bincount(cells, minlength=math.prod(sizes)).astype(np.int64)
