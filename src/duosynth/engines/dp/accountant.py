"""The one owner of the privacy budget."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from duosynth.engines.dp import noise


class OverspentError(RuntimeError):
    """A fault in duosynth, never in its input: a query was refused to keep the guarantee."""


@dataclass(frozen=True)
class Charge:
    purpose: str
    rho: float
    delta: float
    label: int | None
    """The class whose rows the query read, or None for all rows."""


class Accountant:
    """Runs a mechanism only if its cost fits in what is left.

    Half of δ converts ε to a zero-concentrated budget ρ, and half pays for thresholds. Costs add
    up, also when each is chosen in the light of earlier answers. A row is in one class only, so
    each class has the whole of what the queries on all rows have left.
    """

    def __init__(self, epsilon: float, delta: float) -> None:
        self.delta = delta / 2
        self.rho = noise.rho_for(epsilon, delta - self.delta)
        self.charges: list[Charge] = []
        self._spent: dict[int | None, float] = defaultdict(float)
        self._delta_spent = 0.0

    def left(self, label: int | None = None) -> float:
        """The ρ that a query on one class, or on all rows, may still cost."""
        own = [spent for key, spent in self._spent.items() if key is not None]
        if label is not None:
            own = [self._spent[label]]
        return self.rho - self._spent[None] - max(own, default=0.0)

    def run(
        self,
        purpose: str,
        mechanism: noise.Mechanism,
        exact: Any,
        labels: Sequence[int | None] = (None,),
    ) -> Any:
        """Charge each of the classes that `exact` was computed from, then release it noisily."""
        if (
            any(mechanism.rho > self.left(label) for label in labels)
            or self._delta_spent + mechanism.delta > self.delta
        ):
            raise OverspentError(f"Measuring {purpose} would exceed the privacy budget.")
        self._delta_spent += mechanism.delta
        for label in labels:
            self._spent[label] += mechanism.rho
            self.charges.append(Charge(purpose, mechanism.rho, mechanism.delta, label))
        return mechanism.release(exact)

    def spending(self) -> dict[str, tuple[float, float]]:
        """The ρ and δ that each purpose has cost a row of the class that was asked the most."""
        asked = Counter(charge.label for charge in self.charges if charge.label is not None)
        label = max(asked, key=asked.__getitem__, default=None)
        totals: dict[str, tuple[float, float]] = {}
        for charge in self.charges:
            if charge.label in (None, label):
                rho, delta = totals.get(charge.purpose, (0.0, 0.0))
                totals[charge.purpose] = (rho + charge.rho, delta + charge.delta)
        return totals
